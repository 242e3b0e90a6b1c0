// From samples to keywords in one generated model: a front end, joined to a spotter that takes a frame at a time.
#include "Keywords.hpp"

#include <algorithm>

#include "board.hpp"

// In place of a microphone: 16 kHz mono.
extern "C" const std::int16_t sound_begin[], sound_end[];
asm(R"(.pushsection .rodata; .balign 2; sound_begin: .incbin "sound.raw"; sound_end: .popsection)");

namespace {

/// Class 0 is silence, noise and every other word.
constexpr std::array labels{"", "yes", "no", "stop", "go"};
constexpr std::size_t samples_per_millisecond = 16;
/// The spotter's scores mean nothing until it has had a whole window.
constexpr int window_frames = 39;

/// Reports a keyword that is likely for three frames in a row, and then rests until it has passed.
class Trigger {
 public:
  /// The keyword's class, or 0. Scores are probabilities, from -128 for none to 127 for certain.
  std::size_t hear(inlay::StaticTensor<const std::int8_t, 1, 1, labels.size()> scores) {
    const auto best = std::ranges::max_element(scores);
    const std::size_t likely = *best >= 64 ? static_cast<std::size_t>(best - scores.begin()) : 0;
    streak_ = likely != 0 && likely == last_ && rest_ == 0 ? streak_ + 1 : 1;
    last_ = likely;
    rest_ = streak_ == 3 ? 25 : std::max(rest_ - 1, 0);
    return streak_ == 3 ? likely : 0;
  }

 private:
  std::size_t last_ = 0;
  int streak_ = 0;
  int rest_ = window_frames;
};

Keywords::Arena arena;

}  // namespace

int firmware_main() {
  const Keywords model(arena);
  board::print_line("arena: ", Keywords::arena_bytes, " bytes, weights: ", Keywords::weight_bytes, " bytes");
  const auto samples = model.input<"samples">();
  Trigger trigger;
  const auto length = static_cast<std::size_t>(sound_end - sound_begin);
  for (std::size_t end = samples.size(); end <= length; end += samples.size()) {
    std::copy_n(sound_begin + end - samples.size(), samples.size(), samples.begin());
    if (const inlay::Fault fault = model.run()) {
      board::print_line(fault.pattern);
      return 1;
    }
    if (const std::size_t keyword = trigger.hear(model.output<"scores">())) {
      board::print_line("heard ", labels[keyword], " at ", end / samples_per_millisecond, " ms");
    }
  }
  return 0;
}
