// Chooses how the CortexM backend packs an integer product, and packs it as micro/gemm/column_plan.hpp draws it.
#pragma once

#include "inlay/kernels/integer/product/weights.hpp"
#include "inlay/micro/gemm/column_plan.hpp"

namespace inlay::detail {

/// Whether a factor suits QuadScaling::Small.
constexpr bool is_small(FixedFactor factor) { return factor.shift < 0 || factor.mantissa == 0; }

inline void set_factor(QuadFactors& factors, std::size_t lane, FixedFactor factor) {
  // This one also takes every sum to 0.
  factor = factor.mantissa == 0 ? FixedFactor{1 << 30, -32} : factor;
  factors.factor[lane] = factor.mantissa;
  factors.shift[lane] = static_cast<std::int8_t>(factor.shift);
  factors.dropped[lane] = static_cast<std::uint8_t>(-factor.shift - 1);
}

struct QuadLayout {
  std::uint32_t quad_bytes;
  std::uint32_t quads;
  QuadScaling scaling;
  bool depthwise;
  /// Weights that all fit four bits are packed in those.
  bool nibbles;
  std::uint8_t input_size;

  /// Whether the quads' loops can take the layer at all.
  [[gnu::cold]] static bool suits(const IntegerProblem& p, const Inputs& in) {
    return in.shape(1).rank() <= 4 && in.input(1).count() != 0 && in.input(1).count() <= max_extent / 64 &&
           (p.input_type != DType::Int16 || p.signed_weight_zero_point() == 0);
  }

  [[gnu::cold]] static QuadLayout of(const IntegerProblem& p, const Packing& packing) {
    const IntegerWeights weights(p, packing);
    const bool depthwise = p.groups >= quad_lanes && p.channels == 1 && p.columns == 1 && p.taps <= word_sum_terms;
    const bool nibbles = !depthwise && std::all_of(weights.channel(0), weights.channel(p.outputs()), [&](auto stored) {
      return weights.byte(stored) >= -8 && weights.byte(stored) < 8;
    });
    const QuadScaling scaling = scaling_of(p, weights);
    const std::size_t count = quad_lanes * (depthwise ? p.taps : round_up(p.taps * p.channels, 4));
    return {static_cast<std::uint32_t>(sizeof(QuadChannels) + (nibbles ? round_up(count, 32) / 2 : count) +
                                       long_bias_bytes(scaling)),
            static_cast<std::uint32_t>(depthwise ? divide_up(p.groups, quad_lanes)
                                                 : p.groups * divide_up(p.columns, quad_lanes)),
            scaling,
            depthwise,
            nibbles,
            static_cast<std::uint8_t>(size_of(p.input_type))};
  }

  [[nodiscard]] std::size_t bytes() const { return std::size_t{quads} * quad_bytes; }

  /// The input's zero point as the loops meet it. Only the depthwise ones read uint8 without a flip.
  [[nodiscard]] std::int64_t input_zero_point(const IntegerProblem& p) const {
    return p.product.input.zero_point - (depthwise ? 0 : flip_of(p.input_type));
  }

  [[gnu::cold]] void fill(const IntegerProblem& p, const Packing& packing, std::byte* quad) const {
    std::memset(quad, 0, bytes());
    const IntegerWeights weights(p, packing);
    const std::size_t columns = depthwise ? p.groups : p.columns;
    for (std::size_t group = 0; group < p.outputs(); group += columns) {
      for (std::size_t column = 0; column < columns; column += quad_lanes, quad += quad_bytes) {
        if (nibbles) {
          std::memset(quad + sizeof(QuadChannels), 0x88, quad_bytes - sizeof(QuadChannels));
        }
        for (std::size_t lane = 0; lane < std::min(columns, quad_lanes); ++lane) {
          const std::size_t o = group + quad_start(column, columns) + lane;
          describe_channel(p, weights, o, lane, quad);
          place_weights(p, weights, o, lane, reinterpret_cast<std::uint8_t*>(quad + sizeof(QuadChannels)));
        }
      }
    }
  }

 private:
  static constexpr std::size_t long_bias_bytes(QuadScaling scaling) {
    return scaling == QuadScaling::General ? sizeof(LongBiases) : 0;
  }

  [[gnu::cold]] static QuadScaling scaling_of(const IntegerProblem& p, const IntegerWeights& weights) {
    const IntegerOutput& output = p.product.output;
    const bool words = p.input_type == DType::Int16;
    bool is_general =
        size_of(output.type) != size_of(p.input_type) || (output.rounding == Rounding::FixedSingle && !words);
    for (std::size_t o = 0; o < p.outputs() && !is_general; ++o) {
      const auto [positive, negative] = weights.totals(o);
      const std::int64_t bias = std::abs(std::clamp(weights.bias(o), -max_extent, max_extent));
      const std::int64_t largest_input = 32768 + std::abs(p.product.input.zero_point);
      is_general = !p.has_small_factor(weights.scale(o)) ||
                   (words && (positive + negative) * largest_input + bias >= max_extent);
    }
    return is_general                                 ? QuadScaling::General
           : output.rounding == Rounding::NearestEven ? QuadScaling::Float
                                                      : QuadScaling::Small;
  }

  [[gnu::cold]] void describe_channel(const IntegerProblem& p, const IntegerWeights& weights, std::size_t o,
                                      std::size_t lane, std::byte* quad) const {
    auto& channels = *reinterpret_cast<QuadChannels*>(quad);
    const auto [positive, negative] = weights.totals(o);
    const std::uint64_t bias = static_cast<std::uint64_t>(weights.bias(o)) -
                               static_cast<std::uint64_t>((positive - negative) * input_zero_point(p));
    if (scaling == QuadScaling::General) {
      (*reinterpret_cast<LongBiases*>(quad + quad_bytes - sizeof(LongBiases)))[lane] = {
          static_cast<std::uint32_t>(bias), static_cast<std::uint32_t>(bias >> 32)};
    } else {
      channels.bias[lane] = static_cast<std::int32_t>(bias);
    }
    if (p.product.output.rounding == Rounding::NearestEven) {
      channels.factors.factor[lane] = std::bit_cast<std::int32_t>(p.float_factor(weights.scale(o)));
    } else if (const FixedFactor factor = p.packed_factor(weights.scale(o));
               factor.mantissa != 0 || scaling != QuadScaling::General) {
      set_factor(channels.factors, lane, factor);
    }
  }

  [[gnu::cold]] void place_weights(const IntegerProblem& p, const IntegerWeights& weights, std::size_t o,
                                   std::size_t lane, std::uint8_t* packed) const {
    const std::size_t depth = p.taps * p.channels;
    for (std::size_t k = 0; k < depth; ++k) {
      const std::size_t place = depthwise ? k * quad_lanes + lane : lane * round_up(depth, 4) + k;
      const auto weight = static_cast<std::uint8_t>(weights.byte(weights.channel(o)[k]));
      if (nibbles) {
        // XOR with 8, which is there already, adds 8 to a signed nibble.
        packed[place / 32 * 16 + place % 16] ^= static_cast<std::uint8_t>((weight & 15) << (place / 16 % 2 * 4));
      } else {
        packed[place] = weight;
      }
    }
  }
};

}  // namespace inlay::detail
