// Program: a graph with its kernels chosen and its weights packed. Immutable once made, and shared by all contexts.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "inlay/core/limits.hpp"
#include "inlay/graph/verify.hpp"
#include "inlay/plan/carry.hpp"
#include "inlay/plan/kernel_set.hpp"
#include "inlay/plan/schedule.hpp"

namespace inlay::detail {

struct Environment {
  Level level;
  Allocator allocator;
  Executor* executor;
  Limits limits;
  bool merge_steps = false;
  bool winograd = false;
  /// Whether tensors may share memory, or take turns with it.
  bool shares_memory = true;
  /// What the layers in float16 are planned for, if the network has that precision.
  std::optional<Target> half_target{};
  /// NetworkOptions::carry_capacity. It is 0 if nothing is carried, and no memory then has room to grow.
  std::size_t carry_capacity = 0;

  /// What to reserve for so many bytes. A decoder's masks and scores grow a little with each token.
  [[nodiscard]] std::uint64_t with_room(std::uint64_t bytes) const {
    return carry_capacity == 0 || bytes == 0
               ? bytes
               : bytes +
                     std::clamp<std::uint64_t>(round_up<std::uint64_t>(bytes, buffer_alignment), 4 << 10, 256 << 10);
  }
};

class ContextInterface;
struct Program;

/// What all contexts share of one node: its kernel and its packed weights.
struct PackedNode {
  const KernelEntry* kernel = nullptr;
  /// Whether that is one of HalfSupport's.
  bool in_half = false;
  PackedWeights packed;
  /// Empty where it borrows the bytes of an earlier node.
  Buffer packed_memory;
  /// The node's subgraphs, which are moved here.
  std::vector<Program> subprograms;
  std::vector<TensorInfo> subgraph_outputs;
};

struct Program {
  /// Keeps alive what its layers point to.
  std::shared_ptr<const void> owner;
  Environment environment;
  /// Constants that only pack() read have lost their data.
  Graph graph;
  Schedule schedule;
  /// One for each node of the graph.
  std::vector<PackedNode> nodes;
  std::size_t weight_bytes = 0;
  std::vector<Carry> carries;
  /// Null unless it has carries.
  Result<std::unique_ptr<ContextInterface>> (*create_context)(std::shared_ptr<const Program>) = nullptr;

  /// Those that are not carried.
  [[nodiscard]] std::size_t listed_outputs() const { return graph.outputs.size() - carries.size(); }

  [[nodiscard]] const Target& target_of(std::size_t node) const {
    return nodes[node].in_half && environment.half_target ? *environment.half_target : environment.level.target;
  }
};

[[gnu::cold]] inline void list_missing_layers(const Graph& graph, const KernelSet& kernels, std::string& names) {
  for (const Node& node : graph.nodes) {
    if (kernels.find(node.op.traits().id) == nullptr) {
      if (const std::string name = format("'{}'", node.op.traits().name); names.find(name) == std::string::npos) {
        append_item(names, name);
      }
    }
    for (const Graph& subgraph : node.subgraphs) {
      list_missing_layers(subgraph, kernels, names);
    }
  }
}

/// Lets nodes that repeat one layer with the same weights, as an unrolled loop does, share the packed bytes.
class EarlierNodes final : public PackedStore {
 public:
  explicit EarlierNodes(const Program& program) : program_(program), last_packer_(program.graph.values.size(), none) {}

  void move_to(std::size_t index) { index_ = index; }

  /// After the node has packed.
  void remember() {
    if (const PackedLayout& layout = program_.nodes[index_].packed.layout; layout.sources != 0) {
      last_packer_[first_source(layout)] = index_;
    }
  }

  [[nodiscard, gnu::cold]] const std::byte* find(const PackedLayout& layout) const override {
    const std::size_t earlier = last_packer_[first_source(layout)];
    if (earlier == none || program_.nodes[earlier].packed.layout != layout) {
      return nullptr;
    }
    const Node& a = program_.graph.nodes[earlier];
    const Node& b = program_.graph.nodes[index_];
    // The input's type decides how its zero point enters the bias.
    bool same = same_layer(a.op, b.op) && type_of(a.inputs[0]) == type_of(b.inputs[0]);
    for (std::size_t i = 0; i < 32; ++i) {
      same = same && (((layout.sources >> i) & 1U) == 0 || a.input(i) == b.input(i));
    }
    return same ? program_.nodes[earlier].packed.data : nullptr;
  }

 private:
  static constexpr std::size_t none = ~std::size_t{0};

  [[nodiscard]] ValueId first_source(const PackedLayout& layout) const {
    return program_.graph.nodes[index_].inputs[static_cast<std::size_t>(std::countr_zero(layout.sources))];
  }
  [[nodiscard]] DType type_of(ValueId id) const { return program_.graph.values[id].info.type; }

