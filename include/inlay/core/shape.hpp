// Shape: a tensor's extents, any of which may be dynamic, as may the rank itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

#include "inlay/core/ints.hpp"
#include "inlay/core/result.hpp"

namespace inlay {

/// An extent that is not known until the inputs' shapes or data are.
inline constexpr std::int64_t dynamic = -1;

/// Small enough that the product of two extents cannot overflow.
inline constexpr std::int64_t max_extent = std::numeric_limits<std::int32_t>::max();

namespace detail {

/// Small enough that a byte count, and sums of a few of them, fit a size_t.
inline constexpr std::int64_t max_elements = std::int64_t{1} << (sizeof(std::size_t) >= 8 ? 44 : 28);

/// Saturates, so that a later limit check sees an overflow.
constexpr std::int64_t extent_product(std::int64_t a, std::int64_t b) {
  if (a == 0 || b == 0) {
    return 0;
  }
  if (a == dynamic || b == dynamic) {
    return dynamic;
  }
  std::int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<std::int64_t>::max() : product;
}

constexpr bool extents_agree(std::int64_t a, std::int64_t b) { return a == b || a == dynamic || b == dynamic; }

template <class T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace detail

/// The default shape is a scalar's.
class Shape : public Dims {
 public:
  using Dims::Dims;
  constexpr Shape() = default;
  constexpr Shape(const Dims& extents) : Dims(extents) {}

  static constexpr Shape unranked() {
    Shape shape;
    shape.ranked_ = false;
    return shape;
  }

  /// A known rank, with every extent dynamic.
  static constexpr Shape of_rank(std::size_t rank) { return filled(rank, dynamic); }

  [[nodiscard]] constexpr bool ranked() const { return ranked_; }
  [[nodiscard]] constexpr std::size_t rank() const { return size(); }
  [[nodiscard]] constexpr bool is_static() const { return ranked_ && std::find(begin(), end(), dynamic) == end(); }

  /// The product of extents [first, last), or `dynamic`.
  [[nodiscard, gnu::noinline]] constexpr std::int64_t product(std::size_t first = 0,
                                                              std::size_t last = max_rank) const {
    std::int64_t count = ranked_ ? 1 : dynamic;
    for (std::size_t axis = first; axis < std::min(last, rank()); ++axis) {
      count = detail::extent_product(count, (*this)[axis]);
    }
    return count;
  }

  /// product() of a static shape, as a size.
  [[nodiscard]] constexpr std::size_t count(std::size_t first = 0, std::size_t last = max_rank) const {
    return static_cast<std::size_t>(product(first, last));
  }

  /// Whether some tensor could have both shapes.
  [[nodiscard]] constexpr bool agrees_with(const Shape& other) const {
    return !ranked_ || !other.ranked_ || std::equal(begin(), end(), other.begin(), other.end(), detail::extents_agree);
  }

  friend constexpr bool operator==(const Shape& a, const Shape& b) {
    return a.ranked_ == b.ranked_ && static_cast<const Dims&>(a) == static_cast<const Dims&>(b);
  }

 private:
  bool ranked_ = true;
};

/// "[1, 3, ?, ?]"; "[...]" when the rank is unknown.
[[gnu::cold, gnu::noinline]] inline std::string to_string(const Shape& shape) {
  std::string items = shape.ranked() ? "" : "...";
  for (const std::int64_t extent : shape) {
    detail::append_item(items, extent == dynamic ? "?" : detail::decimal(extent));
  }
  return detail::format("[{}]", items);
}

/// A negative axis counts from the end.
[[gnu::cold]] inline Result<std::size_t> resolve_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) {
    return detail::malformed("axis {} is outside a tensor of rank {}", axis, rank);
  }
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

namespace detail {

/// After this check, no arithmetic on the shape's extents or byte size overflows.
[[gnu::noinline]] inline Status check_shape(const Shape& shape) {
  if (shape.overflowed()) {
    return unsupported("a tensor has more than {} axes", max_rank);
  }
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < dynamic) {
      return malformed("shape {} has a negative extent", shape);
    }
    count = extent_product(count, std::max<std::int64_t>(extent, 1));
    if (extent > max_extent || count > max_elements) {
      return over_limit("shape {} is too large: it exceeds the limit of {} per axis or {} elements", shape, max_extent,
                        max_elements);
    }
  }
  return {};
}

/// resolve_axis for an axis that a shape rule has accepted.
constexpr std::size_t wrap_axis(std::int64_t axis, std::size_t rank) {
  return static_cast<std::size_t>(axis < 0 ? axis + static_cast<std::int64_t>(rank) : axis);
}

/// Resolves each axis, in order, and refuses repeats.
[[gnu::cold]] inline Result<Dims> resolve_axes(std::span<const std::int64_t> axes, std::size_t rank) {
  Dims resolved;
  for (const std::int64_t axis : axes) {
    INLAY_TRY_ASSIGN(const std::size_t index, resolve_axis(axis, rank));
    if (std::find(resolved.begin(), resolved.end(), static_cast<std::int64_t>(index)) != resolved.end()) {
      return malformed("axis {} is listed twice", axis);
    }
    resolved.push_back(static_cast<std::int64_t>(index));
  }
  return resolved;
}

/// first, first + 1, ..., last - 1.
constexpr Dims axis_range(std::size_t first, std::size_t last) {
  Dims axes;
  for (std::size_t axis = first; axis < last; ++axis) {
    axes.push_back(static_cast<std::int64_t>(axis));
  }
  return axes;
}

constexpr bool has_axis(const Dims& axes, std::size_t axis) {
  return std::find(axes.begin(), axes.end(), static_cast<std::int64_t>(axis)) != axes.end();
}

/// Element i of the result is element order[i] of `items`.
constexpr Dims permute(const Dims& items, const Dims& order) {
  Dims result;
  for (const std::int64_t source : order) {
    result.push_back(items[static_cast<std::size_t>(source)]);
  }
  return result;
}

constexpr Dims inverse_permutation(const Dims& order) {
  Dims inverse = order;
  for (std::size_t i = 0; i < order.size(); ++i) {
    inverse[static_cast<std::size_t>(order[i])] = static_cast<std::int64_t>(i);
  }
  return inverse;
}

/// NumPy's rule.
[[gnu::cold]] inline Result<Shape> broadcast(const Shape& a, const Shape& b) {
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  for (std::size_t i = 0; i < shorter.rank(); ++i) {
    std::int64_t& extent = result[result.rank() - shorter.rank() + i];
    if (extent == 1 || (extent == dynamic && shorter[i] != 1)) {
      extent = shorter[i];
    } else if (shorter[i] != 1 && !extents_agree(extent, shorter[i])) {
      return malformed("shapes {} and {} do not broadcast", a, b);
    }
  }
  return result;
}

/// Row-major strides of a static shape, in elements.
constexpr Dims strides_of(const Shape& shape) {
  Dims strides;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    strides.push_back(shape.product(axis + 1));
  }
  return strides;
}

/// The strides that read `shape` as if it were broadcast to `rank` axes: 0 where it repeats.
constexpr Dims broadcast_strides(const Shape& shape, std::size_t rank) {
  Dims strides = Dims::filled(rank - shape.rank(), 0);
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    strides.push_back(shape[axis] == 1 ? 0 : shape.product(axis + 1));
  }
  return strides;
}

}  // namespace detail
}  // namespace inlay
