// Layers that reorder axes, or move blocks between the spatial axes and the channels.
#pragma once

#include "inlay/core/layer.hpp"

namespace inlay {
namespace detail {

/// A Transpose's order with no negative axes and no shorthand.
[[gnu::cold]] inline Result<Dims> resolve_order(const Dims& order, std::size_t rank) {
  if (order.empty()) {
    Dims reversed = axis_range(0, rank);
    std::reverse(reversed.begin(), reversed.end());
    return reversed;
  }
  if (order.size() != rank) {
    return malformed("the order {} does not fit an input of rank {}", order, rank);
  }
  return resolve_axes(order, rank);
}

}  // namespace detail

/// Inputs: x. Output axis i is input axis order[i]. An empty order reverses the axes.
struct Transpose {
  static constexpr LayerTraits traits{.id = 21, .name = "Transpose", .takes_unranked = true};

  Dims order{};

  void fields(Fields& field) { field(1, "order", order); }

  /// [N, C, spatial...] to [N, spatial..., C], and back.
  static constexpr Transpose to_channels_last(std::size_t rank) {
    Dims axes{0};
    axes.append(detail::axis_range(2, rank));
    axes.push_back(1);
    return {axes};
  }
  static constexpr Transpose to_channels_first(std::size_t rank) {
    return {detail::inverse_permutation(to_channels_last(rank).order)};
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    if (!in.shape(0).ranked() && order.empty()) {
      return {};
    }
    const Shape x = in.shape(0).ranked() ? in.shape(0) : Shape::of_rank(order.size());
    INLAY_TRY_ASSIGN(const Dims axes, detail::resolve_order(order, x.rank()));
    return in.yield(detail::permute(x, axes));
  }
};

namespace detail {

[[gnu::cold]] inline Status check_block(const Inference& in, std::int64_t block) {
  if (block < 1 || block > (1 << 15)) {
    return malformed("the block size {} is out of range", block);
  }
  return in.expect_rank(0, "the input", 4, 4);
}

inline Result<std::int64_t> divide_extent(std::int64_t extent, std::int64_t divisor) {
  if (extent != dynamic && extent % divisor != 0) {
    return malformed("an extent of {} does not divide by {}", extent, divisor);
  }
  return extent == dynamic ? dynamic : extent / divisor;
}

}  // namespace detail

/// Inputs: x [N, H, W, C * block * block]. Output: [N, H * block, W * block, C].
struct DepthToSpace {
  static constexpr LayerTraits traits{.id = 22, .name = "DepthToSpace"};

  std::int64_t block = 1;
  /// The input's channels are ordered [C, block, block] (PyTorch's pixel shuffle) instead of [block, block, C].
  bool channels_outer = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "block", block);
    field(2, "channels_outer", channels_outer);
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(detail::check_block(in, block));
    const Shape& x = in.shape(0);
    INLAY_TRY_ASSIGN(const std::int64_t channels, detail::divide_extent(x[3], block * block));
    return in.yield({x[0], detail::extent_product(x[1], block), detail::extent_product(x[2], block), channels});
  }
};

/// Inputs: x [N, H * block, W * block, C]. Output: [N, H, W, block * block * C].
struct SpaceToDepth {
  static constexpr LayerTraits traits{.id = 23, .name = "SpaceToDepth"};

  std::int64_t block = 1;

  void fields(Fields& field) { field(1, "block", block); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(detail::check_block(in, block));
    const Shape& x = in.shape(0);
    INLAY_TRY_ASSIGN(const std::int64_t height, detail::divide_extent(x[1], block));
    INLAY_TRY_ASSIGN(const std::int64_t width, detail::divide_extent(x[2], block));
    return in.yield({x[0], height, width, detail::extent_product(x[3], block * block)});
  }
};

}  // namespace inlay
