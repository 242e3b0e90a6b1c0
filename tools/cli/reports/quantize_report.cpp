#include "reports/quantize_report.hpp"

#include "reports/output.hpp"

namespace inlay::cli {
namespace {

std::string percent(double share) { return with_decimals(100 * share, 2) + "%"; }

std::vector<LayerError> worst_first(const std::vector<LayerError>& layers) {
  std::multimap<double, const LayerError*, std::greater<>> ranked;
  for (const LayerError& layer : layers) {
    ranked.emplace(layer.error, &layer);
  }
  std::vector<LayerError> sorted;
  sorted.reserve(layers.size());
  for (const auto& [error, layer] : ranked) {
    sorted.push_back(*layer);
  }
  return sorted;
}

}  // namespace

void print_quantized(const QuantizedModel& model, const Arguments& arguments, std::size_t samples) {
  const std::vector<LayerError> layers = worst_first(model.layers);
  if (arguments.json) {
    Json rows = Json::array();
    for (const LayerError& layer : layers) {
      rows.push_back(
          {{"name", layer.name}, {"layer", layer.layer}, {"type", to_string(layer.type)}, {"error", layer.error}});
    }
    print_json({{"file", arguments.destination},
                {"mode", arguments.quantize.mode},
                {"samples", samples},
                {"float_weight_bytes", model.float_weight_bytes},
                {"weight_bytes", model.weight_bytes},
                {"error", model.error},
                {"layers", rows},
                {"kept_float32", model.float_layers},
                {"kept_int16", model.int16_layers}});
    return;
  }
  print_line("weights: {} bytes, down from {}", model.weight_bytes, model.float_weight_bytes);
  if (samples == 0) {
    print_line("error of the weights against float, at worst in these layers:");
  } else {
    print_line("error against float on {}: {} in the outputs, and at worst in these layers:",
               counted(samples, "sample"), percent(model.error));
  }
  constexpr std::size_t default_top = 10;
  for (const LayerError& layer :
       std::span(layers).first(std::min(layers.size(), arguments.top != 0 ? arguments.top : default_top))) {
    const std::string error = percent(layer.error);
    print_line("{}{}  {}{}  {}", std::string(9 - std::min<std::size_t>(error.size(), 8), ' '), error, layer.layer,
               samples != 0 ? detail::format(" in {}", layer.type) : "", layer.name);
  }
  for (const auto& [names, type] :
       {std::pair(&model.int16_layers, DType::Int16), {&model.float_layers, DType::Float32}}) {
    for (const std::string& name : *names) {
      print_line("the budget keeps '{}' in {}", name, type);
    }
  }
}

std::string error_chart(const std::vector<LayerError>& layers) {
  constexpr std::size_t row_height = 18;
  constexpr std::size_t top = 40;
  constexpr double longest_bar = 360;
  double largest = 1e-9;
  for (const LayerError& layer : layers) {
    largest = std::max(largest, layer.error);
  }
  std::string svg = detail::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='960' height='{}' font-family='sans-serif' font-size='12'>\n"
      "<rect width='100%' height='100%' fill='white'/>\n"
      "<text x='10' y='22' font-size='14'>Each layer's error against float, from the input down</text>\n",
      top + layers.size() * row_height + 10);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const LayerError& layer = layers[i];
    const char* colour = layer.type == DType::Int8 ? "#4477aa" : layer.type == DType::Int16 ? "#228833" : "#bbbbbb";
    svg += detail::format(
        "<g transform='translate(0 {})'><text x='60' y='12' text-anchor='end'>{}</text>"
        "<rect x='66' width='{}' height='14' fill='{}'/><text x='436' y='12'>{} in {}: {}</text></g>\n",
        top + i * row_height, percent(layer.error), with_decimals(layer.error / largest * longest_bar, 1), colour,
        layer.layer, layer.type, xml_text(layer.name));
  }
  return svg + "</svg>\n";
}

}  // namespace inlay::cli
