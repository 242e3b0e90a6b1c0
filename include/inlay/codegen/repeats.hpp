// Finds the steps that a header can run in a loop: the trips of an unrolled Loop, or the inner strips of an image. They
// differ only in where their tensors lie, so a further trip costs a row of offsets and no code.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "inlay/core/text.hpp"

namespace inlay::detail {

/// `period` steps from `first` on, and then the same again, `trips` times in all.
struct Repeat {
  std::size_t first;
  std::size_t period = 1;
  std::size_t trips = 1;

  [[nodiscard]] std::size_t saved_steps() const { return period * (trips - 1); }
};

/// Covers all steps, in order. Two are the same if their texts are.
[[gnu::cold]] inline std::vector<Repeat> find_repeats(std::span<const std::string> steps) {
  // Fewer would hardly pay for the table.
  constexpr std::size_t least_trips = 3;
  std::map<std::string_view, std::size_t> numbers;
  std::vector<std::size_t> kinds;
  for (const std::string& step : steps) {
    kinds.push_back(numbers.try_emplace(step, numbers.size()).first->second);
  }
  std::vector<Repeat> repeats;
  for (std::size_t first = 0; first < kinds.size(); first += repeats.back().period * repeats.back().trips) {
    Repeat& best = repeats.emplace_back(Repeat{first});
    const std::span rest = std::span(kinds).subspan(first);
    for (std::size_t period = 1; period * least_trips <= rest.size() && period + best.saved_steps() < rest.size();
         ++period) {
      const std::span later = rest.subspan(period);
      const auto same = std::mismatch(later.begin(), later.end(), rest.begin()).first - later.begin();
      const Repeat found{first, period, 1 + static_cast<std::size_t>(same) / period};
      best = found.trips >= least_trips && found.saved_steps() > best.saved_steps() ? found : best;
    }
  }
  return repeats;
}

/// An array with a row for each trip, which holds the offsets of its steps one after another. `offsets` is by step.
[[gnu::cold]] inline std::string offset_table(const std::string& name, const Repeat& repeat,
                                              std::span<const std::vector<std::uint64_t>> offsets,
                                              std::uint64_t arena_bytes) {
  std::string rows;
  std::size_t columns = 0;
  for (std::size_t trip = 0; trip < repeat.trips; ++trip) {
    std::string row;
    for (const std::vector<std::uint64_t>& step : offsets.subspan(repeat.first + trip * repeat.period, repeat.period)) {
      columns += trip == 0 ? step.size() : 0;
      for (const std::uint64_t offset : step) {
        append_item(row, format("{}", offset));
      }
    }
    rows += "    {" + row + "},\n";
  }
  const char* type = arena_bytes <= UINT16_MAX ? "uint16_t" : "size_t";
  return format("\ninline constexpr std::{} {}[][{}] = {\n{}};\n", type, name, columns, rows);
}

}  // namespace inlay::detail
