// Reduce: a plain version for every type and operation, and vector ones for the float32 sum, mean, minimum and maximum.
#pragma once

#include <cmath>
#include <limits>

#include "inlay/kernels/common/combine.hpp"
#include "inlay/kernels/common/walk.hpp"
#include "inlay/micro/rows/arithmetic.hpp"

namespace inlay {
namespace detail {

/// Steps are in elements of the input.
struct Reduction {
  ReduceOp op = ReduceOp::Sum;
  DType type = DType::Float32;
  /// Over the outputs; a vector version takes the innermost axis out as `width`, if it is the input's innermost too.
  Walk kept{};
  std::size_t width = 1;
  /// Over the elements of one output: a run of them at each position.
  Walk runs{};
  WalkAxis run{};
  std::size_t count = 0;
  bool vectorised = false;

  [[gnu::cold]] Status configure(const Reduce& layer, Setup& setup) {
    INLAY_TRY_ASSIGN(const Dims axes, reduced_axes(setup, layer.empty_means_all));
    const Shape& x = setup.shape(0);
    *this = {layer.op, setup.type(0)};
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      (has_axis(axes, axis) ? runs : kept).push(x[axis], places(x.product(axis + 1)));
    }
    count = runs.count();
    run = runs.pop();
    vectorised = type == DType::Float32 && count > 1 && op != ReduceOp::Product && op != ReduceOp::LogSumExp;
    if (vectorised) {
      width = run.steps[0] == 1 ? 1 : kept.pop().extent;
      setup.name_kernel(width == 1 ? "rows" : "columns");
    }
    return {};
  }

  [[gnu::noinline]] void run_plain(const Operands& io) const {
    parallel_pieces(io, kept.count(), count * 16, [&](std::size_t output, std::size_t outputs, std::size_t) {
      for (Cursor at(kept, output, outputs); at; at.advance(), ++output) {
        if (count == 0) {
          store_element(type, io.output(), output, of_nothing());
        } else if (op == ReduceOp::LogSumExp) {
          store_element(type, io.output(), output, log_sum_exp(io.input(0), at[0]));
        } else {
          visit_wide(type, [&]<class Wide>(Wide) {
            const Wide total = fold<Wide>(op, io.input(0), at[0]);
            store_element(type, io.output(), output, op == ReduceOp::Mean ? total / static_cast<Wide>(count) : total);
          });
        }
      }
    });
  }

  /// With LogSumExp, adds up exp(element - shift).
  template <class Wide>
  [[gnu::noinline]] Wide fold(ReduceOp how, const void* x, std::ptrdiff_t origin, double shift = 0) const {
    std::array<Wide, wide_chunk> chunk;
    Wide total = how == ReduceOp::Product ? 1 : 0;
    if (how == ReduceOp::Min || how == ReduceOp::Max) {
      load_elements(type, x, origin, 1, 1, &total);
    }
    for (Cursor at(runs); at; at.advance()) {
      for (std::size_t done = 0; done < run.extent; done += wide_chunk) {
        const std::size_t size = std::min(wide_chunk, run.extent - done);
        const std::ptrdiff_t first = origin + at[0] + static_cast<std::ptrdiff_t>(done) * run.steps[0];
        load_elements(type, x, first, run.steps[0], size, chunk.data());
        for (std::size_t i = 0; i < size; ++i) {
          if constexpr (std::floating_point<Wide>) {
            chunk[i] = how == ReduceOp::LogSumExp ? std::exp(chunk[i] - shift) : chunk[i];
          }
          total = combine(how, total, chunk[i]);
        }
      }
    }
    return total;
  }

 private:
  [[nodiscard]] double of_nothing() const {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    constexpr std::array results{0.0, std::numeric_limits<double>::quiet_NaN(), 1.0, infinity, -infinity, -infinity};
    return type == DType::Bool && op == ReduceOp::Max ? 0 : results[static_cast<std::size_t>(op)];
  }

  [[nodiscard]] double log_sum_exp(const void* x, std::ptrdiff_t origin) const {
    const auto largest = fold<double>(ReduceOp::Max, x, origin);
    return std::isfinite(largest) ? largest + std::log(fold<double>(op, x, origin, largest)) : largest;
  }
};

/// Adds, or takes the maximum. A minimum is the negated maximum of the negated elements.
template <class V, bool Adds>
class VectorReduction {
 public:
  static void run(const Reduction& r, const Operands& io) {
    const float sign = r.op == ReduceOp::Min ? -1 : 1;
    const float divisor = r.op == ReduceOp::Mean ? static_cast<float>(r.count) : sign;
    const std::size_t strips = divide_up(r.width, strip);
    const std::size_t strip_bytes = r.count * std::min(r.width, strip) * sizeof(float);
    parallel_pieces(io, r.kept.count() * strips, strip_bytes, [&](std::size_t task, std::size_t tasks, std::size_t) {
      std::size_t column = task % strips * strip;
      float* y = io.output<float>() + task / strips * r.width;
      for (Cursor at(r.kept, task / strips, tasks); tasks > 0; --tasks) {
        const float* x = io.input<float>(0) + at[0];
        if (r.width == 1) {
          *y = along_rows(r, x, V::splat(sign)) / divisor;
        } else {
          down_columns(r, x + column, y + column, std::min(strip, r.width - column), sign, divisor);
        }
        if (column += strip; column >= r.width) {
          column = 0;
          y += r.width;
          at.advance();
        }
      }
    });
  }

