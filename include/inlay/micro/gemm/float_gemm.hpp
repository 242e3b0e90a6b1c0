// The float GEMM: a register tile that reads packed weights, and its input rows through pointers. The depth comes in
// equal segments, each with its own row pointers, which is how a convolution reads its taps in place.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "inlay/micro/gemm/float_panels.hpp"
#include "inlay/micro/gemm/long_sums.hpp"
#include "inlay/micro/gemm/prefetch.hpp"
#include "inlay/micro/vector_math.hpp"

namespace inlay::detail {

/// Some rows by some columns of output = clamp(input * weights + bias + residual).
template <class Scalar>
struct GemmBlock {
  /// Segment s of row r starts at inputs[s * segment_stride + r] + input_offset.
  const Scalar* const* inputs;
  std::size_t segment_stride;
  std::size_t input_offset;
  std::size_t segments;
  std::size_t segment_depth;
  std::size_t rows;
  std::size_t columns;
  /// All the panels of the matrix, and the block's first column in it: a multiple of NR.
  const void* panels;
  std::size_t first_column;
  Scalar* output;
  std::size_t output_stride;
  /// May be null, or the output itself.
  const Scalar* residual;
  std::size_t residual_stride;
  float low;
  float high;
  /// What to fetch while the block's one panel is multiplied, if it is not what follows that panel.
  const void* next_panel = nullptr;
};

template <class V>
INLAY_FORCE_INLINE typename V::Float accumulate_scalar(typename V::Float a, typename V::Scalar b, typename V::Float c) {
  if constexpr (requires { V::accumulate_scalar(a, b, c); }) {
    return V::accumulate_scalar(a, b, c);
  } else {
    return V::accumulate(a, V::splat(b), c);
  }
}

template <class V, class Panels = PlainPanels<typename V::Scalar>>
class Gemm {
 public:
  using Scalar = typename V::Scalar;
  using Block = GemmBlock<Scalar>;

  /// Each panel of weights meets all the rows while it is in cache. Every path adds in the order of the depth, so a
  /// result does not depend on the block that it falls in.
  [[gnu::noinline]] static void multiply(const Block& block) {
    INLAY_ASSERT(block.rows != 0 && block.first_column % max_columns == 0);
    const std::size_t panel_bytes = bytes_of_panel(block);
    Run run;
    if constexpr (row_panels > 1) {
      run.column = block.rows == 1 ? multiply_row(block) : 0;
    }
    run.panel = panel_at(block, run.column);
    Cut cut = Cut::template of<max_rows>(block.rows);
    for (; run.column < block.columns; run.column += max_columns, run.panel += panel_bytes) {
      run.columns = std::min(max_columns, block.columns - run.column);
      const std::size_t vectors = divide_up(run.columns, V::lanes);
      if (vectors == 1 && narrow_rows != max_rows) {
        cut = Cut::template of<narrow_rows>(block.rows);
      }
      run.ahead =
          reinterpret_cast<std::uintptr_t>(block.next_panel != nullptr ? block.next_panel : run.panel + panel_bytes);
      run.ahead_step = cut.ahead_step;
      run.row = 0;
      for (const auto [tiles, rows] : cut.runs) {
        if (tiles != 0) {
          run.tiles = tiles;
          run.rows = rows;
          choose(rows, vectors)(block, run);
        }
      }
    }
  }

  /// For a block of one row. Returns how many columns it did, which are whole groups of panels.
  static std::size_t multiply_row(const Block& block) {
    Run run;
    for (; run.column + row_panels * max_columns <= block.columns; run.column += row_panels * max_columns) {
      run.panel = panel_at(block, run.column);
      run_row(block, run, bytes_of_panel(block));
    }
    return run.column;
  }

  static std::size_t bytes_of_panel(const Block& block) {
    return max_columns * (sizeof(Scalar) + block.segments * block.segment_depth * sizeof(Weight));
  }

  /// `column` counts from the block's first.
  static const std::byte* panel_at(const Block& block, std::size_t column) {
    return static_cast<const std::byte*>(block.panels) +
           (block.first_column + column) / max_columns * bytes_of_panel(block);
  }

 private:
  using Float = typename V::Float;
  using Weight = typename Panels::Weight;
  static constexpr std::size_t max_rows = V::tile.mr;
  static constexpr std::size_t max_vectors = V::tile.nr_vectors;
  static constexpr std::size_t max_columns = V::tile.nr();
  /// Eight sums hide the latency of a multiply-add. So a tile of one vector is taller, and one row spans several
  /// panels, if there are registers for them.
  static constexpr bool has_spare_registers = V::lanes > 1 && !requires { V::has_eight_registers; };
  static constexpr std::size_t narrow_rows =
      has_spare_registers && (V::fma_by_lane || !in_half<V>) ? std::max<std::size_t>(max_rows, 8) : max_rows;
  static constexpr std::size_t row_panels = has_spare_registers && !in_half<V> ? 8 / max_vectors : 1;
  static constexpr std::size_t unrolled = V::fma_by_lane ? V::lanes : 4;

