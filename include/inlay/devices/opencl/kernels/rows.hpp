// Reduce, Softmax, LayerNorm and Lrn: the layers that fold a row of elements. On a GPU a work-group shares a long row.
#pragma once

#include "inlay/devices/opencl/kernels/elementwise.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/reduce.hpp"

namespace inlay::detail::opencl {

/// A vector holds either four elements of one row, or one element each of four rows.
struct Rows {
  Strides starts;
  Strides steps;
  bool along = false;
  std::int64_t width = 1;

  Rows(const Shape& shape, const Dims& folded) {
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      (has_axis(folded, axis) ? steps : starts).push(shape[axis], shape.product(axis + 1));
    }
    along = steps.is_aligned(4);
    width = along || starts.is_aligned(4) ? 4 : 1;
  }

  /// `statements` may use:
  ///   FOLD(total, identity, OP, term)   folds `term`, an expression of element v, into every lane of `total`
  ///   EACH { ... }                      visits this item's share of the row, with k for the element and AT its offset
  [[nodiscard]] KernelSource kernel(const Lowering& at, const std::string& statements) const {
    const std::int64_t step = along ? width : 1;
    const std::int64_t rows_each = along ? 1 : width;
    const std::int64_t items = starts.count() / rows_each;
    // Rows that lie side by side are read best by an item each, once there are enough of them to fill the device.
    const std::int64_t most_groups = along || steps.is_aligned(1) ? 1 << 20 : 256 * at.device.compute_units;
    const bool shares = at.device.is_gpu && steps.count() / step >= 32 && items <= most_groups;
    const std::string shared = shares ? format("local VECTOR partial[{}];\n", most_cooperating) : "";
    KernelSource source(
        format("{}const int row = id * {}, start = {};\n{}", shared, rows_each, starts.offset("row"), statements),
        items);
    source.cooperates = shares;
    source.reads("x", at.source(0), width);
    source.writes(at.target(), width);
    source.define("COUNT", steps.count());
    source.define("LANE", shares ? "(int)get_local_id(0)" : "0");
    source.define("LANES", shares ? "(int)get_local_size(0)" : "1");
    source.define("STEP", format("(LANES * {})", step));
    source.define("FIRST", format("(LANE * {})", step));
    source.define("AT", format("(start + {})", steps.offset("k")));
    source.define("EACH", "for (int k = FIRST; k < COUNT; k += STEP)");
    source.define("SUM(p, q)", "((p) + (q))");
    source.define("PRODUCT(p, q)", "((p) * (q))");
    source.define("LEAST(p, q)", "(((p) < (q)) | isnan(p) ? (p) : (q))");
    source.define("MOST(p, q)", "(((p) > (q)) | isnan(p) ? (p) : (q))");
    source.define("FOLD(total, identity, OP, term)",
                  format("{} {} {}", fold_own, shares ? fold_group : "", along ? fold_lanes : ""));
    return source;
  }

 private:
  /// In pieces, which bounds the rounding error of a long sum.
  static constexpr const char* fold_own =
      "VECTOR total = (VECTOR)(identity);"
      "for (int piece = FIRST; piece < COUNT; piece += 256 * STEP) {"
      "  VECTOR part = (VECTOR)(identity);"
      "  for (int k = piece; k < min(COUNT, piece + 256 * STEP); k += STEP) {"
      "    const VECTOR v = read_x(AT), next = term;"
      "    part = OP(part, next);"
      "  }"
      "  total = OP(total, part);"
      "}";
  static constexpr const char* fold_group =
      "partial[LANE] = total;"
      "barrier(CLK_LOCAL_MEM_FENCE);"
      "for (int reach = LANES / 2; reach > 0; reach /= 2) {"
      "  if (LANE < reach) partial[LANE] = OP(partial[LANE], partial[LANE + reach]);"
      "  barrier(CLK_LOCAL_MEM_FENCE);"
      "}"
      "total = partial[0];"
      "barrier(CLK_LOCAL_MEM_FENCE);";
  static constexpr const char* fold_lanes = "total = OP(total, total.yxwz); total = OP(total, total.zwxy);";
};

