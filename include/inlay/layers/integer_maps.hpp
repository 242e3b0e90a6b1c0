// The integer layers that have no weights. The passes make them out of a float layer between a Dequantize and a
// Quantize.
#pragma once

#include "inlay/layers/normalize.hpp"
#include "inlay/layers/pool.hpp"
#include "inlay/layers/reduce.hpp"
#include "inlay/layers/requantize.hpp"
#include "inlay/layers/resize.hpp"
#include "inlay/layers/unary.hpp"

namespace inlay {
namespace detail {

/// What a parser has tabulated, for the formats that have no tables. Both scales are 0 if nothing is known.
struct LookupOrigin {
  Unary function{};
  Quantization from{};
  Quantization to{};
};

}  // namespace detail

/// Inputs: x (int8, uint8 or int16), table. The table has an entry for each value of x's type, from the lowest up.
struct Lookup {
  static constexpr LayerTraits traits{.id = 70, .name = "Lookup", .inputs = {2}};

  /// It changes no result, and is not saved.
  detail::LookupOrigin origin{};

  static void fields(Fields& /*field*/) {}

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output().type = in.type(1);
    INLAY_TRY(detail::check_quantization(IntegerScale{}, "the input", in.type(0)));
    return detail::check_quantization(IntegerScale{}, "the table", in.type(1));
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_shape(1, "the table", {std::int64_t{1} << 8 * size_of(in.type(0))}));
    return in.yield(in.shape(0));
  }
};

/// How the one quantized input and the output of a layer are stored.
struct IntegerEnds {
  IntegerScale input{};
  IntegerOutput output{};

  [[gnu::cold]] void fields(Fields& field) {
    field(38, "input_scale", input.scale);
    field(39, "input_zero_point", input.zero_point);
    output.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(detail::check_quantization(input, "the input", in.type(0)));
    return detail::infer_integer_output(output, in);
  }
};

namespace detail {

/// Whether an input of this type and the output are stored alike.
constexpr bool stored_alike(const IntegerEnds& ends, DType type) {
  return type == ends.output.type && ends.input == ends.output.quantization;
}

constexpr bool is_fixed_point(const IntegerEnds& ends) { return ends.output.rounding != Rounding::NearestEven; }

/// These four say what the layers below can compute.
constexpr bool can_pool(PoolOp op, const IntegerEnds& ends, DType type) {
  return op == PoolOp::Max ? stored_alike(ends, type) : size_of(type) == size_of(ends.output.type);
}

constexpr bool can_reduce(ReduceOp op) { return op <= ReduceOp::Mean; }

inline bool can_softmax(float beta, const IntegerEnds& ends, DType type) {
  const DType to = ends.output.type;
  const IntegerScale& stored = ends.output.quantization;
  const float steps = type == DType::Int16 ? 0x1p15F : (to == DType::Int16 ? 0x1p16F : 0x1p8F);
  const double input_step = double{beta} * ends.input.scale;
  return std::fabs(stored.scale * steps - 1) <= 1e-3F && input_step > 0x1p-26 && input_step < 2 &&
         (type == DType::Int16 ? to == type && stored.zero_point == 0 : stored.zero_point == lowest_stored(to));
}

constexpr bool can_resize(Coordinates coordinates) {
  return coordinates == Coordinates::HalfPixel || coordinates == Coordinates::AlignCorners ||
         coordinates == Coordinates::Asymmetric;
}

}  // namespace detail

/// Inputs: x. A Pool on stored integers, between types of one size. A maximum needs equal ends.
struct IntegerPool {
  static constexpr LayerTraits traits{.id = 71, .name = "IntegerPool"};

  Pool pool{};
  IntegerEnds ends{};

  [[gnu::cold]] void fields(Fields& field) {
    pool.fields(field);
    ends.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    return detail::can_pool(pool.op, ends, in.type(0))
               ? ends.infer_types(in)
               : detail::unsupported("its input and output are stored too differently");
  }
  Status infer_shapes(Inference& in) const { return pool.infer_shapes(in); }
};

/// Inputs: x, axes?. A Reduce on stored integers, for a sum or a mean.
struct IntegerReduce {
  static constexpr LayerTraits traits{.id = 72, .name = "IntegerReduce", .inputs = {1, 2}, .shape_inputs = 0b10};

  Reduce reduce{};
  IntegerEnds ends{};

  [[gnu::cold]] void fields(Fields& field) {
    reduce.fields(field);
    ends.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(Reduce::infer_types(in));
    return detail::can_reduce(reduce.op) ? ends.infer_types(in)
                                         : detail::unsupported("it cannot compute {}", reduce.op);
  }
  Status infer_shapes(Inference& in) const { return reduce.infer_shapes(in); }
};

/// Inputs: x. TFLite's fixed-point softmax of `beta` * x, along the last axis. It fixes how the output is stored: over
/// the whole range of its type for an input of bytes, and from 0 up for one of int16.
struct IntegerSoftmax {
  static constexpr LayerTraits traits{.id = 73, .name = "IntegerSoftmax"};

  float beta = 1;
  IntegerEnds ends{};

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "beta", beta);
    ends.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    return detail::can_softmax(beta, ends, in.type(0)) ? ends.infer_types(in)
                                                       : detail::unsupported("its scales are not those that it needs");
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_rank(0, "the input", 1));
    return in.yield(in.shape(0));
  }
};

/// Inputs: x [N, H, W, C], sizes (height and width). TFLite's bilinear resize of stored integers.
struct IntegerResize {
  static constexpr LayerTraits traits{.id = 74, .name = "IntegerResize", .inputs = {2}, .shape_inputs = 0b10};

  /// HalfPixel, AlignCorners or Asymmetric.
  Coordinates coordinates = Coordinates::HalfPixel;

  void fields(Fields& field) { field(1, "coordinates", coordinates); }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(detail::check_quantization(IntegerScale{}, "the input", in.type(0)));
    return detail::can_resize(coordinates) ? in.expect_integer(1, "the list of sizes")
                                           : detail::unsupported("it has no {} coordinates", coordinates);
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_rank(0, "the input", 4, 4));
    INLAY_TRY(in.expect_count(1, "the list of sizes", 2));
    INLAY_TRY_ASSIGN(const Shape sizes, detail::extents_in(in, 1));
    const Shape& x = in.shape(0);
    if (x.product(1, 3) == 0 && sizes.product() != 0) {
      return detail::malformed("cannot resize the empty {}", x);
    }
    return in.yield({x[0], sizes[0], sizes[1], x[3]});
  }
};

}  // namespace inlay