  /// Tiles of nearly equal height, so that no short one runs at a fraction of the speed.
  struct Cut {
    /// How many tiles have how many rows.
    std::array<std::array<std::size_t, 2>, 2> runs;
    std::size_t ahead_step;

    template <std::size_t Rows>
    static Cut of(std::size_t rows) {
      const std::size_t tiles = divide_up(rows, Rows);
      return {{{{rows % tiles, rows / tiles + 1}, {tiles - rows % tiles, rows / tiles}}},
              divide_up(unrolled * max_columns * sizeof(Weight), tiles)};
    }
  };

  /// Tiles of one height, down one panel.
  struct Run {
    const std::byte* panel = nullptr;
    std::size_t row = 0;
    std::size_t rows = 0;
    std::size_t tiles = 0;
    std::size_t column = 0;
    std::size_t columns = 0;
    /// The tiles fetch the next panel at an even pace while they compute. This is an address and not a pointer: after
    /// the last panel it lies outside the weights, which a prefetch does not mind.
    std::uintptr_t ahead = 0;
    std::size_t ahead_step = 0;
  };

  using RunFunction = void (*)(const Block&, Run&);

  /// Whether a shape of tile has a function to itself. The others also serve fewer rows, by repeating their last.
  static constexpr bool is_exact(std::size_t rows, std::size_t vectors) {
    return vectors == max_vectors && (rows == 1 || rows > max_rows / 2);
  }

  template <std::size_t Rows = max_rows, std::size_t Vectors = max_vectors>
  static RunFunction choose(std::size_t rows, std::size_t vectors) {
    if constexpr (Vectors > 1) {
      if (vectors < Vectors) {
        constexpr std::size_t tallest = Vectors == 2 ? narrow_rows : max_rows;
        return choose<tallest, Vectors - 1>(rows, vectors);
      }
    }
    if constexpr (Vectors == max_vectors && Rows > 1) {
      if (constexpr std::size_t next = is_exact(Rows, Vectors) ? Rows - 1 : 1; rows <= next) {
        return choose<next, Vectors>(rows, Vectors);
      }
    }
    return run_tiles<Rows, Vectors>;
  }

  template <std::size_t Rows, std::size_t Vectors>
  struct Sums {
    std::array<Float, Rows * Vectors> at;

    /// One step of the depth. `multiply_add(weights, row, sum)` supplies the row's input.
    template <class MultiplyAdd>
    INLAY_FORCE_INLINE void step(const Weight*& weights, MultiplyAdd multiply_add) {
      std::array<Float, Vectors> loaded;
      INLAY_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        loaded[v] = Panels::template load<V>(weights + v * V::lanes);
      }
      weights += Vectors * V::lanes;
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        at[i] = multiply_add(loaded[i % Vectors], i / Vectors, at[i]);
      }
    }

    INLAY_FORCE_INLINE void step_once(const Weight*& weights, const std::array<const Scalar*, Rows>& rows,
                                      std::size_t k) {
      step(weights, [&](Float w, std::size_t row, Float sum) { return accumulate_scalar<V>(w, rows[row][k], sum); });
    }

    template <int... Lanes>
    INLAY_FORCE_INLINE void step_unrolled(const Weight*& weights, const std::array<const Scalar*, Rows>& rows,
                                          std::size_t k, std::integer_sequence<int, Lanes...> /*lanes*/) {
      if constexpr (V::fma_by_lane) {
        std::array<Float, Rows> inputs;
        INLAY_UNROLL
        for (std::size_t row = 0; row < Rows; ++row) {
          inputs[row] = V::load(rows[row] + k);
        }
        (step(weights,
              [&](Float w, std::size_t row, Float sum) { return V::template fma_lane<Lanes>(w, inputs[row], sum); }),
         ...);
      } else {
        (step_once(weights, rows, k + Lanes), ...);
      }
    }

