// libFuzzer's entry points. Its own mutations seldom hit a whole number in a model, so half of these aim at one.
#include <sys/time.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "fuzzer.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace inlay::fuzz {

std::int64_t telling_integer(Random& random) {
  if (random() % 3 != 0) {
    return static_cast<std::int64_t>(random() % 11) - 2;
  }
  constexpr std::array<unsigned, 11> bits{4, 7, 8, 12, 16, 24, 30, 31, 32, 62, 63};
  const std::uint64_t edge = (std::uint64_t{1} << bits[random() % bits.size()]) + random() % 3 - 1;
  return static_cast<std::int64_t>(random() % 4 == 0 ? 0 - edge : edge);
}

float telling_real(Random& random) {
  using Float = std::numeric_limits<float>;
  constexpr std::array<float, 10> reals{
      0, 0.5F, 1, 3, 1e-9F, 1e9F, Float::denorm_min(), Float::max(), Float::infinity(), Float::quiet_NaN()};
  return reals[random() % reals.size()] * (random() % 4 == 0 ? -1.0F : 1.0F);
}

namespace {

bool replace_written_number(std::string& text, Random& random) {
  constexpr const char* digits = "-0123456789";
  std::size_t start = random() % text.size();
  do {
    start = text.find_first_of(digits, start + 1);
  } while (start != std::string::npos && std::strchr(" :[(,", text[start - 1]) == nullptr);
  if (start == std::string::npos) {
    return false;
  }
  text.replace(start, text.find_first_not_of(".e-0123456789", start) - start,
               random() % 8 == 0 ? std::to_string(telling_real(random)) : std::to_string(telling_integer(random)));
  return true;
}

/// Flatbuffers keep their numbers aligned.
bool replace_word(std::string& file, Random& random) {
  const auto word = random() % 8 == 0 ? std::bit_cast<std::uint32_t>(telling_real(random))
                                      : static_cast<std::uint32_t>(telling_integer(random));
  std::memcpy(&file[random() % (file.size() / 4) * 4], &word, sizeof word);
  return true;
}

bool mutate(std::string& file, Random& random) {
  if (mutate_structure != nullptr && mutate_structure(file, random)) {
    return true;
  }
  const bool text = std::all_of(file.begin() + 10, file.begin() + 32, [](char c) { return c >= '\n' && c <= '~'; });
  return text ? replace_written_number(file, random) : replace_word(file, random);
}

/// libFuzzer's own timeout goes by the clock, so a busy machine would trip it. 0 disarms.
void abort_after(long processor_seconds) {
  std::signal(SIGVTALRM, [](int /*signal*/) { std::abort(); });
  const itimerval timer{{}, {processor_seconds, 0}};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

}  // namespace
}  // namespace inlay::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  inlay::fuzz::abort_after(20);
  inlay::fuzz::consume(std::as_bytes(std::span(data, size)));
  inlay::fuzz::abort_after(0);
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  inlay::fuzz::Random random(seed);
  std::string file(data, data + size);
  if (size < 32 || random() % 3 == 0 || !inlay::fuzz::mutate(file, random) || file.size() > most) {
    return LLVMFuzzerMutate(data, size, most);
  }
  std::copy(file.begin(), file.end(), data);
  return file.size();
}
// NOLINTEND(readability-identifier-naming)
