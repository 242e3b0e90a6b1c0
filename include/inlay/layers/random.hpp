// RandomNumbers. Its generator is a state of the graph, so each context has its own, and reset() starts it again.
#pragma once

#include "inlay/core/layer.hpp"

namespace inlay {

/// Inputs: generator (int64 [2]: a seed, and how many numbers it has given), shape. Outputs: float32 numbers, and the
/// generator after them. Context::seed() sets the seed of every state that is such an input.
struct RandomNumbers {
  static constexpr LayerTraits traits{
      .id = 94, .name = "RandomNumbers", .inputs = {2}, .outputs = {2}, .shape_inputs = 0b10};

  /// With mean 0 and deviation 1. Otherwise they are uniform in [0, 1).
  bool normal = false;
  /// Layers with different streams give unrelated numbers for one seed.
  std::int64_t stream = 0;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "normal", normal);
    field(2, "stream", stream);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output().type = DType::Float32;
    in.output(1).shape = {2};
    INLAY_TRY(in.expect_type(0, "the generator", DType::Int64));
    return in.expect_integer(1, "the shape");
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_shape(0, "the generator", {2}));
    INLAY_TRY(in.expect_rank(1, "the shape", 1, 1));
    if (!in.shape(1).is_static()) {
      return {};
    }
    INLAY_TRY(in.shape(1).count() <= max_rank ? Status() : detail::unsupported("it has more than {} axes", max_rank));
    Shape shape;
    for (const std::int64_t extent : in.ints(1)) {
      if (extent < 0 && extent != unknown_element) {
        return detail::malformed("it cannot have the extent {}", extent);
      }
      shape.push_back(extent < 0 ? dynamic : extent);
    }
    return in.yield(shape);
  }
};

}  // namespace inlay
