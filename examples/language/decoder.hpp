// What the two decoders share: tokens as numbers on the standard streams, the cache, and the greedy choice.
#pragma once

#include <algorithm>
#include <inlay/compiled.hpp>
#include <inlay/formats/onnx.hpp>
#include <iostream>
#include <iterator>
#include <stdexcept>

namespace language {

using Tokens = std::vector<std::int64_t>;

/// What the standard input holds.
struct Request {
  /// The token with which the model ends its text.
  std::int64_t end_token = 0;
  Tokens prompt;
};

inline Request read_request() {
  Request request;
  std::cin >> request.end_token;
  request.prompt.assign(std::istream_iterator<std::int64_t>(std::cin), {});
  if (request.prompt.empty() || !std::cin.eof()) {
    throw std::runtime_error("the standard input must hold the token that ends a text, and then the prompt's tokens");
  }
  return request;
}

/// At once, so that the text appears as it is made.
inline void print_token(std::int64_t token) { std::cout << token << '\n' << std::flush; }

/// Exporters name the cache's outputs "present.0.key" and so on, and its inputs "past_key_values.0.key".
inline constexpr std::string_view present = "present.";
inline std::string past_of(const std::string& output) { return "past_key_values." + output.substr(present.size()); }

/// Whether that is the cache of attention to an encoder. It is computed with the first token, and then never changes.
inline bool is_cross_cache(const std::string& output) {
  return output.starts_with(present) && output.find(".encoder.") != std::string::npos;
}

/// The network keeps the cache of its own tokens from one run to the next.
inline inlay::Network<inlay::CpuAny> load_decoder(const std::string& path, inlay::NetworkOptions options) {
  inlay::Graph graph = inlay::load_onnx(path).value();
  for (const inlay::Port& output : graph.outputs) {
    if (output.name.starts_with(present) && !is_cross_cache(output.name)) {
      options.carry[output.name] = past_of(output.name);
    }
  }
  return inlay::Network<inlay::CpuAny>::create(std::move(graph), options).value();
}

/// Shapes an input as one row of that length, for the caller to fill.
inline inlay::TensorView<std::int64_t> input_row(inlay::Context& decoder, const char* name, std::int64_t length) {
  decoder.reshape(name, {1, length}).value();
  return decoder.input<std::int64_t>(name).value();
}

/// Runs the decoder on tokens that it has not yet seen, and gives the likeliest one to follow them.
inline std::int64_t next_token(inlay::Context& decoder, const Tokens& unseen) {
  std::ranges::copy(unseen, input_row(decoder, "input_ids", std::ssize(unseen)).begin());
  decoder.run().value();
  const auto logits = decoder.output<float>("logits").value();
  const float* last_row = logits.end() - logits.shape().back();
  return std::max_element(last_row, logits.end()) - last_row;
}

}  // namespace language