    /// Rows past `last` repeat it. Every residual is read before any result is written.
    INLAY_FORCE_INLINE void finish(const Block& block, std::size_t row, std::size_t column, std::size_t last) {
      const auto each = [&](auto* first, std::size_t stride, auto visit) {
        first += row * stride + column;
        INLAY_UNROLL
        for (std::size_t i = 0; i < Rows * Vectors; ++i) {
          first += i % Vectors == 0 && i != 0 && i / Vectors <= last ? stride : 0;
          visit(at[i], first + i % Vectors * V::lanes);
        }
      };
      if (block.residual != nullptr) {
        each(block.residual, block.residual_stride, [](Float& sum, const Scalar* from) { sum = sum + V::load(from); });
      }
      VectorMath<V>::clamp_all(at, block.low, block.high);
      each(block.output, block.output_stride, [](const Float& sum, Scalar* to) { V::store(to, sum); });
    }
  };

  INLAY_FORCE_INLINE static void prefetch(std::uintptr_t address) {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
  }

  template <std::size_t Rows, std::size_t Vectors>
  [[gnu::flatten]] static void run_tiles(const Block& block, Run& run) {
    const std::size_t last = is_exact(Rows, Vectors) ? Rows - 1 : run.rows - 1;
    const std::size_t end = block.input_offset + block.segment_depth;
    const std::size_t ahead_step = run.ahead_step;
    std::uintptr_t ahead = run.ahead;
    for (; run.tiles > 0; --run.tiles, run.row += last + 1) {
      if (block.residual != nullptr) {
        for (std::size_t row = 0; row <= last; ++row) {
          __builtin_prefetch(block.residual + (run.row + row) * block.residual_stride + run.column);
        }
      }
      const auto* bias = reinterpret_cast<const Scalar*>(run.panel);
      Sums<Rows, Vectors> sums;
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        sums.at[i] = V::load(bias + i % Vectors * V::lanes);
      }
      const auto* weights = reinterpret_cast<const Weight*>(bias + Vectors * V::lanes);

      LongSums<V, Rows * Vectors> carry;
      const Scalar* const* inputs = block.inputs + run.row;
      for (std::size_t left = block.segments; left > 0; --left, inputs += block.segment_stride) {
        std::array<const Scalar*, Rows> rows;
        INLAY_UNROLL
        for (std::size_t row = 0; row < Rows; ++row) {
          rows[row] = inputs[std::min(row, last)];
        }
        std::size_t k = block.input_offset;
        do {
          const std::size_t stop = k + carry.make_room(sums.at, end - k);
          for (const std::size_t unrolled_end = stop - (stop - k) % unrolled; k != unrolled_end;
               k += unrolled, ahead += ahead_step) {
            prefetch(ahead);
            prefetch(ahead + 64);
            sums.step_unrolled(weights, rows, k, std::make_integer_sequence<int, unrolled>());
          }
          for (; k != stop; ++k) {
            sums.step_once(weights, rows, k);
          }
        } while (in_half<V> && k != end);
      }
      carry.add_back(sums.at);

      if (run.columns == Vectors * V::lanes) {
        sums.finish(block, run.row, run.column, last);
        continue;
      }
      std::array<Scalar, Rows * Vectors * V::lanes> spilled;
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        V::store(spilled.data() + i * V::lanes, sums.at[i]);
      }
      finish_part(block, run, spilled.data(), Vectors * V::lanes);
    }
    run.ahead = ahead;
  }

  /// A matrix-vector product. Reading several panels at once also keeps more loads from memory in flight.
  [[gnu::noinline, gnu::flatten]] static void run_row(const Block& block, const Run& run, std::size_t panel_bytes) {
    constexpr std::size_t vectors = row_panels * max_vectors;
    const auto* bias = reinterpret_cast<const Scalar*>(run.panel);
    const auto* weights = reinterpret_cast<const Weight*>(bias + max_columns);
    // Vector v of a row that begins at `row` in the first panel.
    const auto in_panel = [&]<class T>(const T* row, std::size_t v) {
      return reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(row) + v / max_vectors * panel_bytes) +
             v % max_vectors * V::lanes;
    };
    Sums<1, vectors> sums;
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      sums.at[v] = V::load(in_panel(bias, v));
    }
    for (std::size_t segment = 0; segment < block.segments; ++segment) {
      const Scalar* input = block.inputs[segment * block.segment_stride] + block.input_offset;
      for (std::size_t k = 0; k < block.segment_depth; ++k, weights += max_columns) {
        INLAY_UNROLL
        for (std::size_t v = 0; v < vectors; ++v) {
          if (!std::is_same_v<Weight, Scalar> && v % max_vectors == 0) {
            // The panels that follow these.
            fetch_ahead_of(in_panel(weights, v), row_panels * panel_bytes);
          }
          sums.at[v] = V::fma(Panels::template load<V>(in_panel(weights, v)), V::splat(input[k]), sums.at[v]);
        }
      }
    }
    sums.finish(block, 0, run.column, 0);
  }

  [[gnu::noinline]] static void finish_part(const Block& block, const Run& run, const Scalar* sums, std::size_t width) {
    for (std::size_t row = run.row; row < run.row + run.rows; ++row, sums += width) {
      for (std::size_t column = 0; column < run.columns; column += V::lanes) {
        const std::size_t count = std::min(V::lanes, run.columns - column);
        Float sum = V::load(sums + column);
        if (block.residual != nullptr) {
          sum = sum + V::load_part(block.residual + row * block.residual_stride + run.column + column, count);
        }
        V::store_part(block.output + row * block.output_stride + run.column + column,
                      VectorMath<V>::clamp(sum, V::splat(block.low), V::splat(block.high)), count);
      }
    }
  }
};

}  // namespace inlay::detail
