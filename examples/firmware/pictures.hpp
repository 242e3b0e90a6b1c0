// One picture of each class, in flash, and the loop that classifies them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "board.hpp"

using Picture = std::array<std::uint8_t, 28 * 28>;

extern "C" const std::array<Picture, 10> pictures;
asm(R"(.pushsection .rodata; pictures: .incbin "pictures.bin"; .popsection)");

inline constexpr std::array labels{"t-shirt", "trouser", "pullover", "dress", "coat",
                                   "sandal",  "shirt",   "sneaker",  "bag",   "ankle-boot"};

/// `run` reads `image`, writes `scores`, and says whether it succeeded.
template <class Image, class Scores, class Run>
bool classify_pictures(Image image, Scores scores, Run run) {
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    std::ranges::transform(pictures[i], image.begin(), [](float grey) { return grey / 255; });
    if (!run()) {
      return false;
    }
    const auto best = std::ranges::max_element(scores);
    board::print_line(labels[i], " looks like ", labels[static_cast<std::size_t>(best - scores.begin())], " (",
                      static_cast<std::uint32_t>(*best * 100), "%)");
  }
  return true;
}
