// Gather, GatherElements and GatherNd. Each first turns its indices into checked item numbers, and then copies items.
#pragma once

#include "inlay/kernels/common/items.hpp"
#include "inlay/layers/gather.hpp"

namespace inlay {
namespace detail {

/// Turns input 1 into one pick for each tuple of indices: the number of an item of input 0. They land in the scratch.
struct Picks {
  DType index_type = DType::Int64;
  /// The extents that the indices of a tuple must fit, and the items that a step of each one skips.
  Dims extents{};
  Dims steps{};
  /// Over the tuples: the item that an all-zero tuple would pick.
  Walk origins{};
  std::size_t count = 0;
  std::size_t item_bytes = 0;

  /// An item is all of input 0's axes from `first_item_axis` on.
  [[gnu::cold]] void finish(Setup& setup, std::size_t first_item_axis) {
    index_type = setup.type(1);
    count = origins.count();
    item_bytes = setup.shape(0).count(first_item_axis) * size_of(setup.type(0));
    setup.request_scratch(count * sizeof(std::size_t));
  }

  [[gnu::cold]] void of_elements(Setup& setup, std::int64_t axis) {
    const Shape& x = setup.shape(0);
    const std::size_t indexed = wrap_axis(axis, x.rank());
    extents = {x[indexed]};
    steps = {x.product(indexed + 1)};
    for (std::size_t i = 0; i < x.rank(); ++i) {
      origins.push(setup.shape(1)[i], places(i == indexed ? 0 : x.product(i + 1)));
    }
    finish(setup, x.rank());
  }

  [[gnu::cold]] void of_tuples(Setup& setup, std::size_t batch_axes) {
    const Shape& x = setup.shape(0);
    const Shape& indices = setup.shape(1);
    const std::size_t end = batch_axes + static_cast<std::size_t>(indices.back());
    for (std::size_t i = batch_axes; i < end; ++i) {
      extents.push_back(x[i]);
      steps.push_back(x.product(i + 1, end));
    }
    origins.push(x.product(0, batch_axes), places(x.product(batch_axes, end)));
    origins.push(indices.product(batch_axes, indices.rank() - 1), places(0));
    finish(setup, end);
  }

  Fault resolve(const Operands& io) const { return resolve(io.input(1), io.scratch<std::size_t>()); }

  [[gnu::noinline]] Fault resolve(const void* indices, std::size_t* picks) const {
    std::size_t filled = 0;
    for (Cursor at(origins); at; at.advance()) {
      picks[filled++] = static_cast<std::size_t>(at[0]);
    }
    std::array<std::int64_t, wide_chunk> chunk;
    const std::size_t length = extents.size();
    for (std::size_t entry = 0; entry < length; ++entry) {
      const std::int64_t extent = extents[entry];
      const std::int64_t least = index_type == DType::UInt64 ? 0 : -extent;
      for (std::size_t done = 0; done < count; done += wide_chunk) {
        const std::size_t size = std::min(wide_chunk, count - done);
        load_elements(index_type, indices, static_cast<std::ptrdiff_t>(done * length + entry),
                      static_cast<std::ptrdiff_t>(length), size, chunk.data());
        for (std::size_t i = 0; i < size; ++i) {
          if (chunk[i] < least || chunk[i] >= extent) {
            return {"index {} is out of range for an axis of {} elements", chunk[i], extent};
          }
          picks[done + i] += static_cast<std::size_t>((chunk[i] < 0 ? chunk[i] + extent : chunk[i]) * steps[entry]);
        }
      }
    }
    return {};
  }
};

/// Input 0 is [batches, repeats, block]. All blocks of a batch are read with that batch's share of the picks.
struct GatherParams {
  Picks picks{};
  std::size_t batches = 1;
  std::size_t repeats = 1;
  std::size_t block_bytes = 0;
};

struct GatherKernel {
  using Params = GatherParams;

  [[gnu::noinline]] static Fault run(const Params& p, const Operands& io) {
    if (const Fault fault = p.picks.resolve(io)) {
      return fault;
    }
    const std::size_t share = p.picks.count / p.batches;
    const std::size_t bytes = p.picks.item_bytes;
    if (p.batches == 1 && share <= 4 && bytes < 32) {
      // As in a channel shuffle: each pick is one strided copy, and not a call for every few bytes.
      parallel_pieces(io, p.repeats, p.block_bytes, [&](std::size_t block, std::size_t count, std::size_t) {
        for (std::size_t i = 0; i < share; ++i) {
          copy_items(io.output<std::byte>() + (block * share + i) * bytes,
                     io.input<std::byte>(0) + block * p.block_bytes + io.scratch<std::size_t>()[i] * bytes, bytes,
                     {count, {static_cast<std::ptrdiff_t>(p.block_bytes), static_cast<std::ptrdiff_t>(share * bytes)}});
        }
      });
      return {};
    }
    parallel_pieces(io, p.picks.count * p.repeats, bytes, [&](std::size_t item, std::size_t left, std::size_t) {
      std::size_t skip = item % share;
      for (std::size_t block = item / share; left > 0; ++block, skip = 0) {
        const std::size_t size = std::min(left, share - skip);
        const std::size_t batch = p.batches == 1 ? 0 : block / p.repeats;
        gather_items(io.output<std::byte>() + item * bytes, io.input<std::byte>(0) + block * p.block_bytes, bytes,
                     io.scratch<std::size_t>() + batch * share + skip, size);
        item += size;
        left -= size;
      }
    });
    return {};
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Gather, Backend> : detail::GatherKernel {
  [[gnu::cold]] static Status configure(const Gather& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    const std::size_t axis = detail::wrap_axis(layer.axis, x.rank());
    const auto batch_axes = static_cast<std::size_t>(layer.batch_dims);
    p = {{}, x.count(0, batch_axes), x.count(batch_axes, axis), x.count(axis) * size_of(setup.type(0))};
    p.picks.extents = {x[axis]};
    p.picks.steps = {1};
    p.picks.origins.push(setup.shape(1).product(), {});
    p.picks.finish(setup, axis + 1);
    return {};
  }
};

template <class Backend>
struct Kernel<GatherElements, Backend> : detail::GatherKernel {
  [[gnu::cold]] static Status configure(const GatherElements& layer, Setup& setup, Params& p) {
    p = {};
    p.picks.of_elements(setup, layer.axis);
    return {};
  }
};

template <class Backend>
struct Kernel<GatherNd, Backend> : detail::GatherKernel {
  [[gnu::cold]] static Status configure(const GatherNd& layer, Setup& setup, Params& p) {
    p = {};
    p.picks.of_tuples(setup, static_cast<std::size_t>(layer.batch_dims));
    return {};
  }
};

}  // namespace inlay
