// CpuRef's layers whose results each depend on a whole row: reductions, normalisations and the Fourier transform.
#pragma once

#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

#include "inlay/backends/reference/elements.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/numerical.hpp"
#include "inlay/layers/reduce.hpp"

namespace inlay {
namespace detail::reference {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// A tensor as rows. A row runs along some axes, and there is one for each place on the others.
class Rows {
 public:
  Rows(const Shape& shape, const Dims& axes) : shape_(shape), across_(shape), along_(shape) {
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      (has_axis(axes, axis) ? across_ : along_)[axis] = 1;
    }
  }
  Rows(const Shape& shape, std::int64_t axis)
      : Rows(shape, Dims{static_cast<std::int64_t>(wrap_axis(axis, shape.rank()))}) {}

  [[nodiscard]] std::size_t count() const { return across_.count(); }
  [[nodiscard]] std::size_t length() const { return along_.count(); }

  /// Calls visit(k, index) for each element k of a row, with its index in the tensor.
  template <class Visitor>
  void for_each_in(std::size_t row, Visitor visit) const {
    const std::size_t first = index_of(coordinates_of(row, across_), shape_);
    for (std::size_t k = 0, end = length(); k < end; ++k) {
      visit(k, first + index_of(coordinates_of(k, along_), shape_));
    }
  }

 private:
  Shape shape_;
  Shape across_;
  Shape along_;
};

/// The largest of `sign` times the elements of a row. A NaN wins.
inline double largest_in(const Rows& rows, std::size_t row, const Source& x, double sign = 1) {
  double largest = -infinity;
  rows.for_each_in(row, [&](std::size_t, std::size_t i) {
    const double value = sign * x.get(i);
    largest = value > largest || std::isnan(value) ? value : largest;
  });
  return largest;
}

inline void softmax(const Call<Softmax>& c) {
  const Source x = c.input(0);
  const Rows rows(x.info.shape, c.layer.axis);
  for (std::size_t row = 0; row < rows.count(); ++row) {
    const double largest = largest_in(rows, row, x, c.layer.scale);
    const auto shifted = [&](std::size_t i) { return c.layer.scale * x.get(i) - largest; };
    double sum = 0;
    rows.for_each_in(row, [&](std::size_t, std::size_t i) { sum += std::exp(shifted(i)); });
    rows.for_each_in(row, [&](std::size_t, std::size_t i) {
      c.y.set(i, c.layer.log ? shifted(i) - std::log(sum) : std::exp(shifted(i)) / sum);
    });
  }
}

inline void layer_norm(const Call<LayerNorm>& c) {
  const Source x = c.input(0);
  const std::size_t rank = x.info.shape.rank();
  const Rows rows(x.info.shape, axis_range(wrap_axis(c.layer.axis, rank), rank));
  for (std::size_t row = 0; row < rows.count(); ++row) {
    const auto mean_of = [&](auto function) {
      double sum = 0;
      rows.for_each_in(row, [&](std::size_t, std::size_t i) { sum += function(x.get(i)); });
      return sum / static_cast<double>(rows.length());
    };
    const double mean = c.layer.subtract_mean ? mean_of([](double value) { return value; }) : 0;
    const double variance = mean_of([&](double value) { return (value - mean) * (value - mean); });
    rows.for_each_in(row, [&](std::size_t k, std::size_t i) {
      const double normal = (x.get(i) - mean) / std::sqrt(variance + c.layer.epsilon);
      c.y.set(i, normal * c.input(1).get_or(k, 1) + c.input(2).get_or(k, 0));
    });
  }
}

inline void lrn(const Call<Lrn>& c) {
  const Source x = c.input(0);
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    Dims at = c.y.coordinates(i);
    const std::int64_t last = std::min(at.back() + c.layer.after, x.info.shape.back() - 1);
    double squares = 0;
    for (at.back() = std::max<std::int64_t>(at.back() - c.layer.before, 0); at.back() <= last; ++at.back()) {
      squares += x.get(at) * x.get(at);
    }
    c.y.set(i, x.get(i) / std::pow(c.layer.bias + c.layer.alpha * squares, c.layer.beta));
  }
}

inline double reduce_reals(ReduceOp op, const Rows& rows, std::size_t row, const Source& x) {
  if (op == ReduceOp::Min || op == ReduceOp::Max) {
    return op == ReduceOp::Max ? largest_in(rows, row, x) : -largest_in(rows, row, x, -1);
  }
  const double shift = op == ReduceOp::LogSumExp ? largest_in(rows, row, x) : 0;
  double total = op == ReduceOp::Product ? 1 : 0;
  rows.for_each_in(row, [&](std::size_t, std::size_t i) {
    const double term = op == ReduceOp::LogSumExp ? std::exp(x.get(i) - shift) : x.get(i);
    total = op == ReduceOp::Product ? total * term : total + term;
  });
  if (op == ReduceOp::LogSumExp) {
    return std::isfinite(shift) ? shift + std::log(total) : shift;
  }
  return op == ReduceOp::Mean ? total / static_cast<double>(rows.length()) : total;
}

