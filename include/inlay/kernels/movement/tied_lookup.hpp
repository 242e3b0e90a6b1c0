// A Gather of the rows of a matrix, from the panels that a Dense has packed it in. Only the plan makes this layer.
#pragma once

#include "inlay/kernels/matmul/dense.hpp"
#include "inlay/kernels/movement/gather.hpp"

namespace inlay {
namespace detail {

/// Inputs: indices, table [N, K]. They are a Dense's positions, so that it packs the same bytes. It is never saved.
struct TiedLookup {
  static constexpr LayerTraits traits{
      .id = first_user_layer_id - 2, .name = "TiedLookup", .inputs = {2}, .takes_unranked = true};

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

}  // namespace detail

template <class Backend>
struct Kernel<detail::TiedLookup, Backend> {
  struct Params {
    detail::DenseLayout layout;
    detail::Picks picks;
    std::size_t element_bytes;
  };

  static Status pack(const detail::TiedLookup& /*layer*/, Packing& packing) {
    return Kernel<Dense, Backend>::pack({}, packing);
  }

  [[gnu::cold]] static Status configure(const detail::TiedLookup& /*layer*/, Setup& setup, Params& p) {
    p = {detail::DenseLayout::of(setup.shape(1), setup.target().floats),
         {.index_type = setup.type(0), .extents = {setup.shape(1)[0]}, .steps = {1}, .count = setup.input(0).count()},
         size_of(setup.type(1))};
    p.picks.origins.push(setup.shape(0).product(), {});
    setup.request_scratch(p.picks.count * sizeof(std::size_t));
    return {};
  }

  static Fault run(const Params& p, const Operands& io) {
    auto* columns = io.scratch<std::size_t>();
    if (const Fault fault = p.picks.resolve(io.input(0), columns)) {
      return fault;
    }
    // The bits are only copied, so Half stands for bfloat16 too.
    const auto copy = p.element_bytes == sizeof(float) ? copy_column<float> : copy_column<Half>;
    for (std::size_t row = 0; row < p.picks.count; ++row) {
      copy(p.layout, io, columns[row], row);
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
