// CpuRef's layers on stored integers: exact sums in 64 bits, and then the format's rounding.
#pragma once

#include <bit>

#include "inlay/backends/reference/matrix.hpp"
#include "inlay/backends/reference/rounding.hpp"
#include "inlay/backends/reference/rows.hpp"
#include "inlay/backends/reference/spatial.hpp"
#include "inlay/kernels/integer/product/problem.hpp"
#include "inlay/layers/integer_maps.hpp"

namespace inlay {
namespace detail::reference {

/// The stored integer that is `steps` from the output's zero point.
inline std::int64_t stored_as(const IntegerOutput& output, std::int64_t steps) {
  return std::clamp<std::int64_t>(steps + output.quantization.zero_point, output.lowest(), output.highest());
}

/// For a sum of products of two tensors with these scales. It `fits` 32 bits unless one of them is int16.
inline std::int64_t stored_sum(const IntegerOutput& output, std::int64_t sum, float left, float right, bool fits) {
  if (output.rounding == Rounding::NearestEven) {
    const float factor = left * right / output.quantization.scale;
    return stored_as(output, round_real(static_cast<float>(sum) * factor, output.rounding));
  }
  const Multiplier factor(double{left} * right / output.quantization.scale);
  return stored_as(output,
                   fits ? factor.times(static_cast<std::int32_t>(sum), output.rounding) : factor.times_wide(sum));
}

inline void integer_matmul(const Call<IntegerMatMul>& c) {
  const Factor a(c.input(0), true);
  const Factor b(c.input(1), c.layer.transpose_b);
  const Shape batch = *broadcast(a.batch(), b.batch());
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    const Dims place = coordinates_of(i / b.lines() / a.lines(), batch);
    const std::size_t row = a.first(place, i / b.lines() % a.lines());
    const std::size_t column = b.first(place, i % b.lines());
    std::int64_t sum = 0;
    for (std::size_t k = 0; k < a.depth(); ++k) {
      sum += (a.get<std::int64_t>(row, k) - c.layer.a.zero_point) *
             (b.get<std::int64_t>(column, k) - c.layer.b.zero_point);
    }
    c.y.set(i, stored_sum(c.layer.output, static_cast<std::int32_t>(sum), c.layer.a.scale, c.layer.b.scale, true));
  }
}

/// IntegerConv, and IntegerDense as one with no spatial axes.
template <class L>
struct IntegerSums {
  struct Params {
    typename Call<L>::Params call;
    Taps taps;
    std::size_t groups;
  };

  /// It packs nothing, but refuses what the other backends refuse.
  static Status pack(const L& layer, Packing& packing) {
    return packing.known(1) ? IntegerProblem::of(layer.product, 1, packing).check_constants(packing)
                            : unsupported("its weights must be constants");
  }

  static Status configure(const L& layer, Setup& setup, Params& p) {
    p.call = Call<L>::describe(layer, setup);
    if constexpr (std::same_as<L, IntegerConv>) {
      p.taps = Taps::of(setup, [&](std::size_t i, std::int64_t input) {
        return slide_window(layer.window, i, input, setup.shape(1)[i + 1]);
      });
      p.groups = static_cast<std::size_t>(layer.groups);
    } else {
      const std::size_t outputs = setup.shape(1).count(0, 1);
      p.taps = {.pixels = setup.output().count() / outputs, .inputs = setup.shape(1).count(1), .outputs = outputs};
      p.groups = 1;
    }
    setup.request_scratch((p.taps.outputs + p.taps.inputs) * sizeof(std::int64_t));
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const Call<L> c(p.call, io);
    const Taps& taps = p.taps;
    const std::size_t depth = taps.inputs / p.groups;
    auto* sums = io.scratch<std::int64_t>();
    std::int64_t* channels = sums + taps.outputs;
    for (std::size_t pixel = 0; pixel < taps.pixels; ++pixel) {
      std::fill_n(sums, taps.outputs, 0);
      for (std::size_t tap = 0; tap < taps.count; ++tap) {
        const std::int64_t source = taps.source(pixel, tap);
        if (source == Taps::nowhere) {
          continue;
        }
        for (std::size_t i = 0; i < taps.inputs; ++i) {
          channels[i] = c.input(0).template get<std::int64_t>(static_cast<std::size_t>(source) * taps.inputs + i) -
                        c.layer.product.input.zero_point;
        }
        for (std::size_t o = 0; o < taps.outputs; ++o) {
          const std::size_t group = o / (taps.outputs / p.groups);
          sums[o] += weighted(c, channels + group * depth, (o * taps.count + tap) * depth, depth);
        }
      }
      for (std::size_t o = 0; o < taps.outputs; ++o) {
        c.y.set(pixel * taps.outputs + o, finished(c, o, sums[o]));
      }
    }
  }

