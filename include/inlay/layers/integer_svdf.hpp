// IntegerSvdf: the half of TFLite's integer SVDF that works along time. The other half is an IntegerDense.
#pragma once

#include "inlay/layers/integer_maps.hpp"

namespace inlay {

/// Inputs: memory [N, F, T] of int16 or int8, with the oldest step first; features [N, F] and weights [F, T] of its
/// type; bias int32 [F / rank]?.
/// Outputs: the memory less its oldest step, with the features as its newest; and y [N, F / rank]. Each element of y
/// sums the products of `rank` rows of that new memory with their weights.
struct IntegerSvdf {
  static constexpr LayerTraits traits{.id = 95, .name = "IntegerSvdf", .inputs = {3, 4}, .outputs = {2}};

  std::int64_t rank = 1;
  /// The input has the memory's zero point, and the scale of its products.
  IntegerEnds ends{};

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "rank", rank);
    ends.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    const DType type = in.type(0) == DType::Int8 ? DType::Int8 : DType::Int16;
    INLAY_TRY(in.expect_type(0, "the memory", type));
    INLAY_TRY(in.expect_type(1, "the feature tensor", type));
    INLAY_TRY(in.expect_type(2, "the weight matrix", type));
    INLAY_TRY(in.expect_type(3, "the bias", DType::Int32));
    INLAY_TRY(ends.infer_types(in));
    in.output(1).type = std::exchange(in.output().type, type);
    const bool scales = ends.output.rounding != Rounding::NearestEven &&
                        std::isfinite(ends.input.scale / ends.output.quantization.scale);
    return scales ? Status() : detail::unsupported("it needs a fixed-point rounding, and a finite ratio of scales");
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_rank(0, "the memory", 3, 3));
    const Shape& memory = in.shape(0);
    if (rank < 1 || (memory[1] != dynamic && memory[1] % rank != 0) || memory[2] == 0) {
      return detail::malformed("a memory of shape {} does not suit the rank {}", memory, rank);
    }
    const std::int64_t units = memory[1] != dynamic ? memory[1] / rank : dynamic;
    INLAY_TRY(in.expect_shape(1, "the feature tensor", {memory[0], memory[1]}));
    INLAY_TRY(in.expect_shape(2, "the weight matrix", {memory[1], memory[2]}));
    INLAY_TRY(in.expect_shape(3, "the bias", {units}));
    in.output(1).shape = {memory[0], units};
    return in.yield(memory);
  }
};

}  // namespace inlay
