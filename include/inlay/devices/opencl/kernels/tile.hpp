// What the register-tiled products share. A work-item sums a few rows by one vector of columns.
#pragma once

#include "inlay/devices/opencl/kernels/lowering.hpp"

namespace inlay::detail::opencl {

/// Of one vector. With four rows, 8 columns keep a GPU's thread within Mali's 64 registers; a CPU wants two vectors.
inline std::int64_t tile_width(const Capabilities& device, std::int64_t columns) {
  if (!device.is_gpu && columns % 16 == 0) {
    return 16;
  }
  if (columns % 8 == 0 && (!device.is_gpu || columns >= 64)) {
    return 8;
  }
  return columns == 1 ? 1 : 4;
}

/// On a GPU, fewer where a tall tile would leave too few work-items to hide the latency of memory.
inline std::int64_t tile_rows(const Capabilities& device, std::int64_t rows, std::int64_t vectors) {
  std::int64_t tile = device.is_gpu ? 4 : 6;
  while (device.is_gpu && tile > 1 && vectors / tile < 256 * device.compute_units) {
    tile /= 2;
  }
  return divide_up(rows, divide_up(rows, tile));
}

/// How many blocks of columns consecutive work-items take: a cache line's worth, if that divides `blocks`.
inline std::int64_t tile_neighbours(std::int64_t blocks, std::int64_t width) {
  std::int64_t neighbours = std::min(blocks, 32 / width);
  while (blocks % neighbours != 0) {
    --neighbours;
  }
  return neighbours;
}

/// The elements of each row that one turn of the inner loop loads. A CPU broadcasts them from memory instead.
inline std::int64_t tile_depth(const Capabilities& device, std::int64_t depth) {
  return device.is_gpu ? width_for(depth) : 1;
}

/// Lines that add to each sum@ the `depth` lanes of in@ times COLUMNS_AT(0), COLUMNS_AT(1) and so on.
inline std::string multiply_tile(std::int64_t depth) {
  std::string lines;
  for (std::int64_t j = 0; j < depth; ++j) {
    lines += format("const FACTOR w{} = COLUMNS_AT({});\nsum@ += TIMES(w{}, in@{});\n", j, j, j,
                    depth == 1 ? "" : format(".s{}", j));
  }
  return lines;
}

/// An expression for a vector at `address`, whose lanes are `step` apart. Those from `left` on repeat the last one.
inline std::string load_ragged(DType type, std::int64_t width, const std::string& address, std::int64_t step = 1) {
  return gather(type, width,
                [&](std::int64_t j) { return load(type, 1, format("{} + min({}, left - 1) * {}", address, j, step)); });
}

/// Adds y, and the statement PUT(v, i). If `ragged`, rows are no whole vectors, and it stores `left` lanes at most.
inline void define_put(KernelSource& kernel, const Memory& y, std::int64_t width, bool ragged) {
  kernel.writes(y, width);
  std::string lanes;
  for (std::int64_t j = 0; ragged && j < width; ++j) {
    lanes += format("if (left > {}) {}; ", j, store(y.type, 1, format("y + (i) + {}", j), format("v.s{}", j)));
  }
  kernel.define("PUT(v, i)", ragged ? lanes : "write_y(v, i);");
}

}  // namespace inlay::detail::opencl