 private:
  using Float = typename V::Float;
  /// Columns at a time.
  static constexpr std::size_t strip = 512;
  /// Steps that go into one partial result, which bounds the rounding error of a long sum.
  static constexpr std::size_t batch = 256;
  static constexpr float identity = Adds ? 0 : -std::numeric_limits<float>::infinity();

  /// NaN wins from either side. V::max keeps one in `a`; the comparison fails only for one in `b`.
  INLAY_FORCE_INLINE static Float merge(Float a, Float b) {
    if constexpr (Adds) {
      return a + b;
    } else {
      return V::if_less(V::splat(-1), V::abs(b), V::max(a, b), b);
    }
  }
  INLAY_FORCE_INLINE static Float with_sign(Float x, Float sign) { return Adds ? x : x * sign; }

  static float along_rows(const Reduction& r, const float* x, Float sign) {
    Float total = V::splat(identity);
    for (Cursor at(r.runs); at; at.advance()) {
      const float* next = x + at[0];
      std::size_t left = r.run.extent;
      while (left >= 4 * V::lanes) {
        std::array<Float, 4> parts{V::splat(identity), V::splat(identity), V::splat(identity), V::splat(identity)};
        for (std::size_t i = 0; i < batch && left >= 4 * V::lanes; ++i, left -= 4 * V::lanes) {
          INLAY_UNROLL
          for (Float& part : parts) {
            part = merge(part, with_sign(V::load(std::exchange(next, next + V::lanes)), sign));
          }
        }
        total = merge(total, merge(merge(parts[0], parts[1]), merge(parts[2], parts[3])));
      }
      for (; left >= V::lanes; left -= V::lanes, next += V::lanes) {
        total = merge(total, with_sign(V::load(next), sign));
      }
      if (Adds && left > 0) {
        total = total + V::load_part(next, left);
      }
      for (; !Adds && left > 0; --left) {
        total = merge(total, V::splat(*next++) * sign);
      }
    }
    if constexpr (Adds) {
      return V::sum(total);
    } else {
      std::array<float, V::lanes> lanes;
      V::store(lanes.data(), total);
      for (const float lane : lanes) {
        lanes[0] = combine(ReduceOp::Max, lanes[0], lane);
      }
      return lanes[0];
    }
  }

  static void down_columns(const Reduction& r, const float* x, float* y, std::size_t width, float sign, float divisor) {
    std::array<float, strip> part;
    std::fill_n(y, width, identity);
    const std::ptrdiff_t step = r.run.steps[0];
    const auto merge_four = [signs = V::splat(sign)](Float total, Float a, Float b, Float c, Float d) {
      return merge(total, merge(merge(with_sign(a, signs), with_sign(b, signs)),
                                merge(with_sign(c, signs), with_sign(d, signs))));
    };
    const auto merge_one = [signs = V::splat(sign)](Float total, Float a) { return merge(total, with_sign(a, signs)); };
    for (Cursor at(r.runs); at; at.advance()) {
      for (std::size_t row = 0; row < r.run.extent;) {
        std::fill_n(part.data(), width, identity);
        for (const std::size_t end = std::min(row + batch, r.run.extent); row < end;) {
          const float* a = x + at[0] + static_cast<std::ptrdiff_t>(row) * step;
          if (row + 4 <= end) {
            map_rows<V>(part.data(), width, merge_four, part.data(), a, a + step, a + 2 * step, a + 3 * step);
            row += 4;
          } else {
            map_rows<V>(part.data(), width, merge_one, part.data(), a);
            ++row;
          }
        }
        map_rows<V>(y, width, [](Float a, Float b) { return merge(a, b); }, y, part.data());
      }
    }
    map_rows<V>(y, width, [&](Float total) { return V::div(total, V::splat(divisor)); }, y);
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Reduce, Backend> {
  using Params = detail::Reduction;

  [[gnu::cold]] static Status configure(const Reduce& layer, Setup& setup, Params& r) {
    return r.configure(layer, setup);
  }

  static void run(const Params& r, const Operands& io) {
    using V = typename Backend::Vectors;
    if (!r.vectorised) {
      r.run_plain(io);
    } else if (r.op == ReduceOp::Min || r.op == ReduceOp::Max) {
      detail::VectorReduction<V, false>::run(r, io);
    } else {
      detail::VectorReduction<V, true>::run(r, io);
    }
  }
};

}  // namespace inlay