inline Status lower_reduce(Lowering& at) {
  constexpr std::array folds{
      "FOLD(result, 0.0f, SUM, v)",
      "FOLD(result, 0.0f, SUM, v)\nresult /= (float)COUNT;",
      "FOLD(result, 1.0f, PRODUCT, v)",
      "FOLD(result, INFINITY, LEAST, v)",
      "FOLD(result, -INFINITY, MOST, v)",
      "FOLD(top, -INFINITY, MOST, v)\ntop = isinf(top) ? (VECTOR)(0.0f) : top;\n"
      "FOLD(result, 0.0f, SUM, exp(v - top))\nresult = log(result) + top;",
  };
  const auto& layer = at.layer<Reduce>();
  INLAY_TRY_ASSIGN(const Dims axes, reduced_axes(at, layer.empty_means_all));
  const Rows rows(at.shape(0), axes);
  const std::string write = rows.along ? store(at.target().type, 1, "y + row", "result.x") : "write_y(result, row)";
  return at.launch(rows.kernel(at, format("{}\nif (LANE == 0) {};", folds[static_cast<std::size_t>(layer.op)], write)));
}

inline Status lower_softmax(Lowering& at) {
  const auto& layer = at.layer<Softmax>();
  const Rows rows(at.shape(0), {static_cast<std::int64_t>(wrap_axis(layer.axis, at.shape(0).rank()))});
  // The extreme is subtracted before scaling, so that it gives exactly 0.
  const std::string statements =
      format("FOLD(top, {}, v)\nFOLD(sum, 0.0f, SUM, exp(SHIFTED(v)))\n{}",
             layer.scale < 0 ? "INFINITY, LEAST" : "-INFINITY, MOST",
             layer.log ? "sum = log(sum);\nEACH { write_y(SHIFTED(read_x(AT)) - sum, AT); }"
                       : "sum = 1.0f / sum;\nEACH { write_y(exp(SHIFTED(read_x(AT))) * sum, AT); }");
  KernelSource kernel = rows.kernel(at, statements);
  kernel.define("SHIFTED(v)", format("(((v) - top) * {})", literal(layer.scale)));
  return at.launch(std::move(kernel));
}

/// The mean comes first and the deviations after, which stays accurate far from zero.
inline Status lower_layer_norm(Lowering& at) {
  const auto& layer = at.layer<LayerNorm>();
  const std::size_t rank = at.shape(0).rank();
  const Rows rows(at.shape(0), axis_range(wrap_axis(layer.axis, rank), rank));
  const std::string statements = format(
      "{}\nFOLD(squares, 0.0f, SUM, (v - mean) * (v - mean))\n"
      "const VECTOR factor = rsqrt(squares / (float)COUNT + {});\n"
      "EACH { write_y((read_x(AT) - mean) * factor{}{}, AT); }",
      layer.subtract_mean ? "FOLD(mean, 0.0f, SUM, v)\nmean /= (float)COUNT;" : "const float mean = 0.0f;",
      literal(layer.epsilon), at.has(1) ? " * read_scale(k)" : "", at.has(2) ? " + read_bias(k)" : "");
  KernelSource kernel = rows.kernel(at, statements);
  for (const auto& [i, name] : {std::pair(1U, "scale"), std::pair(2U, "bias")}) {
    if (at.has(i)) {
      kernel.reads(name, at.source(i), rows.along ? rows.width : 1);
    }
  }
  return at.launch(std::move(kernel));
}

inline Status lower_lrn(Lowering& at) {
  constexpr const char* statements = R"(
const int c = i % CHANNELS;
float sum = 0.0f;
for (int k = -min(c, BEFORE); k <= min(CHANNELS - 1 - c, AFTER); ++k) sum += read_a(i + k) * read_a(i + k);
v = read_a(i) / pow(BIAS + ALPHA * sum, BETA);)";
  const auto& layer = at.layer<Lrn>();
  KernelSource kernel = broadcast_kernel(at, 1, statements, 1);
  kernel.define("CHANNELS", at.shape(0).back());
  kernel.define("BEFORE", layer.before);
  kernel.define("AFTER", layer.after);
  kernel.define("ALPHA", literal(layer.alpha));
  kernel.define("BETA", literal(layer.beta));
  kernel.define("BIAS", literal(layer.bias));
  return at.launch(std::move(kernel));
}

}  // namespace inlay::detail::opencl
