// The tuned Dense kernel.
#pragma once

#include "inlay/kernels/common/weights.hpp"
#include "inlay/kernels/matmul/blocked_product.hpp"
#include "inlay/layers/matmul.hpp"

namespace inlay {
namespace detail {

struct DenseLayout {
  GemmTile tile{};
  std::size_t columns = 0;
  std::size_t depth = 0;

  static DenseLayout of(const Shape& weights, const GemmTile& tile) {
    return {tile, weights.count(0, 1), weights.count(1)};
  }

  static PackedFormat format() { return PackedFormat::FloatPanels; }
  [[nodiscard]] std::size_t size() const { return packed_gemm_size(tile, columns, depth); }

  [[gnu::cold]] void pack(const float* weights, const float* bias, float* packed) const {
    pack_gemm<float>(tile, columns, depth, {weights, depth, 1, bias}, packed);
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Dense, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    detail::DenseLayout layout;
    DType short_weights;
    detail::Blocking blocking;
    detail::Epilogue epilogue;
  };

  [[gnu::cold]] static Status pack(const Dense& /*layer*/, Packing& packing) {
    if (!detail::has_constant_weights(packing)) {
      return {};
    }
    if (detail::has_short_weights(packing)) {
      return detail::pack_short_panels(packing, 1);
    }
    return detail::pack_weights(packing, detail::DenseLayout::of(packing.shape(1), packing.target().floats));
  }

  [[gnu::cold]] static Status configure(const Dense& layer, Setup& setup, Params& p) {
    p.layout = detail::DenseLayout::of(setup.shape(1), setup.target().floats);
    p.short_weights = detail::short_panel_type(setup);
    p.blocking = detail::Blocking::of(setup.target(), setup.output().count() / p.layout.columns, p.layout.columns,
                                      p.layout.depth, p.layout.depth * sizeof(Scalar), p.short_weights);
    p.epilogue = detail::Epilogue::of(layer.activation);
    setup.request_scratch(detail::late_packing_bytes(setup, p.layout), detail::panel_scratch_bytes(setup, p.layout));
    setup.allow_in_place(3);
    setup.name_kernel("gemm");
    return detail::require_product_types<Scalar>(setup);
  }

  static void run(const Params& p, const Operands& io) {
    detail::multiply(
        detail::micro_kernels<Backend>(io), p.blocking,
        {io.input<Scalar>(0), p.layout.depth, detail::packed_weights<Scalar>(io, p.layout), io.output<Scalar>(),
         p.layout.columns, io.input<Scalar>(3), p.layout.columns, p.epilogue, p.short_weights},
        io);
  }
};

}  // namespace inlay
