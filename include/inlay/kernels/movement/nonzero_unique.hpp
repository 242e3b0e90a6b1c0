// NonZero and Unique.
#pragma once

#include "inlay/kernels/common/items.hpp"
#include "inlay/kernels/common/ordering.hpp"
#include "inlay/layers/selection.hpp"

namespace inlay {
namespace detail {

struct NonZeroKernel {
  using Params = TensorInfo;

  [[gnu::cold]] static Status configure(const NonZero& /*layer*/, Setup& setup, Params& x) {
    x = setup.input(0);
    setup.request_scratch(x.count() * sizeof(std::size_t));
    return {};
  }

  static Fault run(const Params& x, const Operands& io) {
    auto* found = io.scratch<std::size_t>();
    const std::size_t elements = x.count();
    std::size_t count = 0;
    std::array<double, wide_chunk> chunk;
    for (std::size_t done = 0; done < elements; done += wide_chunk) {
      const std::size_t size = std::min(wide_chunk, elements - done);
      load_elements(x.type, io.input(0), static_cast<std::ptrdiff_t>(done), 1, size, chunk.data());
      for (std::size_t i = 0; i < size; ++i) {
        found[count] = done + i;
        count += chunk[i] != 0 ? 1 : 0;
      }
    }
    void* data = nullptr;
    const Fault fault =
        io.allocate_output(0, {static_cast<std::int64_t>(x.shape.rank()), static_cast<std::int64_t>(count)}, data);
    for (std::size_t axis = x.shape.rank(); !fault && axis-- > 0;) {
      const auto extent = static_cast<std::size_t>(x.shape[axis]);
      for (std::size_t i = 0; i < count; ++i) {
        static_cast<std::int64_t*>(data)[axis * count + i] = static_cast<std::int64_t>(found[i] % extent);
        found[i] /= extent;
      }
    }
    return fault;
  }
};

struct UniqueKernel {
  struct Params {
    TensorInfo x;
    std::size_t axis;
    Fibres fibres;
    bool sorted;
    std::size_t outputs;
  };

  [[gnu::cold]] static Status configure(const Unique& layer, Setup& setup, Params& p) {
    const Shape shape = layer.along_axis ? setup.shape(0) : Shape{setup.shape(0).product()};
    const std::int64_t axis = layer.along_axis ? layer.axis : 0;
    p = {{setup.type(0), shape},
         wrap_axis(axis, shape.rank()),
         Fibres::along(shape, axis),
         layer.sorted,
         setup.output_count()};
    setup.request_scratch(shape.count() * sizeof(std::uint64_t) + 3 * p.fibres.extent * sizeof(std::size_t));
    return {};
  }

  static Fault run(const Params& p, const Operands& io) {
    const std::size_t slices = p.fibres.extent;
    const std::size_t width = p.fibres.count();
    auto* keys = io.scratch<std::uint64_t>();
    auto* order = reinterpret_cast<std::size_t*>(keys + slices * width);
    std::size_t* leaders = order + slices;    // The first slice that equals each one.
    std::size_t* numbers = leaders + slices;  // Of a leader: its place in the output.
    for (std::size_t i = 0; i < p.fibres.outer * slices; ++i) {
      load_keys(p.x.type, io.input(0), static_cast<std::ptrdiff_t>(i * p.fibres.inner), 1, p.fibres.inner, false,
                keys + i % slices * width + i / slices * p.fibres.inner);
    }
    sort_all_rows(keys, width, order, slices, slices);
    for (std::size_t i = 0; i < slices; ++i) {
      const std::uint64_t* row = keys + order[i] * width;
      const bool repeats = i > 0 && std::equal(row, row + width, keys + order[i - 1] * width);
      leaders[order[i]] = repeats ? leaders[order[i - 1]] : order[i];
    }
    std::size_t count = 0;
    for (std::size_t i = 0; i < slices; ++i) {
      if (const std::size_t slice = p.sorted ? order[i] : i; leaders[slice] == slice) {
        numbers[slice] = count;
        order[count++] = slice;
      }
    }
    for (std::size_t output = 0; output < p.outputs; ++output) {
      Shape shape = output == 0 ? p.x.shape : Shape{0};
      shape[output == 0 ? p.axis : 0] = static_cast<std::int64_t>(output == 2 ? slices : count);
      void* data = nullptr;
      if (const Fault fault = io.allocate_output(output, shape, data)) {
        return fault;
      }
      auto* list = static_cast<std::int64_t*>(data);
      const std::size_t bytes = p.fibres.inner * size_of(p.x.type);
      for (std::size_t i = 0; output == 0 && i < p.fibres.outer; ++i) {
        gather_items(static_cast<std::byte*>(data) + i * count * bytes, io.input<std::byte>(0) + i * slices * bytes,
                     bytes, order, count);
      }
      for (std::size_t i = 0; output > 0 && i < shape.count(); ++i) {
        list[i] = static_cast<std::int64_t>(output == 1 ? order[i] : (output == 2 ? numbers[leaders[i]] : 0));
      }
      for (std::size_t i = 0; output == 3 && i < slices; ++i) {
        ++list[numbers[leaders[i]]];
      }
    }
    return {};
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<NonZero, Backend> : detail::NonZeroKernel {};

template <class Backend>
struct Kernel<Unique, Backend> : detail::UniqueKernel {};

}  // namespace inlay
