// ArgReduce, TopK and Accumulate: the layers that work along one axis, a fibre at a time.
#pragma once

#include "inlay/kernels/common/combine.hpp"
#include "inlay/kernels/common/ordering.hpp"
#include "inlay/kernels/common/walk.hpp"

namespace inlay {
namespace detail {

struct ArgReduceKernel {
  struct Params {
    ArgReduce layer;
    DType type;
    Fibres fibres;
  };

  [[gnu::cold]] static Status configure(const ArgReduce& layer, Setup& setup, Params& p) {
    p = {layer, setup.type(0), Fibres::along(setup.shape(0), layer.axis)};
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    parallel_pieces(io, p.fibres.count(), p.fibres.extent * 4, [&](std::size_t first, std::size_t count, std::size_t) {
      for (std::size_t fibre = first; fibre < first + count; ++fibre) {
        const std::ptrdiff_t start = p.fibres.first(fibre);
        const std::size_t where =
            p.type == DType::Float32 ? extreme_float(p, io.input<float>(0) + start) : extreme(p, io.input(0), start);
        io.output<std::int64_t>()[fibre] = static_cast<std::int64_t>(where);
      }
    });
  }

 private:
  /// As extreme(), with the key and the index in one word, so that a step is a single comparison.
  static std::size_t extreme_float(const Params& p, const float* x) {
    const std::uint32_t key_flip = p.layer.largest ? ~0U : 0;
    const std::uint32_t index_flip = p.layer.last ? ~0U : 0;
    std::uint64_t least = ~std::uint64_t{0};
    for (std::uint32_t i = 0; i < p.fibres.extent; ++i) {
      const auto bits = std::bit_cast<std::int32_t>(x[i * p.fibres.inner]);
      const auto size = static_cast<std::uint32_t>(bits & 0x7fffffff);
      const auto sign = static_cast<std::uint32_t>(bits >> 31);
      const std::uint32_t key = size > 0x7f800000U ? ~0U : (size ^ sign) - sign + 0x80000000U;
      least = std::min(least, std::uint64_t{key ^ key_flip} << 32 | (i ^ index_flip));
    }
    return static_cast<std::uint32_t>(least) ^ index_flip;
  }

  static std::size_t extreme(const Params& p, const void* x, std::ptrdiff_t first) {
    std::array<std::uint64_t, wide_chunk> keys;
    std::uint64_t least = ~std::uint64_t{0};
    std::size_t where = 0;
    for (std::size_t done = 0; done < p.fibres.extent; done += wide_chunk) {
      const std::size_t size = std::min(wide_chunk, p.fibres.extent - done);
      load_keys(p.type, x, first + static_cast<std::ptrdiff_t>(done) * p.fibres.step(), p.fibres.step(), size,
                p.layer.largest, keys.data());
      for (std::size_t i = 0; i < size; ++i) {
        where = (p.layer.last ? keys[i] <= least : keys[i] < least) ? done + i : where;
        least = std::min(least, keys[i]);
      }
    }
    return where;
  }
};

struct TopKKernel {
  struct Params {
    bool largest;
    DType type;
    Fibres from;
    Fibres to;
  };

  [[gnu::cold]] static Status configure(const TopK& layer, Setup& setup, Params& p) {
    p = {layer.largest, setup.type(0), Fibres::along(setup.shape(0), layer.axis),
         Fibres::along(setup.output().shape, layer.axis)};
    setup.request_scratch(0, p.from.extent * (sizeof(std::uint64_t) + sizeof(std::size_t)));
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const std::size_t extent = p.from.extent;
    const std::size_t bytes = size_of(p.type);
    io.parallel(p.from.count(), std::uint64_t{16} * p.from.count() * extent,
                [&](std::size_t fibre, std::size_t worker) {
                  auto* keys = io.worker_scratch<std::uint64_t>(worker);
                  auto* order = reinterpret_cast<std::size_t*>(keys + extent);
                  load_keys(p.type, io.input(0), p.from.first(fibre), p.from.step(), extent, p.largest, keys);
                  sort_all_rows(keys, 1, order, extent, p.to.extent);
                  const auto source = static_cast<std::size_t>(p.from.first(fibre));
                  auto target = static_cast<std::size_t>(p.to.first(fibre));
                  for (std::size_t i = 0; i < p.to.extent; ++i, target += p.to.inner) {
                    std::memcpy(io.output<std::byte>() + target * bytes,
                                io.input<std::byte>(0) + (source + order[i] * p.from.inner) * bytes, bytes);
                    io.output<std::int64_t>(1)[target] = static_cast<std::int64_t>(order[i]);
                  }
                });
  }
};

struct AccumulateKernel {
  struct Params {
    Accumulate layer;
    DType type;
    Fibres fibres;
  };

  [[gnu::cold]] static Status configure(const Accumulate& layer, Setup& setup, Params& p) {
    p = {layer, setup.type(0), Fibres::along(setup.shape(0), setup.integer(1))};
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const ReduceOp op = p.layer.product ? ReduceOp::Product : ReduceOp::Sum;
    const std::ptrdiff_t step = p.layer.reverse ? -p.fibres.step() : p.fibres.step();
    const std::ptrdiff_t start =
        p.layer.reverse ? p.fibres.step() * static_cast<std::ptrdiff_t>(p.fibres.extent - 1) : 0;
    visit_wide(p.type, [&]<class Wide>(Wide) {
      std::array<Wide, wide_chunk> chunk;
      for (std::size_t fibre = 0; fibre < p.fibres.count(); ++fibre) {
        Wide total = p.layer.product ? 1 : 0;
        for (std::size_t done = 0; done < p.fibres.extent; done += wide_chunk) {
          const std::size_t size = std::min(wide_chunk, p.fibres.extent - done);
          const std::ptrdiff_t first = p.fibres.first(fibre) + start + static_cast<std::ptrdiff_t>(done) * step;
          load_elements(p.type, io.input(0), first, step, size, chunk.data());
          for (std::size_t i = 0; i < size; ++i) {
            const Wide before = std::exchange(total, combine(op, total, chunk[i]));
            chunk[i] = p.layer.exclusive ? before : total;
          }
          store_elements(p.type, io.output(), first, step, size, chunk.data());
        }
      }
    });
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<ArgReduce, Backend> : detail::ArgReduceKernel {};

template <class Backend>
struct Kernel<TopK, Backend> : detail::TopKKernel {};

template <class Backend>
struct Kernel<Accumulate, Backend> : detail::AccumulateKernel {};

}  // namespace inlay
