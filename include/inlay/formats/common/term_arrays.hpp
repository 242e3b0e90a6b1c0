// Reshaping, indexing and reducing terms. Extents are terms too, so that formulas hold for dynamic shapes.
#pragma once

#include "inlay/formats/common/term.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/expand.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/reduce.hpp"
#include "inlay/layers/shape_of.hpp"
#include "inlay/layers/transpose.hpp"

namespace inlay::detail::formula {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Part of a list of integers: one number, or a one-axis int64 term of any length.
class Part {
 public:
  Part(Term term) : term_(term) {}
  Part(std::int64_t number) : number_(number) {}

  [[nodiscard, gnu::noinline]] Term beside(Term other) const { return term_ ? term_ : other.ints({number_}); }

 private:
  Term term_;
  std::int64_t number_ = 0;
};

using Parts = std::initializer_list<Part>;

[[gnu::noinline]] inline Term concat(const Terms& parts, std::int64_t axis) {
  return parts.size() == 1 ? parts[0] : add_node(Concat{axis}, parts, 1)[0];
}

/// The parts as one list, in the graph of `x`.
[[gnu::noinline]] inline Term list(Term x, Parts parts) {
  Terms terms;
  for (const Part& part : parts) {
    terms.push_back(part.beside(x));
  }
  return terms.empty() ? x.ints({}) : concat(terms, 0);
}

inline Term shape_of(Term x, std::int64_t start = 0, std::int64_t end = max_extent) {
  return add(ShapeOf{start, end}, {x});
}

inline Term gather(Term x, Term indices, std::int64_t axis = 0) { return add(Gather{axis}, {x, indices}); }

/// Both are lists of one number, even if the rank is unknown.
[[gnu::noinline]] inline Term extent(Term x, std::int64_t axis) { return gather(shape_of(x), x.ints({axis})); }
inline Term rank_of(Term x) { return shape_of(shape_of(x)); }

[[gnu::noinline]] inline Term reshape(Term x, Parts extents) { return add(Reshape{}, {x, list(x, extents)}); }

/// As reshape(), but an extent of 0 keeps the input's.
[[gnu::noinline]] inline Term reshape_keeping(Term x, Parts extents) {
  return add(Reshape{.zero_copies = true}, {x, list(x, extents)});
}

[[gnu::noinline]] inline Term as_scalar(Term x) {
  return !x || (x.shape().ranked() && x.shape().empty()) ? x : reshape(x, {});
}
[[gnu::noinline]] inline Term as_list(Term x) { return x.shape().rank() == 1 ? x : reshape(x, {-1}); }

[[gnu::noinline]] inline Term expand(Term x, Parts extents) { return add(Expand{}, {x, list(x, extents)}); }
[[gnu::noinline]] inline Term squeeze(Term x, const Dims& axes) { return add(Squeeze{}, {x, x.ints(axes)}); }

[[gnu::noinline]] inline Term unsqueeze(Term x, const Dims& axes) {
  return axes.empty() ? x : add(Unsqueeze{}, {x, x.ints(axes)});
}

[[gnu::noinline]] inline Term transpose(Term x, const Dims& order) {
  return order == axis_range(0, order.size()) && x.shape().rank() == order.size() ? x : add(Transpose{order}, {x});
}

inline Term channels_last(Term x, std::size_t rank) { return transpose(x, Transpose::to_channels_last(rank).order); }
inline Term channels_first(Term x, std::size_t rank) { return transpose(x, Transpose::to_channels_first(rank).order); }

/// Axis `from` becomes axis `to`, and the others keep their order.
inline Term move_axis(Term x, std::size_t rank, std::size_t from, std::size_t to) {
  Dims order = axis_range(0, rank);
  if (from < to) {
    std::rotate(order.begin() + from, order.begin() + from + 1, order.begin() + to + 1);
  } else {
    std::rotate(order.begin() + to, order.begin() + from, order.begin() + from + 1);
  }
  return transpose(x, order);
}

[[gnu::noinline]] inline Term slice(Term x, std::int64_t axis, Part start, Part end = max_extent,
                                    std::int64_t step = 1) {
  return add(Slice{}, {x, start.beside(x), end.beside(x), x.ints({axis}), step == 1 ? x.absent() : x.ints({step})});
}

inline Term reversed(Term x, std::int64_t axis) { return slice(x, axis, -1, -max_extent - 1, -1); }

/// Adds cells of `value`, or zeros, at the end of an axis. A negative count crops.
[[gnu::noinline]] inline Term pad_end(Term x, std::int64_t axis, Part count, Term value = {}) {
  return add(Pad{}, {x, list(x, {0, count}), value, x.ints({axis})});
}

/// first, first + 1, ..., last - 1, as int64.
[[gnu::noinline]] inline Term counting(Term last, Part first = 0) {
  return add(Range{}, {first.beside(last), last, last.ints({1})});
}

/// The axes of x from `first` on.
[[gnu::noinline]] inline Term axes_from(Term x, std::int64_t first) {
  return counting(first < 0 ? x.ints({0}) : rank_of(x), first);
}

[[gnu::noinline]] inline Term reduce(ReduceOp op, Term x, Term axes, bool keep_dims = true) {
  return add(Reduce{op, keep_dims, false}, {x, axes});
}

inline Term reduce_all(ReduceOp op, Term x) { return reduce(op, x, x.absent(), false); }

/// The product of a list of extents, as a list of one.
[[gnu::noinline]] inline Term product_of(Term extents) {
  const Tensor known = extents.data();
  if (!known) {
    return reduce(ReduceOp::Product, extents, extents.absent());
  }
  std::int64_t product = 1;
  for (std::size_t i = 0; i < known.size(); ++i) {
    product = extent_product(product, known.integer(i));
  }
  return extents.ints({product});
}

/// A list of values, shaped to broadcast along one axis of x.
[[gnu::noinline]] inline Term along_axis(Term values, Term x, std::int64_t axis) {
  const Term after = axis < 0 ? x.ints({-(axis + 1)}) : rank_of(x) - 1 - axis;
  if (const std::optional<double> count = after.number(); count && *count >= 0 && *count < max_rank) {
    return reshape(values, {-1, x.ints(Dims::filled(static_cast<std::size_t>(*count), 1))});
  }
  return reshape(values, {-1, expand(x.ints({1}), {after})});
}

/// Each cell's index along one axis of x, shaped to broadcast against x.
inline Term positions(Term x, std::int64_t axis) { return along_axis(counting(extent(x, axis)), x, axis); }

inline Term matmul(Term a, Term b, bool transpose_b = false) { return add(MatMul{false, transpose_b}, {a, b}); }

}  // namespace inlay::detail::formula
