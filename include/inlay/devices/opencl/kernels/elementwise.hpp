// Unary, Binary and Cast. A work-item computes one vector.
#pragma once

#include "inlay/devices/opencl/kernels/activation.hpp"
#include "inlay/devices/opencl/kernels/indexing.hpp"
#include "inlay/devices/opencl/kernels/lowering.hpp"
#include "inlay/layers/binary.hpp"
#include "inlay/layers/cast.hpp"

namespace inlay::detail::opencl {

/// A kernel whose `statements` give v, the elements of an output from i on.
inline KernelSource map_kernel(const Lowering& at, const std::string& statements, std::int64_t width,
                               std::size_t output = 0) {
  KernelSource kernel(format("const int i = id * WIDTH;\nVECTOR v;\n{}\nwrite_y(v, i);", statements),
                      at.output(output).shape.product() / width);
  kernel.writes(at.target(output), width);
  return kernel;
}

/// The same, with read_a(i) and read_b(i) for the first `inputs` inputs, broadcast to the output.
inline KernelSource broadcast_kernel(const Lowering& at, std::size_t inputs, const std::string& statements,
                                     std::int64_t width) {
  KernelSource kernel = map_kernel(at, statements, width);
  for (std::size_t i = 0; i < inputs; ++i) {
    Strides::broadcasting(at.shape(i), at.output().shape).reads(kernel, i == 0 ? "a" : "b", at.source(i), width);
  }
  return kernel;
}

inline std::int64_t output_width(const Site& site) { return width_for(site.output().shape.product()); }

inline Status lower_unary(Lowering& at) {
  KernelSource kernel = broadcast_kernel(at, 1, "v = read_a(i);\nACTIVATE(v);", output_width(at));
  define_activation(kernel, at.layer<Unary>());
  return at.launch(std::move(kernel));
}

/// Statements that compute v from p and q; empty if there are none for this operation.
inline std::string binary_formula(BinaryOp op) {
  // A GPU's quotient may be 2.5 ulp off, which a floor would show. One correction makes whole ones exact.
  constexpr const char* quotient = R"(v = p / q;
const VECTOR excess = fma(-v, q, p) / q;
v = ((fabs(excess) > 0.0f) & (fabs(excess) < INFINITY)) ? v + excess : v;)";
  switch (op) {
    case BinaryOp::Add: return "v = p + q;";
    case BinaryOp::Sub: return "v = p - q;";
    case BinaryOp::Mul: return "v = p * q;";
    case BinaryOp::Div: return quotient;
    case BinaryOp::FloorDiv: return format("{}\nv = floor(v);", quotient);
    case BinaryOp::Min: return "v = ((p < q) | isnan(p)) ? p : q;";
    case BinaryOp::Max: return "v = ((p > q) | isnan(p)) ? p : q;";
    case BinaryOp::Prelu: return "v = p < 0.0f ? p * q : p;";
    case BinaryOp::SquaredDifference: return "v = (p - q) * (p - q);";
    case BinaryOp::Pow: return "v = pow(p, q);";
    case BinaryOp::Remainder: return "v = fmod(p, q);";
    case BinaryOp::Mod: return "v = fmod(p, q);\nv = ((v != 0.0f) & ((v < 0.0f) != (q < 0.0f))) ? v + q : v;";
    case BinaryOp::Atan2: return "v = atan2(p, q);";
    default: return "";
  }
}

inline std::string refuse_binary(const Site& site) {
  const BinaryOp op = site.layer<Binary>().op;
  return binary_formula(op).empty() ? format("it has no kernel for {}", op) : only_float32(site);
}

inline Status lower_binary(Lowering& at) {
  const auto& layer = at.layer<Binary>();
  const std::string statements =
      format("const VECTOR p = read_a(i), q = read_b(i);\n{}\nACTIVATE(v);", binary_formula(layer.op));
  KernelSource kernel = broadcast_kernel(at, 2, statements, output_width(at));
  define_activation(kernel, layer.activation);
  return at.launch(std::move(kernel));
}

inline std::string refuse_cast(const Site& site) {
  const DType from = site.type(0);
  const DType to = site.output().type;
  const bool fits =
      std::max(size_of(from), size_of(to)) <= 4 && is_float(to) && to != DType::BFloat16 && !site.layer<Cast>().bitwise;
  return fits ? "" : format("it has no kernel for this cast from {} to {}", from, to);
}

inline Status lower_cast(Lowering& at) {
  const std::int64_t width = output_width(at);
  const std::string statement = format("v = {}(read_a(i));", widened("convert_float", width));
  return at.launch(broadcast_kernel(at, 1, statement, width));
}

}  // namespace inlay::detail::opencl
