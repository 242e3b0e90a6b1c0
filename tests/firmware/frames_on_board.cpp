// Runs a generated model on each frame of sound.raw. Prints a line for each, with its int8 output plus 128, and then
// the mean instructions of a frame.
#include <algorithm>

#include "Model.hpp"
#include "board.hpp"

extern "C" const std::int16_t sound_begin[], sound_end[];
asm(R"(.pushsection .rodata; .balign 2; sound_begin: .incbin "sound.raw"; sound_end: .popsection)");

namespace {

Model::Arena arena;

/// Returns the number of frames, or 0 after a fault.
std::size_t run_frames(bool prints) {
  const Model model(arena);
  const auto samples = model.input<0>();
  const std::size_t frames = static_cast<std::size_t>(sound_end - sound_begin) / samples.size();
  for (std::size_t frame = 0; frame < frames; ++frame) {
    std::copy_n(sound_begin + frame * samples.size(), samples.size(), samples.begin());
    if (model.run()) {
      return 0;
    }
    if (prints) {
      for (const std::int8_t number : model.output<0>()) {
        board::print(static_cast<std::uint8_t>(number + 128));
        board::print(" ");
      }
      board::print_line();
    }
  }
  return frames;
}

}  // namespace

int firmware_main() {
  const std::size_t frames = run_frames(true);
  if (frames == 0) {
    return 1;
  }
  board::print_line(board::measure([] { run_frames(false); }).instructions / frames);
  return 0;
}
