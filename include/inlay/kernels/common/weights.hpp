// Weights are packed once if they are constants, and on every run if the graph computes them.
#pragma once

#include "inlay/kernels/kernel.hpp"

namespace inlay::detail {

inline bool has_constant_weights(const Packing& packing) {
  return packing.type(1) == DType::Float32 && packing.known(1) && packing.absent_or_known(2);
}

/// `Layout` has format(), size() in floats, and pack(weights, bias, packed). The weights are input 1, and the bias is
/// input 2.
template <class Layout>
Status pack_weights(Packing& packing, const Layout& layout) {
  INLAY_ASSERT(has_constant_weights(packing));
  return packing.pack_as(PackedLayout::of(layout.format(), layout, 0b110, layout.size() * sizeof(float)),
                         [&](std::byte* packed) {
                           layout.pack(packing.data<float>(1), packing.has(2) ? packing.data<float>(2) : nullptr,
                                       reinterpret_cast<float*>(packed));
                         });
}

/// The bytes at the start of the shared scratch that packed_weights() needs.
template <class Layout>
std::size_t late_packing_bytes(const Setup& setup, const Layout& layout) {
  return setup.packed() != nullptr ? 0 : round_up(layout.size() * sizeof(float), buffer_alignment);
}

template <class Layout>
const float* packed_weights(const Operands& io, const Layout& layout) {
  if (io.packed_data != nullptr) {
    return io.packed<float>();
  }
  layout.pack(io.input<float>(1), io.input<float>(2), io.scratch<float>());
  return io.scratch<float>();
}

}  // namespace inlay::detail
