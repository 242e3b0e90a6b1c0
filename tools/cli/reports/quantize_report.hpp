// Prints and draws what quantizing did to a model.
#pragma once

#include "arguments.hpp"
#include "inlay/quantize/options.hpp"

namespace inlay::cli {

void print_quantized(const QuantizedModel& model, const Arguments& arguments, std::size_t samples);

/// A bar for each layer's error, in the model's order, as SVG.
std::string error_chart(const std::vector<LayerError>& layers);

}  // namespace inlay::cli
