// The CacheUpdate kernel. Where the output lies on the cache, as when it is carried, only the entries move.
#pragma once

#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/attention.hpp"

namespace inlay {

template <class Backend>
struct Kernel<CacheUpdate, Backend> {
  /// Each tensor is [lines, positions, pieces, piece_bytes]. The batch lies among the lines, or else among the pieces.
  struct Params {
    std::size_t lines;
    std::size_t cached;
    std::size_t entries;
    std::size_t length;
    std::size_t pieces;
    std::size_t piece_bytes;
    std::size_t batch;
    /// The consecutive lines that belong to one index of the batch. 0 if it lies among the pieces.
    std::size_t batch_lines;
  };

  [[gnu::cold]] static Status configure(const CacheUpdate& layer, Setup& setup, Params& p) {
    const Shape& shape = setup.output().shape;
    const std::size_t axis = detail::wrap_axis(layer.axis, shape.rank());
    const std::size_t batch_axis = detail::wrap_axis(layer.batch_axis, shape.rank());
    const std::size_t inner = std::max(axis, batch_axis) + 1;
    p = {.lines = shape.count(0, axis),
         .cached = setup.shape(0).count(axis, axis + 1),
         .entries = setup.shape(1).count(axis, axis + 1),
         .length = shape.count(axis, axis + 1),
         .pieces = shape.count(axis + 1, inner),
         .piece_bytes = shape.count(inner) * size_of(setup.type(0)),
         .batch = shape.count(batch_axis, batch_axis + 1),
         .batch_lines = batch_axis < axis ? shape.count(batch_axis + 1, axis) : 0};
    return {};
  }

  static Fault run(const Params& p, const Operands& io) {
    const std::span starts(io.input<std::int64_t>(2), p.batch);
    const auto length = static_cast<std::int64_t>(p.length);
    for (const std::int64_t start : starts) {
      if (start < 0 || start > length - static_cast<std::int64_t>(p.entries)) {
        return {"the entries from position {} on do not fit a cache of length {}", start, length};
      }
    }
    const std::size_t position_bytes = p.pieces * p.piece_bytes;
    const auto* entry = io.input<std::byte>(1);
    for (std::size_t line = 0; line < p.lines; ++line) {
      std::byte* output = io.output<std::byte>() + line * p.length * position_bytes;
      if (const std::byte* cache = io.input<std::byte>(0) + line * p.cached * position_bytes; cache != output) {
        detail::copy_bytes(output, cache, p.cached * position_bytes);
      }
      std::memset(output + p.cached * position_bytes, 0, (p.length - p.cached) * position_bytes);
      for (std::size_t piece = 0; piece < p.entries * p.pieces; ++piece, entry += p.piece_bytes) {
        const std::int64_t start = starts[(p.batch_lines != 0 ? line / p.batch_lines : piece) % p.batch];
        std::memcpy(output + static_cast<std::size_t>(start) * position_bytes + piece * p.piece_bytes, entry,
                    p.piece_bytes);
      }
    }
    return {};
  }
};

}  // namespace inlay
