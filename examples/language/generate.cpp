// Text generation with a decoder that keeps its cache. It reads a prompt's tokens, and prints those that follow.
#include <chrono>
#include <inlay/runtime/thread_pool.hpp>
#include <numeric>

#include "decoder.hpp"

namespace {

/// The prompt and the answer together.
constexpr std::int64_t longest_text = 1024;

/// Tells the decoder that `unseen` tokens come after `seen` ones.
void set_positions(inlay::Context& decoder, std::int64_t seen, std::int64_t unseen) {
  std::ranges::fill(language::input_row(decoder, "attention_mask", seen + unseen), 1);
  // Some exporters compute these from the mask.
  if (std::ranges::count(decoder.inputs(), "position_ids", &inlay::Binding::name) != 0) {
    const auto positions = language::input_row(decoder, "position_ids", unseen);
    std::iota(positions.begin(), positions.end(), seen);
  }
}

void generate(const std::string& model) {
  inlay::ThreadPool threads(inlay::ThreadOptions{});
  auto decoder = language::load_decoder(model, {.executor = &threads, .carry_capacity = longest_text});
  const auto [end_token, prompt] = language::read_request();
  if (std::ssize(prompt) >= longest_text) {
    throw std::runtime_error("the prompt must have fewer than " + std::to_string(longest_text) + " tokens");
  }
  set_positions(decoder, 0, std::ssize(prompt));
  language::Tokens last{language::next_token(decoder, prompt)};

  const auto start = std::chrono::steady_clock::now();
  std::int64_t seen = std::ssize(prompt);
  for (; last[0] != end_token && seen < longest_text; ++seen) {
    language::print_token(last[0]);
    set_positions(decoder, seen, 1);
    last[0] = language::next_token(decoder, last);
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::cerr << '\n' << seen - std::ssize(prompt) << " tokens in " << taken.count() << " s\n";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " DECODER.onnx < tokens\n";
    return 2;
  }
  try {
    generate(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
