// IntegerSoftmax, bit for bit as TFLite's reference computes it: one way for bytes, and another for int16.
#pragma once

#include <bit>
#include <cmath>

#include "inlay/kernels/common/walk.hpp"
#include "inlay/layers/integer_maps.hpp"
#include "inlay/micro/fixed_point.hpp"

namespace inlay {
namespace detail {

struct IntegerSoftmaxKernel {
  struct Params {
    DType type;
    IntegerOutput output;
    std::size_t rows;
    std::size_t width;
    /// For int16: from a difference of inputs to the steps of the table of exponentials.
    FixedFactor factor;
  };

  /// The table holds, for bytes, e^-d in Q0 for each difference d; for int16, two curves to interpolate.
  [[gnu::cold]] static Status configure(const IntegerSoftmax& layer, Setup& setup, Params& p) {
    const Fibres fibres = Fibres::along(setup.shape(0), -1);
    const double step = double{layer.beta} * layer.ends.input.scale;
    p = {setup.type(0), layer.ends.output, fibres.outer, fibres.extent,
         FixedFactor::of(layer.beta * layer.ends.input.scale / (10.0 / 65535))};
    INLAY_TRY_ASSIGN(std::int32_t* table, setup.allocate_table<std::int32_t>(p.type == DType::Int16 ? 2 * knots : 256));
    if (p.type == DType::Int16) {
      tabulate(table, -span(10), 0, [](double x) { return std::exp(x); });
      tabulate(table + knots, 0, span(1), [](double x) { return 1 / (1 + x); });
    } else {
      // Differences are in Q5, and one that does not fit counts as minus infinity.
      const FixedFactor to_q5 = FixedFactor::of(step * (1 << 26));
      for (std::int32_t d = 0; d < 256; ++d) {
        table[d] = d <= (31 << 26) >> to_q5.shift ? Fixed::exp_of_negative(to_q5.times(-d), 5) : 0;
      }
    }
    setup.request_scratch(0, p.width * sizeof(std::int64_t));
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    parallel_pieces(io, p.rows, 8 * p.width, [&](std::size_t row, std::size_t rows, std::size_t worker) {
      auto* values = io.worker_scratch<std::int64_t>(worker);
      for (; rows > 0; --rows, ++row) {
        for (std::size_t i = 0; i < p.width; ++i) {
          values[i] = load_integer(p.type, io.input(0), row * p.width + i);
        }
        normalize(p, io.table<std::int32_t>(), values);
        for (std::size_t i = 0; i < p.width; ++i) {
          store_integer(p.output.type, io.output(), row * p.width + i, static_cast<std::int32_t>(values[i]));
        }
      }
    });
  }

 private:
  using Fixed = FixedFunctions<std::int32_t>;
  using Short = FixedPoint<std::int16_t>;
  static constexpr std::size_t knots = 513;

  /// What is left of a range once its step is rounded to float, as TFLite's is.
  static double span(double range) { return 65535.0 * static_cast<float>(range / 65535); }

  /// A function into [0, 1], in Q0 of 16 bits. Each knot is moved to halve the error in the middle of its segment.
  [[gnu::cold]] static void tabulate(std::int32_t* table, double low, double high, double (*function)(double)) {
    const double step = (high - low) / (knots - 1);
    const auto at = [&](std::size_t i, double part) {
      return function(low + (static_cast<double>(i) + part) * step) * (65536 / span(2));
    };
    for (std::size_t i = 0; i < knots; ++i) {
      const double knot = std::round(at(i, 0));
      const double error = i + 1 < knots ? std::round((at(i, 1) + knot) / 2) - std::round(at(i, 0.5)) : 0;
      table[i] = convert_element<std::int16_t>(knot - std::round(error / 2));
    }
  }

  static std::int32_t interpolate(const std::int32_t* table, std::int64_t x) {
    const std::int32_t place = Short::saturate(Fixed::saturate(x)) + 32768;
    const std::int32_t* knot = table + (place >> 7);
    return knot[0] + (((knot[1] - knot[0]) * (place & 127) + 64) >> 7);
  }

  static void normalize(const Params& p, const std::int32_t* table, std::int64_t* values) {
    const bool wide = p.type == DType::Int16;
    const std::int64_t largest = *std::max_element(values, values + p.width);
    std::int64_t sum = 0;
    for (std::size_t i = 0; i < p.width; ++i) {
      const auto difference = static_cast<std::int32_t>(largest - values[i]);
      values[i] = wide ? interpolate(table, std::int64_t{p.factor.times(-difference)} + 32767) : table[difference];
      sum += wide ? values[i] : (values[i] + 2048) >> 12;
    }
    // sum = 2^(size - 1) * (1 + fraction), with the fraction in Q0.
    const int size = 64 - std::countl_zero(static_cast<std::uint64_t>(sum));
    const auto fraction = static_cast<std::int32_t>(static_cast<std::uint64_t>(sum) << (65 - size) >> 33);
    const std::int32_t reciprocal =
        wide ? interpolate(table + knots, ((std::int64_t{fraction} + (1 << 14)) >> 15) - 32768)
             : Fixed::reciprocal_of_one_plus(fraction);
    const int shift = wide ? size - 1 : size + 11 - 8 * static_cast<int>(size_of(p.output.type));
    const std::int64_t low = p.output.lowest();
    const std::int64_t high = p.output.highest();
    for (std::size_t i = 0; i < p.width; ++i) {
      const std::int64_t share = wide ? values[i] * reciprocal : Fixed::multiply(Fixed::wrap(values[i]), reciprocal);
      values[i] = std::clamp(((share + (std::int64_t{1} << (shift - 1))) >> shift) + p.output.quantization.zero_point,
                             low, high);
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerSoftmax, Backend> : detail::IntegerSoftmaxKernel {};

}  // namespace inlay
