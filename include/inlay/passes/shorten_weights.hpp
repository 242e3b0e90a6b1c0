// Stores large weights as float16 or bfloat16 where that changes no value. The other passes work in float32, so this
// one comes last, and gives a model that came in 16 bits its size back.
#pragma once

#include <bit>
#include <map>

#include "inlay/layers/cast.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/quantized_dense.hpp"
#include "inlay/passes/prune.hpp"

namespace inlay::detail {

inline bool reads_short_weights(const Node& node, std::size_t input) {
  const Op& op = node.op;
  if (op.is<BlockDense>()) {
    return input == 2;
  }
  return input == 0 ? op.is<Gather>() : input == 1 && (op.is<Conv>() || op.is<ConvTranspose>() || op.is<Dense>());
}

/// Empty if a value would change.
template <ShortFloat Short>
[[gnu::cold]] Result<Tensor> exactly_as(const Tensor& floats) {
  const std::span values(floats.data<float>(), floats.size());
  const auto exact = [](float value) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(Short(value))) == std::bit_cast<std::uint32_t>(value);
  };
  if (!std::all_of(values.begin(), values.end(), exact)) {
    return Tensor();
  }
  INLAY_TRY_ASSIGN(Tensor result, Tensor::allocate({dtype_of<Short>, floats.shape()}));
  std::transform(values.begin(), values.end(), result.mutable_data<Short>(), [](float value) { return Short(value); });
  return result;
}

class WeightShortener {
 public:
  /// A table is shortened only `with_casts`, since one must follow each lookup.
  explicit WeightShortener(bool with_casts) : with_casts_(with_casts) {}

  [[gnu::cold]] Status apply(Graph& graph) {
    std::vector<std::uint8_t> stays(graph.values.size());
    for_each_boundary_id(graph, [&](ValueId id) { stays[id] = 1; });
    for (Node& node : graph.nodes) {
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.inputs[i] != no_value && (!reads_short_weights(node, i) || (i == 0 && !with_casts_))) {
          stays[node.inputs[i]] = 1;
        }
      }
      for (Graph& subgraph : node.subgraphs) {
        INLAY_TRY(apply(subgraph));
      }
    }
    for (ValueId id = 0; id < stays.size(); ++id) {
      INLAY_TRY(stays[id] == 0 ? shorten(graph.values[id]) : Status());
    }
    widen_lookups(graph);
    return {};
  }

 private:
  /// Smaller weights stay in cache, where widening them would cost time and save nothing.
  static constexpr std::size_t least_elements = 4096;

  Status shorten(Value& value) {
    const Tensor& floats = value.constant;
    if (!floats || floats.type() != DType::Float32 || floats.size() < least_elements) {
      return {};
    }
    Tensor& shortened = done_[floats.data()];
    if (!shortened || shortened.size() != floats.size()) {
      INLAY_TRY_ASSIGN(shortened, exactly_as<Half>(floats));
    }
    if (!shortened) {
      INLAY_TRY_ASSIGN(shortened, exactly_as<BFloat16>(floats));
    }
    if (shortened) {
      INLAY_TRY_ASSIGN(value.constant, shortened.reshaped(floats.shape()));
      value.info.type = shortened.type();
    }
    return {};
  }

  static void widen_lookups(Graph& graph) {
    for (Node& node : std::exchange(graph.nodes, {})) {
      const ValueId result = node.outputs[0];
      const TensorInfo info = graph.values[result].info;
      if (!node.op.is<Gather>() || graph.values[node.inputs[0]].info.type == info.type) {
        graph.nodes.push_back(std::move(node));
        continue;
      }
      node.outputs[0] = add_value(graph, {graph.values[node.inputs[0]].info.type, info.shape});
      graph.nodes.push_back(node);
      graph.nodes.push_back({node.name, Cast{info.type}, node.outputs, {result}, {}});
    }
  }

  bool with_casts_;
  /// By the address of the floats, so that values which shared them still do. All were allocated before this pass, so
  /// no address comes up twice.
  std::map<const void*, Tensor> done_;
};

}  // namespace inlay::detail
