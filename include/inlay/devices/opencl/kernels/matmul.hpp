// MatMul and IntegerMatMul, on both operands as they lie.
#pragma once

#include "inlay/devices/opencl/kernels/indexing.hpp"
#include "inlay/devices/opencl/kernels/integer_product.hpp"
#include "inlay/devices/opencl/kernels/tile.hpp"
#include "inlay/layers/matmul.hpp"

namespace inlay::detail::opencl {

/// `scalar` is what operands are multiplied as. The caller defines SUM, A_VALUES(v), B_VALUES(v), TIMES(w, v) and
/// FINISH(sum, i). It comes with the width of its vectors.
inline Result<std::pair<KernelSource, std::int64_t>> matmul_kernel(Lowering& at, const MatMul& layer,
                                                                   const char* scalar) {
  constexpr const char* body = R"(
const int column = id % BLOCKS * WIDTH, left = COLUMNS - column;
const int first = id / BLOCKS % TILES * TILE, matrix = id / (BLOCKS * TILES);
const int a@ = A_MATRIX + min(first + @, ROWS - 1) * A_ROW;
const int b0 = B_MATRIX + column * B_COLUMN;
SUM sum@ = (SUM)(0);
for (int k = 0; k < DEPTH; k += DEEP) {
  const INPUT in@ = A_VALUES(INPUT_AT(a@ + k * A_STEP));
{}}
if (first + @ < ROWS) { FINISH(sum@, (matrix * ROWS + first + @) * COLUMNS + column) })";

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
  kernel.define("INPUT", widened(scalar, deep));
  kernel.define("INPUT_AT(i)",
                format("convert_{}({})", widened(scalar, deep), load(at.source(0).type, deep, "p + (i)")));
  kernel.define("FACTOR", widened(scalar, width));
  const std::string address = format("q + b0 + (k + j) * {}", layer.transpose_b ? 1 : b.outer);
  const DType type = at.source(1).type;
  const std::string columns =
      ragged || b_column != 1 ? load_ragged(type, width, address, b_column) : load(type, width, address);
  kernel.define("COLUMNS_AT(j)", format("B_VALUES(convert_{}({}))", widened(scalar, width), columns));
  return std::pair(std::move(kernel), width);
}

inline Status lower_matmul(Lowering& at) {
  INLAY_TRY_ASSIGN(auto made, matmul_kernel(at, at.layer<MatMul>(), "float"));
  KernelSource& kernel = made.first;
  kernel.define("SUM", "VECTOR");
  kernel.define("A_VALUES(v)", "v");
  kernel.define("B_VALUES(v)", "v");
  kernel.define("TIMES(w, v)", "(w * v)");
  kernel.define("FINISH(sum, i)", "PUT(sum, i)");
  return at.launch(std::move(kernel));
}

inline std::string refuse_integer_matmul(const Site& site) {
  return refuse_rounding(site, site.layer<IntegerMatMul>().output);
}

inline Status lower_integer_matmul(Lowering& at) {
  const auto& layer = at.layer<IntegerMatMul>();
  INLAY_TRY_ASSIGN(auto made, matmul_kernel(at, {false, layer.transpose_b}, "int"));
  auto& [kernel, width] = made;
  IntegerProblem problem{};
  problem.product = {layer.a, layer.b.zero_point, layer.output};
  const FixedFactor fixed = problem.fixed_factor(layer.b.scale);
  const bool in_float = layer.output.rounding == Rounding::NearestEven;
  const std::int32_t factor =
      in_float ? std::bit_cast<std::int32_t>(problem.float_factor(layer.b.scale)) : fixed.mantissa;
  kernel.define("read_factors(i)", format("((FACTOR)({}))", factor));
  kernel.define("read_shifts(i)", format("((FACTOR)({}))", fixed.shift));
  kernel.define("SUM", widened("uint", width));
  kernel.define("A_VALUES(v)", format("(v - ({}))", layer.a.zero_point));
  kernel.define("B_VALUES(v)", format("(v - ({}))", layer.b.zero_point));
  kernel.define("TIMES(w, v)", format("as_{}(w * v)", widened("uint", width)));
  kernel.define("FINISH(sum, i)", integer_finish(layer.output, width));
  return at.launch(std::move(kernel));
}

}  // namespace inlay::detail::opencl
