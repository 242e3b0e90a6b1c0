// Speech to text with Whisper's encoder and its merged decoder. It reads the tokens that set the language and the task,
// and prints those of what is said in a sound file.
#include <inlay/runtime/thread_pool.hpp>

#include "decoder.hpp"
#include "log_mel.hpp"
#include "sound.hpp"

namespace {

/// The positions that Whisper's decoder has.
constexpr std::int64_t longest_transcript = 448;

void encode(inlay::Context& encoder, const language::Spectrogram& features) {
  encoder.reshape("input_features", {1, features.rows(), features.cols()}).value();
  std::copy_n(features.data(), features.size(), encoder.input<float>("input_features").value().begin());
  encoder.run().value();
}

/// A merged decoder has a branch for the first run, which fills the caches, and one that reads them.
std::int64_t first_token(inlay::Context& decoder, const inlay::Tensor& encoded, const language::Tokens& prompt) {
  std::vector<std::string> cross_caches;
  for (const inlay::Binding& output : decoder.outputs()) {
    if (language::is_cross_cache(output.name)) {
      cross_caches.push_back(output.name);
    }
  }
  decoder.reset();
  decoder.set_input("encoder_hidden_states", encoded).value();
  decoder.input<bool>("use_cache_branch").value()[0] = false;
  for (const std::string& name : cross_caches) {
    // The first branch does not read them, but every input needs a shape.
    const std::string past = language::past_of(name);
    const inlay::Shape shape = std::ranges::find(decoder.inputs(), past, &inlay::Binding::name)->info.shape;
    decoder.reshape(past, {1, shape[1], 0, shape[3]}).value();
  }
  const std::int64_t token = language::next_token(decoder, prompt);

  for (const std::string& name : cross_caches) {
    decoder.set_input(language::past_of(name), decoder.output_tensor(name).value()).value();
  }
  decoder.input<bool>("use_cache_branch").value()[0] = true;
  return token;
}

void transcribe(const std::string& encoder_path, const std::string& decoder_path, const std::string& sound_path) {
  const Eigen::VectorXf sound = language::read_sound(sound_path, language::sample_rate);
  const auto [end_token, prompt] = language::read_request();
  inlay::ThreadPool threads(inlay::ThreadOptions{});
  auto encoder = inlay::Network<inlay::CpuAny>::create(inlay::load_onnx(encoder_path), {.executor = &threads}).value();
  auto decoder = language::load_decoder(decoder_path, {.executor = &threads});

  // Each 30 seconds are heard on their own, so a word on the boundary may be lost.
  for (Eigen::Index start = 0; start < sound.size(); start += language::clip_samples) {
    const Eigen::Index length = std::min<Eigen::Index>(language::clip_samples, sound.size() - start);
    encode(encoder, language::log_mel(sound.segment(start, length)));
    std::int64_t token = first_token(decoder, encoder.output_tensor(0).value(), prompt);
    for (std::int64_t seen = std::ssize(prompt); token != end_token && seen < longest_transcript; ++seen) {
      language::print_token(token);
      token = language::next_token(decoder, {token});
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: " << argv[0] << " ENCODER.onnx DECODER.onnx SOUND < tokens\n";
    return 2;
  }
  try {
    transcribe(argv[1], argv[2], argv[3]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
