// The frame of every pass: it rebuilds the node list in order, and a rule may put other nodes in place of each one.
//
// Rules never change a node that is already in the list. They copy it, and the original is pruned if nothing else reads
// it. So a value keeps its meaning, and its name, for as long as it exists.
#pragma once

#include <optional>
#include <vector>

#include "inlay/graph/builder.hpp"
#include "inlay/passes/prune.hpp"

namespace inlay::detail {

/// Runs a graph of one node, whose inputs are constants.
class Evaluator {
 public:
  virtual Result<std::vector<Tensor>> evaluate(Graph graph) const = 0;

  /// Whether the layer is in the program's list.
  [[nodiscard]] virtual bool has(const LayerTraits& layer) const = 0;

 protected:
  ~Evaluator() = default;
};

class Rewriter {
 public:
  /// Returns true if it has defined the node's outputs another way.
  using Rule = bool (*)(Rewriter&, const Node&);

  /// `on_emit` is tried on the nodes that `rule` adds, to fold them.
  [[gnu::cold]] static Status apply(Graph& graph, const Evaluator& evaluator, Rule rule, Rule on_emit) {
    prune(graph);
    Rewriter rewriter(graph, evaluator, rule, on_emit);
    std::vector<Node> nodes = std::exchange(graph.nodes, {});
    // A rule that transposes or scales weights leaves the old ones behind. They are freed as the pass goes, so that a
    // model is never in memory twice, and in few sweeps, since each walks the whole graph.
    const std::uint64_t sweep_bytes = std::max<std::uint64_t>(constant_bytes(graph, 0) / 32, 1 << 20);
    std::uint64_t made = 0;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      const std::size_t known_values = graph.values.size();
      const ValueId output = nodes[index].outputs[0];
      rewriter.visit(std::move(nodes[index]));
      made += constant_bytes(graph, known_values) + rewriter.data(output).bytes().size();
      if (made >= sweep_bytes) {
        rewriter.free_unread_constants(std::span(nodes).subspan(index + 1));
        made = 0;
      }
    }
    for_each_boundary_id(graph, [&](ValueId& id) { id = rewriter.current(id); });
    return rewriter.status_;
  }

  [[nodiscard]] Graph& graph() const { return graph_; }
  [[nodiscard]] const Evaluator& evaluator() const { return evaluator_; }

  /// Copies, since emitting moves the values.
  [[nodiscard]] Shape shape(ValueId id) const { return graph_.values[id].info.shape; }
  [[nodiscard]] DType type(ValueId id) const { return graph_.values[id].info.type; }
  [[nodiscard]] Tensor data(ValueId id) const { return id == no_value ? Tensor() : graph_.values[id].constant; }
  [[nodiscard]] bool is_constant(ValueId id) const { return id != no_value && graph_.values[id].constant; }

  /// The value of a constant with one element.
  [[nodiscard]] std::optional<double> scalar(ValueId id) const {
    return is_constant(id) && data(id).size() == 1 ? std::optional(data(id).real(0)) : std::nullopt;
  }

  /// Whether only one node reads the value. Rules use it to avoid repeating work; no result depends on it.
  [[nodiscard]] bool has_one_use(ValueId id) const { return id >= links_.size() || links_[id].uses <= 1; }

  /// What has replaced the value, or else itself.
  [[nodiscard]] ValueId current(ValueId id) const {
    return id < links_.size() && links_[id].replacement != no_value ? links_[id].replacement : id;
  }

  /// Valid until the next emit.
  [[nodiscard]] const Node* producer(ValueId id) const {
    return id < links_.size() && links_[id].producer != no_node ? &graph_.nodes[links_[id].producer] : nullptr;
  }

  template <Layer L>
  [[nodiscard]] const L* made_by(ValueId id) const {
    const Node* node = producer(id);
    return node != nullptr ? node->op.get_if<L>() : nullptr;
  }

  /// Input i of the value's producer.
  [[nodiscard]] ValueId source(ValueId id, std::size_t i = 0) const { return producer(id)->input(i); }

  /// Offers a node to the rule, and keeps it if the rule declines.
  [[gnu::noinline]] void visit(Node node) {
    label_ = node.name;
    add(std::move(node), rule_);
  }

