// The layers that have a kernel of their own for float16.
#pragma once

#include "inlay/kernels/half/cast.hpp"
#include "inlay/kernels/half/statistics.hpp"
#include "inlay/layers/all.hpp"

namespace inlay::detail {

template <class L, class... Layers>
inline constexpr bool is_one_of = (std::is_same_v<L, Layers> || ...);

template <class L>
inline constexpr bool has_half_kernel =
    is_one_of<L, Binary, Cast, Conv, ConvTranspose, Dense, LayerNorm, MatMul, Pool, Reduce, Resize, Softmax, Unary>;

/// Those among `Layers`.
template <class... Layers>
using HalfLayers =
    JoinLayers<LayerList<>, std::conditional_t<has_half_kernel<Layers>, LayerList<Layers>, LayerList<>>...>;

}  // namespace inlay::detail