  const Program& program_;
  /// By value.
  std::vector<std::size_t> last_packer_;
  std::size_t index_ = 0;
};

/// Frees each constant as soon as its last reader has packed it, so that the weights are never held twice.
[[gnu::cold]] inline Status pack_nodes(Program& program) {
  Graph& graph = program.graph;
  const Environment& environment = program.environment;
  EarlierNodes earlier(program);
  std::vector<std::uint8_t> still_read(graph.values.size());
  for (const State& state : graph.states) {
    still_read[state.initial] = 1;
  }
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    PackedNode& packed = program.nodes[index];
    const std::vector<Operand> operands = operands_of(graph, node);
    earlier.move_to(index);
    Packing packing(operands, {packed.packed_memory, environment.allocator, environment.limits.weight_bytes},
                    program.target_of(index), environment.winograd, &earlier);
    if (const Status status = packed.kernel->pack != nullptr ? packed.kernel->pack(node.op.layer(), packing) : Status();
        !status) {
      return located(describe(graph, node), status.error());
    }
    packed.packed = packing.result();
    earlier.remember();
    program.weight_bytes += packed.packed_memory.size();
    INLAY_TRY(GraphSize{0, program.weight_bytes}.check(program.environment.limits));
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != no_value && (i >= 32 || ((packing.consumed() >> i) & 1U) == 0)) {
        still_read[node.inputs[i]] = 1;
      }
    }
    for (const ValueId id : node.inputs) {
      if (id != no_value && still_read[id] == 0 && program.schedule.last_use[id] == index) {
        graph.values[id].constant = {};
      }
    }
  }
  for (const Value& value : graph.values) {
    program.weight_bytes += value.constant ? value.info.bytes() : 0;
  }
  return {};
}

[[gnu::cold]] inline bool has_layer_named(const Graph& graph, const std::string& name) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), [&](const Node& node) {
    return has_name(graph, node, name) ||
           std::any_of(node.subgraphs.begin(), node.subgraphs.end(),
                       [&](const Graph& subgraph) { return has_layer_named(subgraph, name); });
  });
}

/// Makes a Fusion of a rewrite. It is left out if it would swallow a layer that is to stay in float32.
template <void (*Rewrite)(Graph&)>
[[gnu::cold]] void fuse_unless_named(Graph& graph, std::span<const std::string> float32_layers) {
  Graph before = float32_layers.empty() ? Graph() : graph;
  Rewrite(graph);
  for (const std::string& name : float32_layers) {
    if (has_layer_named(before, name) && !has_layer_named(graph, name)) {
      graph = std::move(before);
      return;
    }
  }
}

inline void apply_fusions(Program& program, const KernelSet& kernels, std::span<const std::string> float32_layers) {
  for (const Fusion fusion : kernels.fusions) {
    fusion(program.graph, float32_layers.first(program.environment.half_target ? float32_layers.size() : 0));
  }
}

[[gnu::cold]] inline void choose_kernel(const Program& program, const KernelSet& kernels, const Node& node,
                                        PackedNode& packed) {
  const auto is_half = [&](ValueId id) {
    return id != no_value && program.graph.values[id].info.type == DType::Float16;
  };
  if (program.environment.half_target && (is_half(node.input(0)) || is_half(node.outputs[0]))) {
    packed.kernel = kernels.half.kernels->find(node.op.traits().id);
  }
  packed.in_half = packed.kernel != nullptr;
  packed.kernel = packed.in_half ? packed.kernel : kernels.find(node.op.traits().id);
}

/// `program` comes with its environment and a verified graph, all of whose layers are in `kernels`.
[[gnu::cold]] inline Status build_nodes(Program& program, const KernelSet& kernels,
                                        std::span<const std::string> float32_layers) {
  const bool in_half = program.environment.half_target.has_value();
  if (program.environment.merge_steps) {
    apply_fusions(program, kernels, float32_layers);
  }
  INLAY_TRY(in_half && kernels.half.plan != nullptr ? kernels.half.plan(program.graph, float32_layers) : Status());
  program.schedule = make_schedule(program.graph);
  program.nodes = std::vector<PackedNode>(program.graph.nodes.size());
  for (std::size_t index = 0; index < program.nodes.size(); ++index) {
    Node& node = program.graph.nodes[index];
    PackedNode& packed = program.nodes[index];
    choose_kernel(program, kernels, node, packed);
    packed.subgraph_outputs = subgraph_outputs_of(node);
    packed.subprograms = std::vector<Program>(node.subgraphs.size());
    for (std::size_t i = 0; i < node.subgraphs.size(); ++i) {
      packed.subprograms[i].environment = program.environment;
      packed.subprograms[i].graph = std::move(node.subgraphs[i]);
      INLAY_TRY(build_nodes(packed.subprograms[i], kernels, float32_layers));
      program.weight_bytes += packed.subprograms[i].weight_bytes;
    }
  }
  return pack_nodes(program);
}

}  // namespace inlay::detail