/// For a row that is not empty. Sums and products wrap.
template <class Wide>
Wide reduce_integers(ReduceOp op, const Rows& rows, std::size_t row, const Source& x) {
  Wide total = 0;
  rows.for_each_in(row, [&](std::size_t k, std::size_t i) {
    const Wide value = x.get<Wide>(i);
    const auto bits = static_cast<std::uint64_t>(total);
    if (k == 0 || op == ReduceOp::Min || op == ReduceOp::Max) {
      total = k == 0 || (value < total) == (op == ReduceOp::Min) ? value : total;
    } else {
      total =
          static_cast<Wide>(op == ReduceOp::Product ? bits * x.get<std::uint64_t>(i) : bits + x.get<std::uint64_t>(i));
    }
  });
  return op == ReduceOp::Mean ? total / static_cast<Wide>(rows.length()) : total;
}

template <class L>
Rows reduced_rows(const Call<L>& c, const Reduce& layer) {
  return {c.shape(0), *c.read([&](const Inputs& in) { return reduced_axes(in, layer.empty_means_all); })};
}

inline void reduce(const Call<Reduce>& c) {
  const Source x = c.input(0);
  const ReduceOp op = c.layer.op;
  const Rows rows = reduced_rows(c, c.layer);
  for (std::size_t row = 0; row < rows.count(); ++row) {
    if (is_float(x.info.type) || op == ReduceOp::LogSumExp || rows.length() == 0) {
      const bool any_of_none = x.info.type == DType::Bool && op == ReduceOp::Max;
      c.y.set(row, any_of_none ? 0 : reduce_reals(op, rows, row, x));
    } else if (x.info.type == DType::UInt64) {
      c.y.set(row, reduce_integers<std::uint64_t>(op, rows, row, x));
    } else {
      c.y.set(row, reduce_integers<std::int64_t>(op, rows, row, x));
    }
  }
}

/// A NaN is above every number.
inline void arg_reduce(const Call<ArgReduce>& c) {
  const Source x = c.input(0);
  const Rows rows(x.info.shape, c.layer.axis);
  visit_wide(x.info.type, [&]<class Wide>(Wide) {
    const auto is_nan = [](Wide value) { return std::isnan(static_cast<double>(value)); };
    const auto below = [&](Wide a, Wide b) { return a < b || (is_nan(b) && !is_nan(a)); };
    const auto beats = [&](Wide a, Wide b) { return c.layer.largest ? below(b, a) : below(a, b); };
    for (std::size_t row = 0; row < rows.count(); ++row) {
      Wide best = 0;
      rows.for_each_in(row, [&](std::size_t k, std::size_t i) {
        if (const Wide value = x.get<Wide>(i); k == 0 || (c.layer.last ? !beats(best, value) : beats(value, best))) {
          best = value;
          c.y.set(row, static_cast<std::int64_t>(k));
        }
      });
    }
  });
}

/// The sum that defines it, in quadratic time. The table holds the roots of unity.
struct FourierSum {
  using Complex = std::complex<double>;

  struct Params {
    TensorInfo info;
    std::size_t length;
  };

  static Status configure(const Fourier& layer, Setup& setup, Params& p) {
    p = {setup.input(0), static_cast<std::size_t>(setup.shape(0)[setup.shape(0).rank() - 2])};
    INLAY_TRY_ASSIGN(Complex * roots, setup.allocate_table<Complex>(p.length));
    for (std::size_t k = 0; k < p.length; ++k) {
      const double turns = static_cast<double>(k) / static_cast<double>(p.length);
      roots[k] = std::polar(1.0, (layer.inverse ? 2 : -2) * std::numbers::pi * turns);
    }
    setup.request_scratch(p.length * sizeof(Complex));
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const Source x{p.info, io.input(0)};
    const Sink y{p.info, io.output()};
    auto* signal = io.scratch<Complex>();
    for (std::size_t first = 0; first < y.count(); first += 2 * p.length) {
      for (std::size_t n = 0; n < p.length; ++n) {
        signal[n] = {x.get(first + 2 * n), x.get(first + 2 * n + 1)};
      }
      for (std::size_t k = 0; k < p.length; ++k) {
        Complex sum = 0;
        // `root` is n * k, modulo the length.
        for (std::size_t n = 0, root = 0; n < p.length; ++n, root += root + k < p.length ? k : k - p.length) {
          sum += signal[n] * io.table<Complex>()[root];
        }
        y.set(first + 2 * k, sum.real());
        y.set(first + 2 * k + 1, sum.imag());
      }
    }
  }
};

}  // namespace detail::reference

template <>
struct Kernel<Softmax, CpuRef> : detail::reference::Definition<Softmax, detail::reference::softmax> {};

template <>
struct Kernel<LayerNorm, CpuRef> : detail::reference::Definition<LayerNorm, detail::reference::layer_norm> {};

template <>
struct Kernel<Lrn, CpuRef> : detail::reference::Definition<Lrn, detail::reference::lrn> {};

template <>
struct Kernel<Reduce, CpuRef> : detail::reference::Definition<Reduce, detail::reference::reduce> {};

template <>
struct Kernel<ArgReduce, CpuRef> : detail::reference::Definition<ArgReduce, detail::reference::arg_reduce> {};

template <>
struct Kernel<Fourier, CpuRef> : detail::reference::FourierSum {};

}  // namespace inlay