 private:
  static std::int64_t weighted(const Call<L>& c, const std::int64_t* x, std::size_t first_weight, std::size_t count) {
    const auto sum_with = [&]<class Stored>(const Stored* weights) {
      const auto size = static_cast<Eigen::Index>(count);
      const Eigen::Map<const Eigen::ArrayX<Stored>> stored(weights + first_weight, size);
      const Eigen::Map<const Eigen::ArrayX<std::int64_t>> steps(x, size);
      return ((stored.template cast<std::int64_t>() - c.layer.product.weight_zero_point) * steps).sum();
    };
    const Source weights = c.input(1);
    return weights.info.type == DType::Int8 ? sum_with(static_cast<const std::int8_t*>(weights.data))
                                            : sum_with(static_cast<const std::uint8_t*>(weights.data));
  }

  static std::int64_t finished(const Call<L>& c, std::size_t channel, std::int64_t products) {
    const IntegerOutput& output = c.layer.product.output;
    const Source bias = c.input(2);
    const auto wide =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(products) + (bias ? bias.get<std::uint64_t>(channel) : 0));
    const bool wraps = c.input(0).info.type != DType::Int16;
    const std::int64_t sum = wraps ? static_cast<std::int32_t>(wide) : wide;
    if (output.type == DType::Int32) {
      return sum;
    }
    const auto weight_scale = static_cast<float>(c.input(3).get(channel % c.shape(3).count()));
    return stored_sum(output, sum, c.layer.product.input.scale, weight_scale, wraps);
  }
};

/// a and b are less their zero points, and so is the result.
inline std::int64_t integer_arithmetic(const IntegerBinary& layer, std::int32_t a, std::int32_t b) {
  const Rounding rounding = layer.output.rounding;
  const float output_scale = layer.output.quantization.scale;
  const int sign = layer.op == BinaryOp::Sub ? -1 : 1;
  if (rounding == Rounding::NearestEven) {
    const float left = rounded_product(static_cast<float>(a), layer.a.scale);
    const float right = rounded_product(static_cast<float>(sign * b), layer.b.scale);
    return round_real((layer.op == BinaryOp::Mul ? left * right : left + right) / output_scale, rounding);
  }
  if (layer.op == BinaryOp::Mul) {
    const auto product = static_cast<std::int32_t>(std::int64_t{a} * b);
    return Multiplier(double{layer.a.scale} * layer.b.scale / output_scale).times(product, rounding);
  }
  // TFLite adds in a common unit, with spare bits below it.
  const double unit = 2.0 * std::max(layer.a.scale, layer.b.scale);
  const std::int64_t fine = two_to_the(layer.output.type == DType::Int16 ? 15 : 20);
  const auto term = [&](std::int32_t x, float scale) {
    return Multiplier(scale / unit).times(static_cast<std::int32_t>(x * fine), rounding);
  };
  const auto sum = static_cast<std::int32_t>(term(a, layer.a.scale) + sign * term(b, layer.b.scale));
  return Multiplier(unit / static_cast<double>(fine) / output_scale).times(sum, rounding);
}

inline void integer_binary(const Call<IntegerBinary>& c) {
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    const Dims at = c.y.coordinates(i);
    const auto a = static_cast<std::int32_t>(c.input(0).get<std::int64_t>(at) - c.layer.a.zero_point);
    const auto b = static_cast<std::int32_t>(c.input(1).get<std::int64_t>(at) - c.layer.b.zero_point);
    c.y.set(i, stored_as(c.layer.output, integer_arithmetic(c.layer, a, b)));
  }
}

/// From the input's steps to the output's, by real arithmetic.
inline std::int64_t real_mean(const IntegerEnds& ends, std::int64_t sum, double divisor) {
  return round_real(static_cast<double>(sum) * ends.input.scale / (divisor * ends.output.quantization.scale),
                    ends.output.rounding);
}

