// The table of operators.
#pragma once

#include "inlay/formats/onnx/rules/attention.hpp"
#include "inlay/formats/onnx/rules/blocks.hpp"
#include "inlay/formats/onnx/rules/casts.hpp"
#include "inlay/formats/onnx/rules/control_flow.hpp"
#include "inlay/formats/onnx/rules/fused.hpp"
#include "inlay/formats/onnx/rules/fused_attention.hpp"
#include "inlay/formats/onnx/rules/indexing.hpp"
#include "inlay/formats/onnx/rules/packing.hpp"
#include "inlay/formats/onnx/rules/quantized.hpp"
#include "inlay/formats/onnx/rules/random.hpp"
#include "inlay/formats/onnx/rules/recurrences.hpp"
#include "inlay/formats/onnx/rules/recurrent.hpp"
#include "inlay/formats/onnx/rules/reduction.hpp"
#include "inlay/formats/onnx/rules/retired.hpp"
#include "inlay/formats/onnx/rules/sampling.hpp"
#include "inlay/formats/onnx/rules/sequences.hpp"
#include "inlay/formats/onnx/rules/signal.hpp"

namespace inlay::detail::onnx {

/// A later opset may give an operator another meaning, so it is read only on request.
inline constexpr std::int64_t newest_opset = 29;

inline constexpr auto operator_families = std::to_array<std::span<const Operator>>({
    rules::block_quantized, rules::casts,        rules::control_flow, rules::elementwise, rules::fused,
    rules::fused_attention, rules::indexing,     rules::linear,       rules::movement,    rules::normalization,
    rules::packing,         rules::quantization, rules::random,       rules::recurrences, rules::recurrent,
    rules::reduction,       rules::retired,      rules::sampling,     rules::sequences,   rules::signal,
    rules::spatial,         rules::transformer,
});

/// Sorted, with the domain in front unless it is the default one.
inline std::vector<std::string> operator_names() {
  std::vector<std::string> names;
  for (const std::span<const Operator> family : operator_families) {
    for (const Operator& entry : family) {
      names.emplace_back(entry.name);
    }
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace inlay::detail::onnx
