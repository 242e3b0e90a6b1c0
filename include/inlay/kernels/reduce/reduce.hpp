// Reduce: a plain version for every type and operation, and vector ones for the sum, mean, minimum and maximum of
// floats.
#pragma once

#include <cmath>
#include <limits>

#include "inlay/kernels/common/combine.hpp"
#include "inlay/kernels/common/walk.hpp"
#include "inlay/kernels/dispatch.hpp"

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

  /// `floats` is the type that has the vector versions.
  [[gnu::cold]] Status configure(const Reduce& layer, Setup& setup, DType floats) {
    INLAY_TRY_ASSIGN(const Dims axes, reduced_axes(setup, layer.empty_means_all));
    const Shape& x = setup.shape(0);
    *this = {layer.op, setup.type(0)};
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      (has_axis(axes, axis) ? runs : kept).push(x[axis], places(x.product(axis + 1)));
    }
    count = runs.count();
    run = runs.pop();
    vectorised = type == floats && count > 1 && op != ReduceOp::Product && op != ReduceOp::LogSumExp;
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

/// Float16 is widened as it is read, so that every sum is in float32.
template <class Micro>
class VectorReduction {
 public:
  using Scalar = typename Micro::Scalar;

  VectorReduction(const Micro& micro, const Reduction& r)
      : micro_(micro),
        r_(r),
        adds_(r.op != ReduceOp::Min && r.op != ReduceOp::Max),
        sign_(r.op == ReduceOp::Min ? -1 : 1),
        divisor_(r.op == ReduceOp::Mean ? static_cast<float>(r.count) : sign_) {}

  void run(const Operands& io) const {
    const std::size_t strips = divide_up(r_.width, reduction_strip);
    const std::size_t strip_bytes = r_.count * std::min(r_.width, reduction_strip) * sizeof(Scalar);
    parallel_pieces(io, r_.kept.count() * strips, strip_bytes, [&](std::size_t task, std::size_t tasks, std::size_t) {
      std::size_t column = task % strips * reduction_strip;
      Scalar* y = io.output<Scalar>() + task / strips * r_.width;
      for (Cursor at(r_.kept, task / strips, tasks); tasks > 0; --tasks) {
        const Scalar* x = io.input<Scalar>(0) + at[0];
        if (r_.width == 1) {
          *y = Scalar(along_rows(x));
        } else {
          down_columns(x + column, y + column, std::min(reduction_strip, r_.width - column));
        }
        if (column += reduction_strip; column >= r_.width) {
          column = 0;
          y += r_.width;
          at.advance();
        }
      }
    });
  }

 private:
  [[nodiscard]] float identity() const { return adds_ ? 0 : -std::numeric_limits<float>::infinity(); }

  double merged_row(double total, const auto& floats, const float* x, std::size_t count) const {
    const float part = (adds_ ? floats.sum_row : floats.max_row)(x, count, sign_);
    return combine<double>(adds_ ? ReduceOp::Sum : ReduceOp::Max, total, part);
  }

  float along_rows(const Half* x) const {
    double total = identity();
    std::array<float, reduction_strip> wide;
    for (Cursor at(r_.runs); at; at.advance()) {
      for (std::size_t done = 0; done < r_.run.extent; done += wide.size()) {
        const std::size_t count = std::min(wide.size(), r_.run.extent - done);
        micro_.widen(x + at[0] + done, wide.data(), count);
        total = merged_row(total, micro_.wide, wide.data(), count);
      }
    }
    return static_cast<float>(total) / divisor_;
  }

  float along_rows(const float* x) const {
    double total = identity();
    for (Cursor at(r_.runs); at; at.advance()) {
      total = merged_row(total, micro_, x + at[0], r_.run.extent);
    }
    return static_cast<float>(total) / divisor_;
  }

  void down_columns(const float* x, float* y, std::size_t width) const {
    std::fill_n(y, width, identity());
    for (Cursor at(r_.runs); at; at.advance()) {
      (adds_ ? micro_.sum_columns : micro_.max_columns)(x + at[0], r_.run.steps[0], r_.run.extent, sign_, y, width);
    }
    micro_.divide_row(y, width, divisor_);
  }

  void down_columns(const Half* x, Half* y, std::size_t width) const {
    std::array<float, reduction_strip> totals;
    std::array<float, reduction_strip> wide;
    const std::size_t most_rows = wide.size() / width;
    std::fill_n(totals.data(), width, identity());
    for (Cursor at(r_.runs); at; at.advance()) {
      for (std::size_t done = 0; done < r_.run.extent; done += most_rows) {
        const std::size_t rows = std::min(most_rows, r_.run.extent - done);
        for (std::size_t row = 0; row < rows; ++row) {
          micro_.widen(x + at[0] + static_cast<std::ptrdiff_t>(done + row) * r_.run.steps[0], &wide[row * width],
                       width);
        }
        (adds_ ? micro_.wide.sum_columns : micro_.wide.max_columns)(wide.data(), static_cast<std::ptrdiff_t>(width),
                                                                    rows, sign_, totals.data(), width);
      }
    }
    micro_.wide.divide_row(totals.data(), width, divisor_);
    micro_.narrow(totals.data(), y, width);
  }

  const Micro& micro_;
  const Reduction& r_;
  bool adds_;
  /// A minimum is the negated maximum of the negated elements.
  float sign_;
  float divisor_;
};

}  // namespace detail

template <class Backend>
struct Kernel<Reduce, Backend> {
  using Params = detail::Reduction;

  [[gnu::cold]] static Status configure(const Reduce& layer, Setup& setup, Params& r) {
    return r.configure(layer, setup, dtype_of<detail::ScalarOf<Backend>>);
  }

  static void run(const Params& r, const Operands& io) {
    if (!r.vectorised) {
      return r.run_plain(io);
    }
    detail::VectorReduction(detail::micro_kernels<Backend>(io), r).run(io);
  }
};

}  // namespace inlay
