// The elementwise layers on stored integers. They give the CPU's bits, although a GPU's division is not exact.
#pragma once

#include "inlay/devices/opencl/kernels/elementwise.hpp"
#include "inlay/graph/builder.hpp"
#include "inlay/layers/integer.hpp"
#include "inlay/layers/quantize.hpp"

namespace inlay::detail::opencl {

inline std::string only_bytes(const Site& site) { return refuse_type(site.type(0), size_of(site.type(0)) == 1); }

/// For Quantize and Dequantize. The bounds keep every step clear of overflow, and of denormals that a GPU may flush.
inline std::string refuse_scaling(const Site& site) {
  const DType real = std::min(site.type(0), site.output().type);
  const DType stored = std::max(site.type(0), site.output().type);
  if (real != DType::Float32 || site.type(1) != real || size_of(stored) > 2) {
    return format("it has no kernel from {} to {}", site.type(0), site.output().type);
  }
  if (site.input(1).count() != 1) {
    return "it has no kernel for more than one scale";
  }
  return site.real(1) >= 0x1p-60 && site.real(1) <= 0x1p60 ? "" : format("its scale is {}", site.real(1));
}

/// Two corrections by fma turn a product with the rounded reciprocal into the correctly rounded quotient.
inline Status lower_quantize(Lowering& at) {
  constexpr const char* statements = R"(
REAL p = read_a(i);
p = isnan(p) ? (REAL)(0.0f) : clamp(p, -131072.0f * SCALE, 131072.0f * SCALE);
REAL q = p * RECIPROCAL;
q = fma(fma(-q, SCALE, p), RECIPROCAL, q);
q = fma(fma(-q, SCALE, p), RECIPROCAL, q);
v = NARROW(TO_INT(ROUND(q)) + ZERO);)";
  const std::int64_t width = output_width(at);
  const auto scale = static_cast<float>(at.real(1));
  KernelSource kernel = broadcast_kernel(at, 1, statements, width);
  kernel.define("REAL", widened("float", width));
  kernel.define("SCALE", format("((REAL)({}))", literal(scale)));
  kernel.define("RECIPROCAL", format("((REAL)({}))", literal(1 / scale)));
  kernel.define("ROUND", at.layer<Quantize>().rounding == Rounding::NearestEven ? "rint" : "round");
  kernel.define("TO_INT", widened("convert_int", width));
  kernel.define("NARROW", format("convert_{}_sat", loaded_name(at.output().type, width)));
  kernel.define("ZERO", at.has(2) ? at.integer(2) : 0);
  return at.launch(std::move(kernel));
}

inline Status lower_dequantize(Lowering& at) {
  const std::int64_t width = output_width(at);
  const std::string statement = format("v = ({}(read_a(i)) - (float)({})) * {};", widened("convert_float", width),
                                       at.has(2) ? at.integer(2) : 0, literal(static_cast<float>(at.real(1))));
  return at.launch(broadcast_kernel(at, 1, statement, width));
}

/// Gives each element the entry of `table` that `place` computes from the inputs, as ints.
inline Status look_up(Lowering& at, std::size_t inputs, const Memory& table, const std::string& place) {
  const std::int64_t width = output_width(at);
  const auto entry = [&](std::int64_t lane) { return width == 1 ? "table[place]" : format("table[place.s{}]", lane); };
  const std::string statements =
      format("const {} place = {};\nv = {};", widened("int", width), place, gather(table.type, width, entry));
  KernelSource kernel = broadcast_kernel(at, inputs, statements, width);
  kernel.takes("table", table);
  kernel.define("RANK(v)", format("({}(v) + {})", widened("convert_int", width), -lowest_stored(at.type(0))));
  return at.launch(std::move(kernel));
}

inline Status lower_lookup(Lowering& at) { return look_up(at, 1, at.source(1), "RANK(read_a(i))"); }

/// The CPU's results for every pair of bytes: 64 KB that serve every operation and rounding.
inline Result<std::vector<Tensor>> pack_integer_binary(const Site& site, const PackOptions& options) {
  INLAY_TRY_ASSIGN(Tensor bytes, Tensor::allocate({site.type(0), {256}}));
  for (std::size_t i = 0; i < 256; ++i) {
    store_element(site.type(0), bytes.mutable_data(), i, lowest_stored(site.type(0)) + static_cast<std::int64_t>(i));
  }
  GraphBuilder builder;
  builder.output("table",
                 builder.add(site.node.op, {builder.constant(bytes.reshaped({256, 1})), builder.constant(bytes)}));
  INLAY_TRY_ASSIGN(Graph pairs, builder.build());
  return options.host.evaluate(std::move(pairs));
}

inline Status lower_integer_binary(Lowering& at) {
  return look_up(at, 2, at.packed(0), "RANK(read_a(i)) * 256 + RANK(read_b(i))");
}

}  // namespace inlay::detail::opencl
