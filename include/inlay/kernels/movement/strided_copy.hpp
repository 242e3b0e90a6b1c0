// StridedCopy: the one engine behind the layers that only rearrange or repeat elements.
#pragma once

#include "inlay/kernels/common/items.hpp"
#include "inlay/micro/rows/transpose.hpp"

namespace inlay::detail {

/// Copies one plane of items for each position of a walk. Steps are in bytes: first the source's, then the target's.
struct StridedCopy {
  /// All but Runs transpose, with a micro-kernel.
  enum class Method : std::uint8_t { Runs, Words, BytePlanes };

  Walk planes{};
  WalkAxis rows{};
  WalkAxis columns{};
  std::size_t item_bytes = 0;
  std::ptrdiff_t source_origin = 0;
  Method method = Method::Runs;

  /// `walk` lists the target's axes in order.
  [[gnu::cold, gnu::noinline]] static StridedCopy plan(const Walk& walk, std::size_t element_bytes) {
    StridedCopy copy{.planes = walk, .item_bytes = element_bytes};
    Walk& planes = copy.planes;
    const auto element = static_cast<std::ptrdiff_t>(element_bytes);
    if (planes.rank > 0 && planes.axes[planes.rank - 1].steps == places(element, element)) {
      copy.item_bytes *= planes.pop().extent;
    }
    copy.columns = planes.pop();
    // Where the source is contiguous along another axis, that one gives the rows, so that both sides use whole lines.
    const auto item = static_cast<std::ptrdiff_t>(copy.item_bytes);
    for (std::size_t i = 0; i + 1 < planes.rank; ++i) {
      if (planes.axes[i].steps[0] == item && item < 64) {
        std::swap(planes.axes[i], planes.axes[i + 1]);
      }
    }
    copy.rows = planes.pop();

    return copy;
  }

  [[gnu::cold]] void choose_method(std::size_t element_bytes, const Target& target) {
    const auto element = static_cast<std::ptrdiff_t>(element_bytes);
    if (!target.has_vectors || item_bytes != element_bytes || rows.steps[0] != element || columns.steps[1] != element ||
        columns.steps[0] <= 0) {
      return;
    }
    if (element == 4 && transposition().suits_vectors(target.narrowest_lanes)) {
      method = Method::Words;
    } else if (element == 1 && columns.extent == 3 && rows.steps[1] == 3) {
      method = Method::BytePlanes;
    }
  }

  [[nodiscard]] Transposition transposition() const {
    return {rows.extent, columns.extent, static_cast<std::size_t>(columns.steps[0]) / item_bytes,
            static_cast<std::size_t>(rows.steps[1]) / item_bytes};
  }

  /// `transposer` is the method's, or null for Runs.
  [[gnu::noinline]] void run(const Operands& io, std::byte* to, const std::byte* from, Transposer transposer) const {
    const std::size_t plane_bytes = rows.extent * columns.extent * item_bytes;
    // Threads share a large plane by its longer side, in bands that stay wide enough for the transposer.
    const bool by_rows = rows.extent > columns.extent;
    const std::size_t length = by_rows ? rows.extent : columns.extent;
    const std::size_t bands = std::max<std::size_t>(std::min(plane_bytes >> 17, length / 64), 1);
    const std::size_t band_length = length / bands / 16 * 16;
    parallel_pieces(io, planes.count() * bands, plane_bytes / bands, [&](std::size_t first, std::size_t count, auto) {
      StridedCopy::Plane plane{rows, columns, transposition()};
      const WalkAxis& cut = by_rows ? rows : columns;
      // With several bands, a piece is exactly one of them.
      const std::size_t start = first % bands * band_length;
      const std::size_t size = first % bands + 1 == bands ? length - start : band_length;
      (by_rows ? plane.rows : plane.columns).extent = size;
      (by_rows ? plane.transposition.rows : plane.transposition.columns) = size;
      for (Cursor at(planes, first / bands, count); at; at.advance()) {
        const std::byte* source = from + source_origin + at[0] + static_cast<std::ptrdiff_t>(start) * cut.steps[0];
        std::byte* target = to + at[1] + static_cast<std::ptrdiff_t>(start) * cut.steps[1];
        if (transposer != nullptr) {
          transposer(plane.transposition, target, source);
        } else {
          copy_plane(plane, target, source);
        }
      }
    });
  }

 private:
  struct Plane {
    WalkAxis rows;
    WalkAxis columns;
    Transposition transposition;
  };

  void copy_plane(const Plane& plane, std::byte* to, const std::byte* from) const {
    const auto item = static_cast<std::ptrdiff_t>(item_bytes);
    if (plane.columns.extent >= 32 && columns.steps == places(0, item)) {
      for (std::ptrdiff_t row = 0; row < static_cast<std::ptrdiff_t>(plane.rows.extent); ++row) {
        repeat_item(to + row * rows.steps[1], from + row * rows.steps[0], item_bytes, plane.columns.extent);
      }
      return;
    }

    // The inner loop takes the rows if the columns are too few to repay it. In a transposition, it takes so few items
    // at a time that their cache lines last until the next pass.
    const bool swaps = plane.columns.extent < 8 && plane.rows.extent > plane.columns.extent;
    const WalkAxis& inner = swaps ? plane.rows : plane.columns;
    const WalkAxis& outer = swaps ? plane.columns : plane.rows;
    const std::size_t strip = swaps || rows.steps[0] == item ? 128 : inner.extent;
    for (std::size_t done = 0; done < inner.extent; done += strip) {
      const auto skipped = static_cast<std::ptrdiff_t>(done);
      copy_items(to + skipped * inner.steps[1], from + skipped * inner.steps[0], item_bytes,
                 {std::min(strip, inner.extent - done), inner.steps}, outer);
    }
  }
};

}  // namespace inlay::detail
