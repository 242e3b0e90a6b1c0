// Weights are packed once if they are constants, and on every run if the graph computes them. They are input 1, and the
// bias is input 2. A `Layout` has format(), size() in elements, and pack(weights, bias, packed) on floats.
#pragma once

#include <vector>

#include "inlay/core/convert.hpp"
#include "inlay/kernels/kernel.hpp"
#include "inlay/micro/gemm/short_gemm.hpp"

namespace inlay::detail {

inline bool has_constant_weights(const Packing& packing) {
  return (packing.type(1) == DType::Float32 || is_short_float(packing.type(1))) && packing.known(1) &&
         (!packing.has(2) || (packing.known(2) && packing.type(2) == DType::Float32));
}

/// Calls fill(weights, bias, packed) on floats, whatever the weights are stored in and are packed as.
[[gnu::cold]] inline Status pack_floats(Packing& packing, const PackedLayout& packed_layout, std::size_t size,
                                        const void* layout,
                                        void (*fill)(const void*, const float*, const float*, float*)) {
  INLAY_ASSERT(has_constant_weights(packing));
  return packing.pack_as(packed_layout, [&](std::byte* packed) {
    std::vector<float> widened(packing.type(1) == DType::Float32 ? 0 : packing.input(1).count());
    convert_elements(packing.type(1), packing.data<void>(1), DType::Float32, widened.data(), widened.size());
    std::vector<float> unrounded(packed_layout.bytes == size * sizeof(float) ? 0 : size);
    fill(layout, widened.empty() ? packing.data<float>(1) : widened.data(),
         packing.has(2) ? packing.data<float>(2) : nullptr,
         unrounded.empty() ? reinterpret_cast<float*>(packed) : unrounded.data());
    std::transform(unrounded.begin(), unrounded.end(), reinterpret_cast<Half*>(packed),
                   [](float x) { return Half(x); });
  });
}

/// In the type of the target's tile.
template <class Layout>
Status pack_weights(Packing& packing, const Layout& layout) {
  const std::size_t bytes = layout.size() * packing.target().floats.element_bytes;
  return pack_floats(packing, PackedLayout::of(layout.format(), layout, 0b110, bytes), layout.size(), &layout,
                     [](const void* erased, const float* weights, const float* bias, float* packed) {
                       static_cast<const Layout*>(erased)->pack(weights, bias, packed);
                     });
}

/// Whether a GEMM in float32 can leave the weights in 16 bits.
inline bool has_short_weights(const Packing& packing) {
  return is_short_float(packing.type(1)) && packing.target().floats.element_bytes == sizeof(float);
}

/// A matrix for each group, as in micro/gemm/short_gemm.hpp.
[[gnu::cold]] inline Status pack_short_panels(Packing& packing, std::size_t groups) {
  struct Description {
    GemmTile tile;
    std::size_t groups;
    std::size_t columns;
    std::size_t depth;
  };
  const Description d{packing.target().floats, groups, packing.shape(1).count(0, 1) / groups,
                      packing.shape(1).count(1)};
  const std::size_t group_bytes = short_panels_bytes(d.tile, d.columns, d.depth);
  return packing.pack_as(
      PackedLayout::of(PackedFormat::ShortPanels, d, 0b110, groups * group_bytes), [&](std::byte* packed) {
        for (std::size_t group = 0; group < groups; ++group) {
          // The bits are only copied, so Half stands for bfloat16 too.
          pack_gemm<Half, float>(d.tile, d.columns, d.depth,
                                 {packing.data<Half>(1) + group * d.columns * d.depth, d.depth, 1,
                                  packing.has(2) ? packing.data<float>(2) + group * d.columns : nullptr},
                                 reinterpret_cast<float*>(packed + group * group_bytes));
        }
      });
}

/// The type of short panels, or else float32.
inline DType short_panel_type(const Setup& setup) {
  return setup.layout().format == PackedFormat::ShortPanels ? setup.type(1) : DType::Float32;
}

/// What each worker needs in order to widen short panels.
template <class Layout>
std::size_t panel_scratch_bytes(const Setup& setup, const Layout& layout) {
  return short_panel_type(setup) != DType::Float32
             ? round_up(widened_panel_bytes(layout.tile, layout.columns, layout.depth), buffer_alignment)
             : 0;
}

/// Checks that the data is `Scalar`. Only float32 can be packed during a run.
template <class Scalar>
Status require_product_types(const Setup& setup) {
  INLAY_TRY(require_type(setup, 0, dtype_of<Scalar>));
  if (setup.layout().format != PackedFormat::None) {
    return {};
  }
  INLAY_TRY(setup.require_float32(0));
  return setup.require_float32(1);
}

/// The bytes at the start of the shared scratch that packed_weights() needs.
template <class Layout>
std::size_t late_packing_bytes(const Setup& setup, const Layout& layout) {
  return setup.packed() != nullptr ? 0 : round_up(layout.size() * sizeof(float), buffer_alignment);
}

template <class Scalar, class Layout>
const Scalar* packed_weights(const Operands& io, const Layout& layout) {
  if constexpr (std::is_same_v<Scalar, float>) {
    if (io.packed_data == nullptr) {
      layout.pack(io.input<float>(1), io.input<float>(2), io.scratch<float>());
      return io.scratch<float>();
    }
  }
  return io.packed<Scalar>();
}

}  // namespace inlay::detail
