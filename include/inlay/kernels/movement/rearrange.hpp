// Transpose, Slice, Expand, Tile, DepthToSpace and SpaceToDepth. Each only says where its output's axes read.
#pragma once

#include "inlay/kernels/dispatch.hpp"
#include "inlay/kernels/movement/strided_copy.hpp"
#include "inlay/layers/expand.hpp"
#include "inlay/layers/slice.hpp"
#include "inlay/layers/transpose.hpp"

namespace inlay {
namespace detail {

/// The output as a strided view of the input, in elements. It may split the output's axes into more.
struct SourceView {
  Ints extents{};
  Ints steps{};
  std::int64_t origin = 0;

  [[gnu::cold, gnu::noinline]] static SourceView of(const Dims& extents, const Dims& steps) {
    return {Ints(extents), Ints(steps)};
  }

  [[gnu::cold, gnu::noinline]] static SourceView transposed(const Shape& shape, const Dims& order) {
    return of(permute(shape, order), permute(strides_of(shape), order));
  }

  [[nodiscard, gnu::cold, gnu::noinline]] StridedCopy plan(DType type) const {
    const auto element = static_cast<std::int64_t>(size_of(type));
    std::int64_t target_step = element;
    for (const std::int64_t extent : extents) {
      target_step *= extent;
    }
    Walk walk;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      target_step /= extents[axis];
      walk.push(extents[axis], places(steps[axis] * element, target_step));
    }
    StridedCopy copy = StridedCopy::plan(walk, size_of(type));
    copy.source_origin = static_cast<std::ptrdiff_t>(origin * element);
    return copy;
  }
};

[[gnu::cold]] inline SourceView source_view(const Transpose& layer, const Setup& setup) {
  return SourceView::transposed(setup.shape(0), *resolve_order(layer.order, setup.shape(0).rank()));
}

[[gnu::cold]] inline SourceView source_view(const DepthToSpace& layer, const Setup& setup) {
  const Shape& x = setup.shape(0);
  const std::int64_t block = layer.block;
  const std::int64_t channels = setup.output().shape[3];
  return layer.channels_outer ? SourceView::transposed({x[0], x[1], x[2], channels, block, block}, {0, 1, 4, 2, 5, 3})
                              : SourceView::transposed({x[0], x[1], x[2], block, block, channels}, {0, 1, 3, 2, 4, 5});
}

[[gnu::cold]] inline SourceView source_view(const SpaceToDepth& layer, const Setup& setup) {
  const Shape& y = setup.output().shape;
  return SourceView::transposed({y[0], y[1], layer.block, y[2], layer.block, setup.shape(0)[3]}, {0, 1, 3, 2, 4, 5});
}

[[gnu::cold]] inline SourceView source_view(const Slice& /*layer*/, const Setup& setup) {
  const SliceBox box = *slice_box(setup);
  SourceView view = SourceView::of(box.shape, strides_of(setup.shape(0)));
  for (std::size_t axis = 0; axis < box.shape.rank(); ++axis) {
    view.origin += box.starts[axis] * view.steps[axis];
    view.steps[axis] *= box.shape[axis] > 1 ? box.steps[axis] : 0;
  }
  return view;
}

[[gnu::cold]] inline SourceView source_view(const Expand& /*layer*/, const Setup& setup) {
  const Shape& y = setup.output().shape;
  return SourceView::of(y, broadcast_strides(setup.shape(0), y.rank()));
}

[[gnu::cold]] inline SourceView source_view(const Tile& /*layer*/, const Setup& setup) {
  const Shape& x = setup.shape(0);
  SourceView view;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    view.extents.append(Dims{setup.output().shape[axis] / x[axis], x[axis]});
    view.steps.append(Dims{0, x.product(axis + 1)});
  }
  return view;
}

template <class Backend>
struct RearrangeKernel {
  using Params = StridedCopy;

  template <class L>
  [[gnu::cold]] static Status configure(const L& layer, Setup& setup, Params& copy) {
    copy = source_view(layer, setup).plan(setup.type(0));
    copy.choose_method(size_of(setup.type(0)), setup.target());
    setup.name_kernel(copy.method == Method::Words ? "transpose" : "runs");
    return {};
  }

  static void run(const Params& copy, const Operands& io) {
    const auto& micro = micro_kernels<Backend>(io);
    Transposer transposer = nullptr;
    if (micro.target.has_vectors && copy.method != Method::Runs) {
      transposer = copy.method == Method::Words ? micro.transpose_words : micro.merge_byte_planes;
    }
    copy.run(io, io.output<std::byte>(), io.input<std::byte>(0), transposer);
  }

 private:
  using Method = StridedCopy::Method;
};

}  // namespace detail

template <class Backend>
struct Kernel<Transpose, Backend> : detail::RearrangeKernel<Backend> {};

template <class Backend>
struct Kernel<DepthToSpace, Backend> : detail::RearrangeKernel<Backend> {};

template <class Backend>
struct Kernel<SpaceToDepth, Backend> : detail::RearrangeKernel<Backend> {};

template <class Backend>
struct Kernel<Slice, Backend> : detail::RearrangeKernel<Backend> {};

template <class Backend>
struct Kernel<Expand, Backend> : detail::RearrangeKernel<Backend> {};

template <class Backend>
struct Kernel<Tile, Backend> : detail::RearrangeKernel<Backend> {};

}  // namespace inlay
