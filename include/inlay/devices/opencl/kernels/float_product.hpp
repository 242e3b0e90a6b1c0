// Conv, ConvTranspose and Dense in float32, with the bias, the residual and the activation applied in registers.
#pragma once

#include "inlay/devices/opencl/kernels/activation.hpp"
#include "inlay/devices/opencl/kernels/product.hpp"
#include "inlay/layers/matmul.hpp"

namespace inlay::detail::opencl {

template <class L>
std::int64_t groups_of([[maybe_unused]] const Site& site) {
  if constexpr (requires { &L::groups; }) {
    return site.layer<L>().groups;
  } else {
    return 1;
  }
}

template <class L>
Window window_of([[maybe_unused]] const Site& site) {
  if constexpr (requires { &L::window; }) {
    return site.layer<L>().window;
  } else {
    return {};
  }
}

template <class L>
Geometry geometry_of(const Site& site) {
  if constexpr (std::is_same_v<L, ConvTranspose>) {
    const auto axis = [&](std::size_t i) {
      return spread_window(site.layer<L>(), i, site.shape(0)[i + 1], site.shape(1)[i + 1]);
    };
    return Geometry::of(site.shape(0), axis);
  } else {
    return site.shape(1).rank() == 2 ? line_of_pixels(site) : sliding_geometry(site, window_of<L>(site));
  }
}

template <class L>
std::string refuse_float_product(const Site& site) {
  const std::string reason = only_float32(site);
  return reason.empty() ? refuse_product(site, window_of<L>(site), groups_of<L>(site)) : reason;
}

/// Weights that came in 16 bits stay so. With `half_storage` float32 becomes float16, if that can hold them.
inline Result<Tensor> pack_weights(const Site& site, const ProductLayout& layout, bool half_storage) {
  const std::int64_t depth = layout.taps * layout.channels;
  const auto pack_as = [&]<class Packed, class Stored>(Packed /*tag*/, const Stored* weights) {
    return layout.pack<Packed>(
        depth, [&](std::size_t o, std::size_t k) { return Packed(weights[o * static_cast<std::size_t>(depth) + k]); });
  };
  if (site.type(1) != DType::Float32) {
    return site.type(1) == DType::Float16 ? pack_as(Half(), site.data<Half>(1))
                                          : pack_as(BFloat16(), site.data<BFloat16>(1));
  }
  const auto* weights = site.data<float>(1);
  const bool halves = half_storage && std::all_of(weights, weights + site.input(1).count(),
                                                  [](float w) { return std::fabs(w) <= largest_half; });
  return halves ? pack_as(Half(), weights) : pack_as(0.0F, weights);
}

inline Result<std::vector<Tensor>> pack_floats(const Site& site, const ProductLayout& layout, bool half_storage) {
  const auto bias = [&](std::size_t o, std::size_t /*k*/) { return site.has(2) ? site.data<float>(2)[o] : 0.0F; };
  std::vector<Tensor> packed(2);
  INLAY_TRY_ASSIGN(packed[0], pack_weights(site, layout, half_storage));
  INLAY_TRY_ASSIGN(packed[1], layout.pack<float>(1, bias));
  return packed;
}

template <class L>
Result<std::vector<Tensor>> pack_float_product(const Site& site, const PackOptions& options) {
  return pack_floats(site, {site, groups_of<L>(site)}, options.half_storage);
}

template <class L>
Status lower_float_product(Lowering& at) {
  const ProductLayout layout(at, groups_of<L>(at));
  INLAY_TRY_ASSIGN(KernelSource kernel,
                   product_kernel(at, layout, geometry_of<L>(at), std::is_same_v<L, ConvTranspose>, "float"));
  std::string residual;
  if (at.has(3)) {
    const DType type = at.source(3).type;
    kernel.takes("residual", at.source(3));
    residual = format("v += {}; ", layout.ragged() ? load_ragged(type, layout.width, "residual + (i)")
                                                   : load(type, layout.width, "residual + (i)"));
  }
  define_activation(kernel, at.layer<L>().activation);
  kernel.define("SUM", "VECTOR");
  kernel.define("WEIGHTS(v)", "v");
  kernel.define("INPUTS(v)", "v");
  kernel.define("TIMES(w, v)", "(w * v)");
  kernel.define("FINISH(v, i)", residual + "ACTIVATE(v); PUT(v, i)");
  return at.launch(std::move(kernel));
}

}  // namespace inlay::detail::opencl