struct IntegerPooling {
  struct Params {
    Call<IntegerPool>::Params call;
    PoolWindows windows;
  };

  static Status configure(const IntegerPool& layer, Setup& setup, Params& p) {
    p = {Call<IntegerPool>::describe(layer, setup), PoolWindows::of(layer.pool, setup)};
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const Call<IntegerPool> c(p.call, io);
    const IntegerEnds& ends = c.layer.ends;
    const PoolOp op = c.layer.pool.op;
    for (std::size_t output = 0; output < p.windows.outputs(); ++output) {
      std::int64_t largest = ends.output.lowest() - ends.input.zero_point;
      std::int64_t sum = 0;
      std::size_t count = 0;
      const double cells = p.windows.for_each_under(output, [&](std::size_t i) {
        const std::int64_t steps = c.input(0).get<std::int64_t>(i) - ends.input.zero_point;
        largest = std::max(largest, steps);
        sum += steps;
        ++count;
      });
      const double divisor = op == PoolOp::Average ? cells : 1;
      c.y.set(output, stored_as(ends.output,
                                op == PoolOp::Max ? largest : mean(ends, c.input(0).info.type, sum, count, divisor)));
    }
  }

 private:
  static std::int64_t mean(const IntegerEnds& ends, DType type, std::int64_t sum, std::size_t count, double divisor) {
    // TFLite averages the stored integers, so its ties round away from a stored 0.
    if (is_fixed_point(ends) && stored_alike(ends, type) && divisor <= max_extent) {
      const auto cells = static_cast<std::int64_t>(divisor);
      return divide_ties_away(sum + cells * ends.input.zero_point, cells) - ends.input.zero_point;
    }
    // Small windows of bytes are defined in float.
    if (type != DType::Int16 && divisor <= 256 && count <= 256) {
      const float ratio = std::min(ends.input.scale / ends.output.quantization.scale, 0x1p20F);
      return round_real(static_cast<float>(sum) * ratio / static_cast<float>(divisor), ends.output.rounding);
    }
    return real_mean(ends, sum, divisor);
  }
};

inline void integer_reduce(const Call<IntegerReduce>& c) {
  const IntegerEnds& ends = c.layer.ends;
  const Rows rows = reduced_rows(c, c.layer.reduce);
  const std::uint64_t divisor = c.layer.reduce.op == ReduceOp::Mean ? std::max<std::size_t>(rows.length(), 1) : 1;
  // TFLite divides the mantissa, and first raises it by as much as the division takes away.
  Multiplier factor(double{ends.input.scale} / ends.output.quantization.scale);
  const int raised_by = std::min({static_cast<int>(std::bit_width(divisor)) - 1, 32, 31 + factor.exponent});
  factor.mantissa = factor.mantissa * two_to_the(raised_by) / static_cast<std::int64_t>(divisor);
  factor.exponent -= raised_by;
  for (std::size_t row = 0; row < rows.count(); ++row) {
    std::int64_t sum = 0;
    rows.for_each_in(
        row, [&](std::size_t, std::size_t i) { sum += c.input(0).get<std::int64_t>(i) - ends.input.zero_point; });
    const bool fits = std::abs(sum) <= INT32_MAX / two_to_the(std::max(factor.exponent, 0));
    c.y.set(row, stored_as(ends.output, is_fixed_point(ends) && fits
                                            ? factor.times(static_cast<std::int32_t>(sum), ends.output.rounding)
                                            : real_mean(ends, sum, static_cast<double>(divisor))));
  }
}

}  // namespace detail::reference

template <>
struct Kernel<IntegerConv, CpuRef> : detail::reference::IntegerSums<IntegerConv> {};

template <>
struct Kernel<IntegerDense, CpuRef> : detail::reference::IntegerSums<IntegerDense> {};

template <>
struct Kernel<IntegerBinary, CpuRef> : detail::reference::Definition<IntegerBinary, detail::reference::integer_binary> {
};

template <>
struct Kernel<IntegerMatMul, CpuRef> : detail::reference::Definition<IntegerMatMul, detail::reference::integer_matmul> {
};

template <>
struct Kernel<IntegerPool, CpuRef> : detail::reference::IntegerPooling {};

template <>
struct Kernel<IntegerReduce, CpuRef> : detail::reference::Definition<IntegerReduce, detail::reference::integer_reduce> {
};

}  // namespace inlay
