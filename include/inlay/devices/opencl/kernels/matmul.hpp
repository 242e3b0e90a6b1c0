// MatMul, on both operands as they lie.
#pragma once

#include "inlay/devices/opencl/kernels/indexing.hpp"
#include "inlay/devices/opencl/kernels/tile.hpp"
#include "inlay/layers/matmul.hpp"

namespace inlay::detail::opencl {

inline Status lower_matmul(Lowering& at) {
  constexpr const char* body = R"(
const int column = id % BLOCKS * WIDTH, left = COLUMNS - column;
const int first = id / BLOCKS % TILES * TILE, matrix = id / (BLOCKS * TILES);
const int a@ = A_MATRIX + min(first + @, ROWS - 1) * A_ROW;
const int b0 = B_MATRIX + column * B_COLUMN;
VECTOR sum@ = (VECTOR)(0.0f);
for (int k = 0; k < DEPTH; k += DEEP) {
  const INPUT in@ = INPUT_AT(a@ + k * A_STEP);
{}}
if (first + @ < ROWS) { PUT(sum@, (matrix * ROWS + first + @) * COLUMNS + column) })";
  const auto& layer = at.layer<MatMul>();
  const MatMulSide a = matmul_side(at.shape(0), !layer.transpose_a);
  const MatMulSide b = matmul_side(at.shape(1), layer.transpose_b);
  INLAY_TRY_ASSIGN(const Shape batch, broadcast(a.batch, b.batch));
  const std::int64_t a_step = layer.transpose_a ? a.outer : 1;
  const std::int64_t b_column = layer.transpose_b ? b.inner : 1;
  // Columns that lie apart cost a load each, so their tile stays narrow.
  const std::int64_t width = std::min<std::int64_t>(tile_width(at.device, b.outer), b_column == 1 ? 16 : 4);
  const std::int64_t blocks = divide_up(b.outer, width);
  const std::int64_t rows = tile_rows(at.device, a.outer, batch.product() * a.outer * blocks);
  const std::int64_t deep = a_step == 1 ? tile_depth(at.device, a.inner) : 1;
  const bool ragged = b.outer % width != 0;

  KernelSource kernel(format(body, multiply_tile(deep)), batch.product() * divide_up(a.outer, rows) * blocks);
  kernel.rows = rows;
  kernel.takes("p", at.source(0));
  kernel.takes("q", at.source(1));
  define_put(kernel, at.target(), width, ragged);
  for (const auto& [name, side] : {std::pair("A_MATRIX", &a), std::pair("B_MATRIX", &b)}) {
    const std::string matrix = Strides::broadcasting(side->batch, batch).offset("matrix");
    kernel.define(name, format("{} * {}", matrix, side->outer * side->inner));
  }
  kernel.define("ROWS", a.outer);
  kernel.define("COLUMNS", b.outer);
  kernel.define("DEPTH", a.inner);
  kernel.define("TILE", rows);
  kernel.define("TILES", divide_up(a.outer, rows));
  kernel.define("BLOCKS", blocks);
  kernel.define("DEEP", deep);
  kernel.define("A_ROW", layer.transpose_a ? 1 : a.inner);
  kernel.define("A_STEP", a_step);
  kernel.define("B_COLUMN", b_column);
  kernel.define("INPUT", widened("float", deep));
  kernel.define("INPUT_AT(i)", load(at.source(0).type, deep, "p + (i)"));
  kernel.define("FACTOR", "VECTOR");
  kernel.define("TIMES(w, v)", "(w * v)");
  const std::string address = format("q + b0 + (k + j) * {}", layer.transpose_b ? 1 : b.outer);
  const DType type = at.source(1).type;
  kernel.define("COLUMNS_AT(j)",
                ragged || b_column != 1 ? load_ragged(type, width, address, b_column) : load(type, width, address));
  return at.launch(std::move(kernel));
}

}  // namespace inlay::detail::opencl
