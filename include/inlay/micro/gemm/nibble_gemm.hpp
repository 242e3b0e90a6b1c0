// BlockDense on weights of 4 bits and inputs that are rounded to 8. Each 32 steps are summed in integers, and then
// scaled into a float total.
//
// A NibbleDot has `Integers`, `rows` for the height of its tile, add_products<Lane>(sum, weights, inputs), which adds
// the products of each 32-bit lane's four weights with inputs 4 * Lane to 4 * Lane + 3 of sixteen, and total(sum).
// One that is quicker on whole tiles also has add_run(sums, words, inputs, pitch), which does all of a run for `rows`
// rows.
#pragma once

#include <utility>

#include "inlay/micro/gemm/block_panels.hpp"

namespace inlay::detail {

struct RoundedRun {
  static constexpr std::size_t size = 32;

  std::array<std::int8_t, size> steps;
  float scale;
  float negated_sum;
};

/// Writes the runs that hold `count` inputs. The scale of one that is not finite is NaN.
template <class I>
[[gnu::flatten]] void round_runs(const float* input, std::size_t count, RoundedRun* runs) {
  using V = typename I::Vectors;
  std::array<float, RoundedRun::size> last{};
  for (std::size_t first = 0; first < count; first += RoundedRun::size, ++runs) {
    const float* x = input + first;
    if (count - first < RoundedRun::size) {
      x = static_cast<const float*>(std::memcpy(last.data(), x, (count - first) * sizeof(float)));
    }
    auto largest = V::splat(0);
    auto nan_unless_finite = V::splat(0);
    INLAY_UNROLL
    for (std::size_t i = 0; i < RoundedRun::size; i += I::lanes) {
      largest = V::max(V::abs(V::load(x + i)), largest);
      nan_unless_finite = V::fma(V::load(x + i), V::splat(0), nan_unless_finite);
    }
    const float magnitude = V::largest(largest) + V::sum(nan_unless_finite);
    *runs = {.steps = {}, .scale = magnitude / 127, .negated_sum = 0};
    // Below this the factor could overflow.
    if (!(magnitude > 1e-30F)) {
      continue;
    }
    const auto factor = V::splat(127 / magnitude);
    auto sum = I::splat(0);
    INLAY_UNROLL
    for (std::size_t half = 0; half < RoundedRun::size; half += integer_block) {
      typename I::Block block;
      INLAY_UNROLL
      for (std::size_t v = 0; v < block.size(); ++v) {
        block[v] = I::round(V::load(x + half + v * I::lanes) * factor);
        sum = I::add(sum, block[v]);
      }
      I::store_bytes(reinterpret_cast<std::uint8_t*>(runs->steps.data() + half), block, {0, -127, 127, 0});
    }
    runs->negated_sum = -V::sum(I::to_float(sum));
  }
}

template <class Dot>
class NibbleGemm {
 public:
  /// `runs` has the rows one after another.
  static void multiply(const BlockLayout& layout, const RoundedRun* runs, const BlockTask& task) {
    const std::size_t row_runs = divide_up(layout.depth, RoundedRun::size);
    BlockTask part = task;
    for (std::size_t column = 0; column < task.columns; column += block_panel_width) {
      part.columns = task.columns - column;
      for (std::size_t row = 0; row < task.rows; row += part.rows) {
        part.rows = task.rows - row >= Dot::rows ? Dot::rows : 1;
        part.output = task.output + row * task.output_stride + column;
        (part.rows == 1 ? run_tile<1> : run_tile<Dot::rows>)(layout, runs + row * row_runs, row_runs, part);
      }
      part.panels += layout.panel_bytes();
    }
  }

 private:
  using I = typename Dot::Integers;
  using V = typename I::Vectors;
  using Int = typename I::Int;
  using Row = PanelRow<I>;
  static constexpr std::size_t vectors = Row::vectors;
  static constexpr std::size_t run_words = RoundedRun::size / 8;

  template <std::size_t Rows>
  [[gnu::noinline]] static void run_tile(const BlockLayout& original, const RoundedRun* runs, std::size_t row_runs,
                                         const BlockTask& tile) {
    const BlockLayout layout = original;
    std::array<Row, Rows> totals;
    totals.fill(Row::load(tile.panels));
    const std::byte* words = tile.panels + word_row_bytes;
    const std::byte* block = nullptr;
    for (std::size_t run = 0, left = 0; run < row_runs; ++run, --left, words += run_words * word_row_bytes) {
      if (left == 0) {
        left = layout.block / RoundedRun::size;
        block = std::exchange(words, words + layout.words_offset());
        fetch_ahead_of(block);
      }
      std::array<Int, Rows * vectors> sums;
      sums.fill(I::splat(0));
      if constexpr (Rows > 1 && requires { &Dot::add_run; }) {
        Dot::add_run(sums, reinterpret_cast<const std::int32_t*>(words), runs[run].steps.data(),
                     row_runs * sizeof(RoundedRun));
      } else {
        add_run<Rows>(sums, runs + run, row_runs, words, std::make_index_sequence<2 * run_words>());
      }

      const Row scales = Row::load(block);
      const Row zero_points = Row::zero_points(layout, block);
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        const RoundedRun& inputs = runs[row * row_runs + run];
        INLAY_UNROLL
        for (std::size_t v = 0; v < vectors; ++v) {
          const auto sum = I::to_float(Dot::total(sums[row * vectors + v]));
          auto& total = totals[row].values[v];
          total = V::fma(V::fma(zero_points.values[v], V::splat(inputs.negated_sum), sum),
                         scales.values[v] * V::splat(inputs.scale), total);
        }
      }
    }
    INLAY_UNROLL
    for (std::size_t row = 0; row < Rows; ++row) {
      totals[row].store(tile.output + row * tile.output_stride, tile.columns);
    }
  }

  /// A quad is four steps: the low or the high halves of one word.
  template <std::size_t Rows, std::size_t... Quads>
  INLAY_FORCE_INLINE static void add_run(std::array<Int, Rows * vectors>& sums, const RoundedRun* runs,
                                         std::size_t row_runs, const std::byte* words,
                                         std::index_sequence<Quads...> /*quads*/) {
    const auto add_quad = [&]<std::size_t Quad>() __attribute__((always_inline)) {
      const std::byte* row_of_words = words + Quad / 2 * word_row_bytes;
      if constexpr (Rows == 1 && Quad % 2 == 0) {
        fetch_ahead_of(row_of_words);
      }
      typename I::Block weights = load_block<I>(reinterpret_cast<const std::int32_t*>(row_of_words));
      INLAY_UNROLL
      for (std::size_t v = 0; v < vectors; ++v) {
        weights[v] = (Quad % 2 == 0 ? weights[v] : I::shift_down(weights[v], 4)) & I::splat(0x0f0f0f0f);
      }
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * vectors; ++i) {
        const std::int8_t* sixteen = runs[i / vectors * row_runs].steps.data() + Quad / 4 * 16;
        Dot::template add_products<Quad % 4>(sums[i], weights[i % vectors], sixteen);
      }
    };
    (add_quad.template operator()<Quads>(), ...);
  }
};

}  // namespace inlay::detail
