// Which steps of a plan are slow or large on a microcontroller, in words for the model's author.
#pragma once

#include "inlay/codegen/static_plan.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/micro/rows/unary.hpp"

namespace inlay::detail {

/// Null if it has the path that it should.
[[gnu::cold]] inline const char* why_slow(const StaticPlan& plan, std::size_t index) {
  struct SlowPath {
    std::string_view layer;
    std::string_view kernel;
    const char* reason;
  };
  constexpr const char* product = "it has three spatial axes, or int16 inputs and weights with a zero point";
  constexpr const char* pooling = "the short loops take maxima and averages over plain windows, within one type";
  constexpr const char* doubles = "for these types or this function it computes in double, in software";
  constexpr auto paths = std::to_array<SlowPath>({
      {"IntegerConv", "plain", product},
      {"IntegerDense", "plain", product},
      {"IntegerPool", "plain", pooling},
      {"IntegerPool", "vector", pooling},
      {"IntegerReduce", "plain", pooling},
      {"IntegerReduce", "vector", pooling},
      {"IntegerBinary", "plain", "it takes int16, or rounds once, one element at a time"},
      {"IntegerMatMul", "", "a product of two activations has no DSP or Helium loop"},
      {"DynamicDense", "", "it has no DSP or Helium loop; quantize the activations too"},
      {"Binary", "plain", doubles},
      {"Dequantize", "plain", doubles},
      {"Quantize", "plain", doubles},
      {"Reduce", "plain", doubles},
      {"Unary", "plain", doubles},
  });
  const Graph& graph = plan.graph();
  const Node& node = graph.nodes[index];
  for (const SlowPath& path : paths) {
    if (path.layer == node.op.traits().name && (path.kernel.empty() || path.kernel == plan.step(index).needs.name)) {
      return path.reason;
    }
  }
  if (const auto* function = node.op.get_if<Unary>(); function != nullptr && !has_vector_version(function->op)) {
    return doubles;
  }
  const auto computes = [&](const Node& reader) {
    return !reader.op.traits().view && std::count(reader.inputs.begin(), reader.inputs.end(), node.outputs[0]) != 0;
  };
  if (node.op.is<Dequantize>() && std::any_of(graph.nodes.begin(), graph.nodes.end(), computes)) {
    return "what reads its output has no integer form, and runs in float";
  }
  return nullptr;
}

[[gnu::cold]] inline std::vector<std::string> slow_path_warnings(const StaticPlan& plan) {
  std::vector<std::string> warnings;
  for (std::size_t index = 0; plan.target().is_microcontroller && index < plan.graph().nodes.size(); ++index) {
    if (const char* reason = plan.step(index).runs ? why_slow(plan, index) : nullptr) {
      // Strips and the trips of a loop repeat a layer.
      const std::string warning = format("{} is slow: {}", describe(plan.graph(), plan.graph().nodes[index]), reason);
      if (std::find(warnings.begin(), warnings.end(), warning) == warnings.end()) {
        warnings.push_back(warning);
      }
    }
  }
  return warnings;
}

}  // namespace inlay::detail
