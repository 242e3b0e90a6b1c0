// A language model often looks its tokens up in the matrix that its last layer multiplies by. The lookup then reads
// that layer's packed panels, so that the matrix is held once.
#pragma once

#include <map>

#include "inlay/graph/graph.hpp"
#include "inlay/kernels/matmul/dense.hpp"
#include "inlay/layers/gather.hpp"

namespace inlay {
namespace detail {

/// Inputs: indices, table [N, K]. They are a Dense's positions, so that it packs the same bytes. It is never saved.
struct TiedLookup {
  static constexpr LayerTraits traits{
      .id = first_user_layer_id - 2, .name = "TiedLookup", .inputs = {2}, .takes_unranked = true};

  static void fields(Fields& /*field*/) {}

  static Status infer_types(Inference& in) {
    in.output().type = in.type(1);
    return {};
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    Shape shape = in.shape(0);
    if (shape.ranked()) {
      shape.push_back(in.shape(1)[1]);
    }
    return in.yield(shape);
  }
};

[[gnu::cold]] inline void tie_lookups(Graph& graph) {
  std::map<const void*, TensorInfo> matrices;
  for (const Node& node : graph.nodes) {
    if (node.op.is<Dense>() && node.input(2) == no_value) {
      const Tensor& weights = graph.values[node.inputs[1]].constant;
      if (weights && weights.size() != 0 && (weights.type() == DType::Float32 || is_short_float(weights.type()))) {
        matrices[weights.data()] = weights.info();
      }
    }
  }
  for (Node& node : graph.nodes) {
    const auto* gather = node.op.get_if<Gather>();
    if (gather == nullptr || gather->axis != 0 || gather->batch_dims != 0) {
      continue;
    }
    const Tensor& table = graph.values[node.inputs[0]].constant;
    const auto tied = matrices.find(table.data());
    if (tied != matrices.end() && tied->second == table.info()) {
      node.op = TiedLookup{};
      std::swap(node.inputs[0], node.inputs[1]);
    }
  }
}

}  // namespace detail

template <class Backend>
struct Kernel<detail::TiedLookup, Backend> {
  struct Params {
    detail::DenseLayout layout;
    DType index_type;
    std::size_t count;
    std::size_t element_bytes;
  };

  static Status pack(const detail::TiedLookup& /*layer*/, Packing& packing) {
    return Kernel<Dense, Backend>::pack({}, packing);
  }

  [[gnu::cold]] static Status configure(const detail::TiedLookup& /*layer*/, Setup& setup, Params& p) {
    p = {detail::DenseLayout::of(setup.shape(1), setup.target().floats), setup.type(0), setup.input(0).count(),
         size_of(setup.type(1))};
    return {};
  }

  static Fault run(const Params& p, const Operands& io) {
    const auto extent = static_cast<std::int64_t>(p.layout.columns);
    for (std::size_t i = 0; i < p.count; ++i) {
      const auto index = detail::load_element<std::int64_t>(p.index_type, io.input(0), i);
      if (index < (p.index_type == DType::UInt64 ? 0 : -extent) || index >= extent) {
        return {"index {} is out of range for an axis of {} elements", index, extent};
      }
      // The bits are only copied, so Half stands for bfloat16 too.
      (p.element_bytes == sizeof(float)
           ? copy_column<float>
           : copy_column<Half>)(p.layout, io, static_cast<std::size_t>(index < 0 ? index + extent : index), i);
    }
    return {};
  }

 private:
  template <class Weight>
  static void copy_column(const detail::DenseLayout& layout, const Operands& io, std::size_t column, std::size_t row) {
    const auto place = detail::PanelColumn::of<Weight>(layout.tile, layout.columns, layout.depth, column);
    Weight* output = io.output<Weight>() + row * layout.depth;
    for (std::size_t k = 0; k < layout.depth; ++k) {
      output[k] = io.packed<Weight>()[place.first + k * place.stride];
    }
  }
};

}  // namespace inlay
