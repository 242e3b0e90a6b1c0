#include "fuzzer.hpp"
#include "inlay/formats/tflite.hpp"
#include "support/exercise.hpp"

void inlay::fuzz::consume(std::span<const std::byte> file) {
  static_cast<void>(test::exercise(load_tflite(file, {.limits = test::small_limits}), file));
}
