// What IntegerConv and IntegerDense share, on every backend: their sizes, their factors, and the plain kernel.
#pragma once

#include "inlay/kernels/common/geometry.hpp"
#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/integer.hpp"
#include "inlay/micro/rows/requantize.hpp"

namespace inlay::detail {

/// A dense layer is a convolution with one tap.
struct IntegerProblem {
  IntegerProduct product;
  DType input_type;
  DType weight_type;
  DType bias_type;
  bool per_channel;
  std::size_t groups;
  /// Of one group.
  std::size_t columns;
  std::size_t channels;
  std::size_t kernel_width;
  std::size_t taps;

  [[gnu::cold]] static IntegerProblem of(const IntegerProduct& product, std::int64_t groups, const Inputs& in) {
    const Shape& w = in.shape(1);
    const auto count = static_cast<std::size_t>(groups);
    return {product,
            in.type(0),
            in.type(1),
            in.has(2) ? in.type(2) : DType::Int32,
            in.input(3).count() != 1,
            count,
            w.count(0, 1) / count,
            w.count(w.rank() - 1),
            w.count(std::max<std::size_t>(w.rank() - 2, 1), w.rank() - 1),
            w.count(1, w.rank() - 1)};
  }

  [[nodiscard]] std::size_t outputs() const { return groups * columns; }

  /// Once the weights are flipped to int8.
  [[nodiscard]] std::int32_t signed_weight_zero_point() const {
    return static_cast<std::int32_t>(product.weight_zero_point - flip_of(weight_type));
  }

  /// Each format forms the factor in its own precision.
  [[nodiscard]] float float_factor(float weight_scale) const {
    return ScalarVectors::opaque(product.input.scale * weight_scale) / product.output.quantization.scale;
  }
  [[nodiscard]] FixedFactor fixed_factor(float weight_scale) const {
    return FixedFactor::of(static_cast<double>(product.input.scale) * weight_scale / product.output.quantization.scale);
  }

  /// As the vector loops take it. Its mantissa is 0 where results are not scaled in fixed point.
  [[nodiscard, gnu::cold, gnu::noinline]] FixedFactor packed_factor(float weight_scale) const {
    if (product.output.rounding == Rounding::NearestEven || product.output.type == DType::Int32) {
      return {};
    }
    const FixedFactor factor = fixed_factor(weight_scale);
    return input_type == DType::Int16
               ? FixedFactor{static_cast<std::int32_t>(short_mantissa(factor) << 16), std::min<int>(factor.shift, 14)}
               : factor;
  }

  [[nodiscard]] bool has_small_factor(float weight_scale) const {
    const FixedFactor factor = packed_factor(weight_scale);
    return factor.mantissa == 0 || factor.shift < 0;
  }

  /// Sets one channel of a block that was zeros.
  [[gnu::cold, gnu::noinline]] void describe_factor(float weight_scale, ChannelBlock& block, std::size_t column) const {
    block.right[column] = 1;
    if (product.output.rounding == Rounding::NearestEven) {
      block.factor[column] = std::bit_cast<std::int32_t>(float_factor(weight_scale));
    } else if (const FixedFactor factor = packed_factor(weight_scale); factor.mantissa != 0) {
      block.factor[column] = factor.mantissa;
      block.left[column] = std::max<int>(factor.shift, 0);
      block.right[column] = std::max<int>(-factor.shift, 0);
    }
  }

  [[gnu::cold]] Status check_constants(const Inputs& in) const {
    if (!in.known(1) || !in.absent_or_known(2) || !in.known(3)) {
      return unsupported("its weights, bias and scales must be constants");
    }
    for (std::size_t i = 0; i < in.input(3).count(); ++i) {
      if (const float scale = in.data<float>(3)[i]; !(scale >= 0) || !std::isfinite(float_factor(scale))) {
        return malformed("weight scale {} is {}", i, scale);
      }
    }
    return {};
  }
};

/// The definition, for sums that need 64 bits. Its scratch holds one pixel's window.
[[gnu::noinline]] inline void plain_integer_product(const IntegerProblem& p, const Geometry& g, const Operands& io) {
  const IntegerOutput& output = p.product.output;
  const std::size_t depth = p.taps * p.channels;
  const std::uint8_t flip = flip_of(p.weight_type);
  const std::int32_t weight_zero = p.signed_weight_zero_point();
  auto* window = io.scratch<std::int64_t>();
  // Offsets into the input travel as pointers to bytes, one byte for each element.
  const auto* origin = io.input<std::byte>(0);
  for (std::size_t pixel = 0; pixel < g.pixels(); ++pixel) {
    for (std::size_t group = 0; group < p.groups; ++group) {
      std::int64_t* next = window;
      g.for_each_input_row(origin, pixel / g.line_pixels(), [&](const std::byte* row) {
        std::int64_t x = static_cast<std::int64_t>(pixel % g.line_pixels()) * g.width.stride - g.width.pad_begin;
        for (std::size_t tap = 0; tap < p.kernel_width; ++tap, x += g.width.dilation, next += p.channels) {
          std::fill_n(next, p.channels, p.product.input.zero_point);
          if (row != nullptr && x >= 0 && x < g.width.input) {
            const std::size_t within = static_cast<std::size_t>(x) * g.channels + group * p.channels;
            load_elements(p.input_type, origin, row - origin + static_cast<std::ptrdiff_t>(within), 1, p.channels,
                          next);
          }
        }
      });
      for (std::size_t o = group * p.columns; o < (group + 1) * p.columns; ++o) {
        const std::uint8_t* weights = io.input<std::uint8_t>(1) + o * depth;
        auto sum = io.input(2) != nullptr ? load_element<std::uint64_t>(p.bias_type, io.input(2), o) : 0;
        for (std::size_t k = 0; k < depth; ++k) {
          sum += static_cast<std::uint64_t>((window[k] - p.product.input.zero_point) *
                                            (static_cast<std::int8_t>(weights[k] ^ flip) - weight_zero));
        }
        auto result = static_cast<std::int64_t>(sum);
        if (output.type != DType::Int32) {
          const float factor = p.float_factor(io.input<float>(3)[p.per_channel ? o : 0]);
          result =
              rescale_sum(output.rounding, p.input_type == DType::Int16, result, factor, io.table<FixedFactor>()[o]) +
              output.quantization.zero_point;
          result = std::clamp<std::int64_t>(result, output.lowest(), output.highest());
        }
        store_element(output.type, io.output(), pixel * p.outputs() + o, result);
      }
    }
  }
}

[[gnu::cold]] inline Status configure_plain_integer_product(const IntegerProblem& p, Setup& setup) {
  INLAY_TRY_ASSIGN(FixedFactor * factors, setup.allocate_table<FixedFactor>(p.outputs()));
  for (std::size_t o = 0; o < p.outputs() && p.product.output.type != DType::Int32; ++o) {
    factors[o] = p.fixed_factor(setup.data<float>(3)[p.per_channel ? o : 0]);
  }
  setup.request_scratch(p.taps * p.channels * sizeof(std::int64_t));
  return {};
}

}  // namespace inlay::detail
