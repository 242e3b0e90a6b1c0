// GraphBuilder: makes a Graph layer by layer, inferring types and shapes as it goes.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "inlay/graph/verify.hpp"

namespace inlay {
namespace detail {

/// A value whose elements inference found in full becomes a constant. Returns whether it did.
inline bool promote_to_constant(Value& value) {
  if (!value.partial || std::count(value.partial->begin(), value.partial->end(), unknown_element) != 0) {
    return false;
  }
  Result<Tensor> tensor = Tensor::allocate(value.info);
  if (!tensor) {
    return false;
  }
  store_elements(value.info.type, tensor->mutable_data(), 0, 1, value.partial->size(), value.partial->data());
  value.constant = *std::move(tensor);
  value.partial.reset();
  return true;
}

}  // namespace detail

/// The first error is kept and build() returns it, so the calls in between need no checks. After an error they return
/// placeholders of unknown shape.
class GraphBuilder {
 public:
  GraphBuilder() = default;
  explicit GraphBuilder(const Limits& limits) : limits_(limits) {}

  [[nodiscard]] const Limits& limits() const { return limits_; }

  /// Binding ids count from 0 in order, unless given.
  [[gnu::noinline]] ValueId input(const std::string& name, const TensorInfo& info,
                                  std::optional<std::int32_t> id = {}) {
    if (const Status status = detail::check_shape(info.shape); !status) {
      return fail(detail::located(detail::format("input '{}'", name), status.error()).error());
    }
    const ValueId value = detail::add_value(graph_, {info.type, info.shape});
    graph_.values[value].name = name;
    graph_.inputs.push_back({name, id.value_or(graph_.inputs.size()), value, info.quantization});
    return value;
  }

  [[gnu::noinline]] void output(const std::string& name, ValueId value, Quantization quantization = {},
                                std::optional<std::int32_t> id = {}) {
    graph_.outputs.push_back({name, id.value_or(graph_.outputs.size()), value, quantization});
  }

  [[gnu::noinline]] ValueId constant(Result<Tensor> tensor) {
    if (!tensor || !*tensor) {
      return fail(tensor ? Error(ErrorCode::WrongArgument, "a constant has no data") : tensor.error());
    }
    size_.constant_bytes += tensor->bytes().size();
    if (const Status status = size_.check(limits_); !status) {
      return fail(status.error());
    }
    return detail::add_constant(graph_, *std::move(tensor));
  }

  template <Element T>
  ValueId constant(const Shape& shape, const std::vector<T>& elements) {
    return constant(Tensor::of(shape, elements));
  }

  /// A one-axis int64 constant: a shape, axes, or bounds.
  [[gnu::noinline]] ValueId ints(std::span<const std::int64_t> items) {
    return constant(Tensor::of(Shape{static_cast<std::int64_t>(items.size())}, items));
  }
  ValueId ints(std::initializer_list<std::int64_t> items) { return ints(std::span(items.begin(), items.size())); }

  [[gnu::noinline]] ValueId scalar(double number, DType type = DType::Float32) {
    Result<Tensor> tensor = Tensor::allocate({type, {}});
    if (tensor) {
      detail::store_element(type, tensor->mutable_data(), 0, number);
    }
    return constant(std::move(tensor));
  }

  /// A tensor that persists between runs. It keeps its value until assign() gives it a new one for the next run.
  ValueId state(Result<Tensor> initial) {
    const ValueId first = constant(std::move(initial));
    const ValueId current = detail::add_value(graph_, info(first));
    graph_.states.push_back({current, current, first});
    return current;
  }

  void assign(ValueId state, ValueId next) {
    const auto found = std::find_if(graph_.states.begin(), graph_.states.end(),
                                    [&](const State& candidate) { return candidate.current == state; });
    if (found == graph_.states.end()) {
      fail(Error(ErrorCode::WrongArgument, "assign() needs a value that state() returned"));
    } else {
      found->next = next;
    }
  }

  /// Adds a layer with one output. Pass no_value for an optional input that is left out.
  [[gnu::noinline]] ValueId add(const Op& op, std::initializer_list<ValueId> inputs) {
    return add_multi(op, inputs, 1)[0];
  }
  [[gnu::noinline]] ValueId add(const Op& op, std::span<const ValueId> inputs) {
    return add_multi(op, {inputs.begin(), inputs.end()}, 1)[0];
  }

  [[gnu::noinline]] std::vector<ValueId> add_multi(const Op& op, std::vector<ValueId> inputs, std::size_t output_count,
                                                   std::vector<Graph> subgraphs = {}) {
    Node node{label_, op, std::move(inputs), std::vector<ValueId>(output_count), std::move(subgraphs)};
    for (ValueId& output : node.outputs) {
      output = placeholder();
    }
    std::vector<ValueId> outputs = node.outputs;
    if (!status_) {
      return outputs;
    }
    if (const Status status = infer(node); !status) {
      status_ = detail::located(detail::describe(graph_, node), status.error());
    } else if (outputs.empty() || !detail::promote_to_constant(graph_.values[outputs[0]])) {
      graph_.nodes.push_back(std::move(node));
    }
    return outputs;
  }

  /// Names the nodes that are added from now on, for messages and profiles.
  void label_nodes(std::string label) { label_ = std::move(label); }

  /// Names a value that has no name yet, so that it can be asked for as an output.
  void name(ValueId value, const std::string& name) {
    if (value < graph_.values.size() && graph_.values[value].name.empty()) {
      graph_.values[value].name = name;
    }
  }

  /// These return copies, since adding to the graph moves its values.
  [[nodiscard, gnu::noinline]] TensorInfo info(ValueId value) const {
    return value < graph_.values.size() ? graph_.values[value].info : TensorInfo{DType::Float32, Shape::unranked()};
  }
  [[nodiscard]] Shape shape(ValueId value) const { return info(value).shape; }
  [[nodiscard]] DType type(ValueId value) const { return info(value).type; }

  /// The value's data if it is a constant, which includes what inference can work out from static shapes.
  [[nodiscard, gnu::noinline]] Tensor data(ValueId value) const {
    return value < graph_.values.size() ? graph_.values[value].constant : Tensor();
  }

  [[nodiscard]] const Status& status() const { return status_; }

  /// Records an error of the caller's own, and returns a placeholder.
  [[gnu::cold]] ValueId fail(const Error& error) {
    if (status_) {
      status_ = error;
    }
    return placeholder();
  }

  /// Hands over the verified graph, and leaves the builder empty.
  [[gnu::noinline]] Result<Graph> build() {
    GraphBuilder done = std::exchange(*this, GraphBuilder(limits_));
    INLAY_TRY(done.status_);
    INLAY_TRY(detail::verify(done.graph_, limits_));
    return std::move(done.graph_);
  }

 private:
  ValueId placeholder() { return detail::add_value(graph_, {DType::Float32, Shape::unranked()}); }

  Status infer(Node& node) {
    for (const ValueId input : node.inputs) {
      if (input != no_value && input >= graph_.values.size() - node.outputs.size()) {
        return detail::wrong_argument("value {} does not belong to this builder", input);
      }
    }
    for (Graph& subgraph : node.subgraphs) {
      INLAY_TRY(detail::verify(subgraph, limits_, 1));
      size_.add(subgraph);
    }
    ++size_.nodes;
    INLAY_TRY(size_.check(limits_));
    return detail::infer_node(graph_, node);
  }

  Limits limits_;
  detail::GraphSize size_;
  Graph graph_;
  std::string label_;
  Status status_;
};

}  // namespace inlay