  [[gnu::noinline]] ValueId emit(const Op& op, std::vector<ValueId> inputs) {
    const ValueId output = add_value(graph_);
    emit_as({output}, op, std::move(inputs));
    return current(output);
  }

  /// Defines existing values. Returns true, to end a rule with.
  [[gnu::noinline]] bool emit_as(std::vector<ValueId> outputs, const Op& op, std::vector<ValueId> inputs) {
    add({label_, op, std::move(inputs), std::move(outputs), {}}, on_emit_);
    return true;
  }

  /// Has later readers of `id` read `other`. Returns true, to end a rule with.
  [[gnu::noinline]] bool replace(ValueId id, ValueId other) {
    other = current(other);
    links_.resize(graph_.values.size());
    links_[id].replacement = other;
    links_[other].uses += links_[id].uses - (links_[id].uses > 0 ? 1 : 0);
    return true;
  }

  [[gnu::noinline]] ValueId constant(Result<Tensor> tensor) {
    if (!tensor) {
      fail(tensor.error());
      return add_value(graph_);
    }
    return add_constant(graph_, *std::move(tensor));
  }

  ValueId ints(std::span<const std::int64_t> items) {
    return constant(Tensor::of(Shape{static_cast<std::int64_t>(items.size())}, items));
  }

  /// Names the nodes that are emitted next.
  void label(const std::string& name) { label_ = name; }

  [[nodiscard]] bool ok() const { return status_.ok(); }
  void fail(const Error& error) { status_ = status_ ? Status(error) : status_; }

 private:
  static constexpr std::size_t no_node = ~std::size_t{0};

  struct Link {
    std::size_t producer = no_node;
    std::size_t uses = 0;
    ValueId replacement = no_value;
  };

  Rewriter(Graph& graph, const Evaluator& evaluator, Rule rule, Rule on_emit)
      : graph_(graph), evaluator_(evaluator), rule_(rule), on_emit_(on_emit), links_(graph.values.size()) {
    for (const Node& node : graph.nodes) {
      for (const ValueId id : node.inputs) {
        if (id != no_value) {
          ++links_[id].uses;
        }
      }
    }
    for_each_boundary_id(graph, [&](ValueId id) { ++links_[id].uses; });
  }

  /// Of the values from `first` on.
  static std::uint64_t constant_bytes(const Graph& graph, std::size_t first) {
    std::uint64_t bytes = 0;
    for (const Value& value : std::span(graph.values).subspan(first)) {
      bytes += value.constant ? value.constant.bytes().size() : 0;
    }
    return bytes;
  }

  /// A rule reaches only what leads to the node that it is given, so all else is dead.
  [[gnu::cold]] void free_unread_constants(std::span<const Node> unvisited) {
    std::vector<std::uint8_t> read(graph_.values.size());
    const auto mark_inputs = [&](const Node& node) {
      for (const ValueId id : node.inputs) {
        if (id != no_value) {
          read[current(id)] = 1;
        }
      }
    };
    for_each_boundary_id(graph_, [&](ValueId id) { read[current(id)] = 1; });
    std::for_each(unvisited.begin(), unvisited.end(), mark_inputs);
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      if (std::any_of(node->outputs.begin(), node->outputs.end(), [&](ValueId id) { return read[id] != 0; })) {
        mark_inputs(*node);
      }
    }
    for (ValueId id = 0; id < read.size(); ++id) {
      if (read[id] == 0) {
        graph_.values[id].constant = {};
      }
    }
  }

  [[gnu::noinline]] void add(Node node, Rule rule) {
    if (!status_) {
      return;
    }
    for (ValueId& id : node.inputs) {
      id = current(id);
    }
    if (const Status status = infer_node(graph_, node); !status) {
      return fail(located(describe(graph_, node), status.error()).error());
    }
    if (promote_to_constant(graph_.values[node.outputs[0]]) || (rule != nullptr && rule(*this, node))) {
      return;
    }
    links_.resize(graph_.values.size());
    for (const ValueId id : node.outputs) {
      links_[id].producer = graph_.nodes.size();
    }
    graph_.nodes.push_back(std::move(node));
  }

  Graph& graph_;
  const Evaluator& evaluator_;
  Rule rule_;
  Rule on_emit_;
  std::vector<Link> links_;
  std::string label_;
  Status status_;
};

}  // namespace inlay::detail
