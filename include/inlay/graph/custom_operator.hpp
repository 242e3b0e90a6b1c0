// A program's own rule for an operator of a parsed model.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "inlay/graph/builder.hpp"

namespace inlay {

/// A single value is a list of one.
struct CustomAttribute {
  std::vector<std::int64_t> integers{};
  std::vector<float> reals{};
  std::vector<std::string> texts{};
  Tensor tensor{};
};

/// One use of the operator. Tensors are as the file has them: in its order of axes, and not dequantized.
struct CustomOperator {
  GraphBuilder& builder;
  /// no_value for one that is left out.
  std::vector<ValueId> inputs{};
  /// One for each input. Only TFLite states it.
  std::vector<Quantization> input_quantization{};
  /// What the file says of each output. The shape is unranked where it says nothing.
  std::vector<TensorInfo> outputs{};
  /// From ONNX and Caffe.
  std::map<std::string, CustomAttribute> attributes{};
  /// From TFLite, usually a FlexBuffer. The bytes last until the rule returns.
  std::span<const std::byte> options{};
};

/// It adds layers to the builder, and returns a value for each output. It refuses with builder.fail().
using CustomRule = std::function<std::vector<ValueId>(CustomOperator&)>;

namespace detail {

/// Always gives one value for each output. Errors collect in the builder.
[[gnu::cold]] inline std::vector<ValueId> apply_custom_rule(const CustomRule& rule, CustomOperator use) {
  const std::size_t count = use.outputs.size();
  std::vector<ValueId> outputs = use.builder.status() ? rule(use) : std::vector<ValueId>();
  if (outputs.size() != count || std::count(outputs.begin(), outputs.end(), no_value) != 0) {
    const Failure failure = wrong_argument("it has {} outputs, but its rule does not give a value for each", count);
    outputs.assign(count, use.builder.fail(failure.error()));
  }
  return outputs;
}

}  // namespace detail
}  // namespace inlay
