// The layers that run on the device, and why a node does not.
#pragma once

#include "inlay/devices/opencl/kernels/integer_product.hpp"
#include "inlay/devices/opencl/kernels/matmul.hpp"
#include "inlay/devices/opencl/kernels/pool.hpp"
#include "inlay/devices/opencl/kernels/quantized.hpp"
#include "inlay/devices/opencl/kernels/resize.hpp"
#include "inlay/devices/opencl/kernels/rows.hpp"
#include "inlay/plan/schedule.hpp"

namespace inlay::detail::opencl {

template <class L>
inline constexpr Operator float_product{L::traits.id, refuse_float_product<L>, lower_float_product<L>, 0b110,
                                        pack_float_product<L>};

template <class L>
inline constexpr Operator integer_product{L::traits.id, refuse_integer_product<L>, lower_integer_product<L>, 0b1110,
                                          pack_integer_product<L>};

template <class L>
inline constexpr Operator rearrangement{L::traits.id, only_narrow_types, lower_rearrangement<L>};

inline constexpr std::array operators{
    float_product<Conv>,
    float_product<ConvTranspose>,
    float_product<Dense>,
    integer_product<IntegerConv>,
    integer_product<IntegerDense>,
    rearrangement<DepthToSpace>,
    rearrangement<Expand>,
    rearrangement<Slice>,
    rearrangement<SpaceToDepth>,
    rearrangement<Tile>,
    rearrangement<Transpose>,
    Operator{Binary::traits.id, refuse_binary, lower_binary},
    Operator{Cast::traits.id, refuse_cast, lower_cast},
    Operator{Concat::traits.id, only_narrow_types, lower_concat},
    Operator{Dequantize::traits.id, refuse_scaling, lower_dequantize, 0b110},
    Operator{Gather::traits.id, refuse_gather, lower_gather, 0b10},
    Operator{IntegerBinary::traits.id, only_bytes, lower_integer_binary, 0, pack_integer_binary},
    Operator{IntegerMatMul::traits.id, refuse_integer_matmul, lower_integer_matmul},
    Operator{IntegerPool::traits.id, refuse_integer_pool, lower_integer_pool},
    Operator{LayerNorm::traits.id, only_float32, lower_layer_norm},
    Operator{Lookup::traits.id, only_narrow_types, lower_lookup},
    Operator{Lrn::traits.id, only_float32, lower_lrn},
    Operator{MatMul::traits.id, only_float32, lower_matmul},
    Operator{Pad::traits.id, only_narrow_types, lower_pad, 0b100},
    Operator{Pool::traits.id, refuse_pool, lower_pool},
    Operator{Quantize::traits.id, refuse_scaling, lower_quantize, 0b110},
    Operator{Reduce::traits.id, only_float32, lower_reduce},
    Operator{Resize::traits.id, refuse_resize, lower_resize},
    Operator{Softmax::traits.id, only_float32, lower_softmax},
    Operator{Split::traits.id, only_narrow_types, lower_split},
    Operator{Unary::traits.id, only_float32, lower_unary},
};

/// Null for a view too, which needs no kernel.
inline const Operator* find_operator(const Op& op) {
  const auto* found = std::find_if(operators.begin(), operators.end(),
                                   [&](const Operator& entry) { return entry.layer_id == op.traits().id; });
  return found != operators.end() ? found : nullptr;
}

inline bool read_by_host(const Op& op, std::size_t input) {
  const Operator* entry = find_operator(op);
  return is_shape_input(op.traits(), input) ||
         (entry != nullptr && input < 32 && (entry->host_inputs >> input & 1) != 0);
}

inline std::string size_refusal(const Site& site) {
  for (const auto* ids : {&site.node.inputs, &site.node.outputs}) {
    for (const ValueId id : *ids) {
      if (id != no_value && !fits_device(site.device, site.graph.values[id].info)) {
        return format("its tensor {} exceeds the device's largest buffer", site.graph.values[id].info);
      }
    }
  }
  return "";
}

/// Empty if the device can run the node.
inline std::string refusal(const Site& site) {
  const Operator* entry = find_operator(site.node.op);
  if (entry == nullptr && !site.node.op.traits().view) {
    return "the layer has no OpenCL kernel";
  }
  for (std::size_t i = 0; i < site.input_count(); ++i) {
    if (read_by_host(site.node.op, i) && !site.absent_or_known(i)) {
      return format("its input {} is not a constant", i);
    }
  }
  const std::string reason = size_refusal(site);
  return reason.empty() && entry != nullptr ? entry->refusal(site) : reason;
}

}  // namespace inlay::detail::opencl
