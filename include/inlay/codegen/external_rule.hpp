// The parsers' rule for an operator that a generated model leaves to the program's own function.
#pragma once

#include <charconv>

#include "inlay/codegen/custom_call.hpp"
#include "inlay/codegen/options.hpp"
#include "inlay/graph/custom_operator.hpp"

namespace inlay::detail {

[[gnu::cold]] inline Result<std::string> attribute_lines(const CustomOperator& use) {
  std::string lines;
  for (const auto& [name, attribute] : use.attributes) {
    std::vector<std::string> values = attribute.texts;
    const auto is_plain = [](const std::string& text) { return text.find_first_of(",=\n") == std::string::npos; };
    if (attribute.tensor || !is_plain(name) || !std::all_of(values.begin(), values.end(), is_plain)) {
      return unsupported("attribute '{}' holds a tensor, a comma, an equals sign or a line break", name);
    }
    for (const std::int64_t integer : attribute.integers) {
      values.push_back(std::to_string(integer));
    }
    for (const float real : attribute.reals) {
      std::array<char, 32> digits{};
      values.emplace_back(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), real).ptr);
    }
    lines += name + "=";
    for (std::size_t i = 0; i < values.size(); ++i) {
      lines += (i == 0 ? "" : ",") + values[i];
    }
    lines += "\n";
  }
  return lines;
}

/// It appends each use to `operators`, which must outlive it.
[[gnu::cold]] inline CustomRule external_rule(const std::string& function, std::vector<ExternalOperator>& operators) {
  return [function, &operators](CustomOperator& use) {
    const auto is_stated = [](const TensorInfo& info) {
      const Shape& shape = info.shape;
      return shape.ranked() && (shape.rank() == 0 || std::count(shape.begin() + 1, shape.end(), dynamic) == 0);
    };
    Result<std::string> attributes = attribute_lines(use);
    if (use.outputs.size() > ExternalCall::most_outputs ||
        !std::all_of(use.outputs.begin(), use.outputs.end(), is_stated)) {
      attributes = unsupported(
          "the file must state a type and a fixed shape, but for the batch, for each of its outputs, which may be {} "
          "at most",
          ExternalCall::most_outputs);
    }
    if (!attributes) {
      use.builder.fail(attributes.error());
      return std::vector<ValueId>();
    }
    ExternalCall layer{.index = std::ssize(operators)};
    std::copy(use.outputs.begin(), use.outputs.end(), layer.outputs.begin());
    attributes->append(reinterpret_cast<const char*>(use.options.data()), use.options.size());
    operators.push_back({function, *attributes, use.input_quantization});
    return use.builder.add_multi(layer, use.inputs, use.outputs.size());
  };
}

}  // namespace inlay::detail
