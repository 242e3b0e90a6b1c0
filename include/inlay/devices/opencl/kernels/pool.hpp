// Pool, and the maximum of IntegerPool. A work-item computes one vector of channels.
#pragma once

#include "inlay/devices/opencl/kernels/elementwise.hpp"
#include "inlay/devices/opencl/kernels/window.hpp"
#include "inlay/layers/integer_maps.hpp"

namespace inlay::detail::opencl {

/// Needs EMPTY for a window that covers no input, MERGE(p, q) for two elements, and FINISH.
inline KernelSource pool_kernel(const Lowering& at, const Pool& layer) {
  constexpr const char* statements = R"(
const int pixel = i / IN_CHANNELS, line = pixel / OUT_X, plane = line / OUT_Y;
const int x0 = pixel % OUT_X * STRIDE_X - BEFORE_X;
const int y0 = line % OUT_Y * STRIDE_Y - BEFORE_Y;
const int z0 = plane % OUT_Z * STRIDE_Z - BEFORE_Z;
int count = 0;
v = (VECTOR)(EMPTY);
for (int kz = TAPS_BEFORE(Z, z0, 0); kz < TAPS_BEFORE(Z, z0, IN_Z); ++kz)
for (int ky = TAPS_BEFORE(Y, y0, 0); ky < TAPS_BEFORE(Y, y0, IN_Y); ++ky)
for (int kx = TAPS_BEFORE(X, x0, 0); kx < TAPS_BEFORE(X, x0, IN_X); ++kx) {
  const int from = ((plane / OUT_Z * IN_Z + z0 + kz * DILATION_Z) * IN_Y + y0 + ky * DILATION_Y) * IN_X;
  const VECTOR next = read_x((from + x0 + kx * DILATION_X) * IN_CHANNELS + i % IN_CHANNELS);
  if (count++ == 0) v = next;
  else v = MERGE(v, next);
}
FINISH;)";
  const std::int64_t width = width_for(at.shape(0).back());
  KernelSource kernel = map_kernel(at, statements, width);
  kernel.reads("x", at.source(0), width);
  define_window(kernel, Geometry::sliding(layer.window, at.shape(0), layer.kernel, layer.overhang));
  kernel.define("TAPS_BEFORE(axis, start, end)",
                "min((max((end) - start, 0) + DILATION_##axis - 1) / DILATION_##axis, TAPS_##axis)");
  return kernel;
}

inline std::string refuse_pool(const Site& site) {
  const std::string reason = only_float32(site);
  return reason.empty() ? refuse_window(site.layer<Pool>().window, site.layer<Pool>().kernel) : reason;
}

inline Status lower_pool(Lowering& at) {
  const auto& layer = at.layer<Pool>();
  KernelSource kernel = pool_kernel(at, layer);
  kernel.define("EMPTY", layer.op == PoolOp::Max ? "-FLT_MAX" : "0.0f");
  kernel.define("MERGE(p, q)", layer.op == PoolOp::Max ? "(p < q ? q : p)" : "(p + q)");
  kernel.define("PADDED(axis, start)", "(float)TAPS_BEFORE(axis, start, IN_##axis + AFTER_##axis)");
  const char* divisor = layer.count_padding ? "PADDED(X, x0) * PADDED(Y, y0) * PADDED(Z, z0)" : "(float)count";
  kernel.define("FINISH", layer.op == PoolOp::Average ? format("if (count > 0) v /= {}", divisor) : "");
  return at.launch(std::move(kernel));
}

inline std::string refuse_integer_pool(const Site& site) {
  const Pool& layer = site.layer<IntegerPool>().pool;
  return layer.op == PoolOp::Max ? refuse_window(layer.window, layer.kernel)
                                 : format("it has no kernel for {}", layer.op);
}

inline Status lower_integer_pool(Lowering& at) {
  const auto& layer = at.layer<IntegerPool>();
  const auto constant = [&](std::int32_t number) { return format("({})({})", stored_name(at.type(0)), number); };
  KernelSource kernel = pool_kernel(at, layer.pool);
  kernel.define("EMPTY", constant(layer.ends.output.lowest()));
  kernel.define("MERGE(p, q)", "max(p, q)");
  kernel.define("FINISH", format("v = clamp(v, (VECTOR)(EMPTY), (VECTOR)({}))", constant(layer.ends.output.highest())));
  return at.launch(std::move(kernel));
}

}  // namespace inlay::detail::opencl
