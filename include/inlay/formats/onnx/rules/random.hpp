// Random numbers. ONNX names no generator, so they are not those of any other runtime.
#pragma once

#include <bit>

#include "inlay/formats/onnx/call.hpp"
#include "inlay/layers/random.hpp"

namespace inlay::detail::onnx::rules {

template <bool Normal, bool Like>
Term random_numbers(Call& c) {
  GraphBuilder& builder = *c.none().builder;
  const Term generator = c.none().sibling(builder.state(Tensor::of({2}, std::vector<std::int64_t>{0, 0})));
  const std::int64_t stream =
      c.has("seed") ? -1 - std::int64_t{std::bit_cast<std::uint32_t>(c.real("seed", 0))} : std::int64_t{generator.id};
  const Term shape = Like ? shape_of(c.input(0)) : generator.ints((c.require("shape"), c.dims("shape")));
  const Terms results = add_node(RandomNumbers{Normal, stream}, Terms{generator, shape}, 2);
  builder.assign(generator.id, results[1].id);

  const DType type = c.type("dtype", Like ? c.input(0).type() : DType::Float32);
  if (!is_float(type)) {
    return c.fail(malformed("dtype is {}, expected a floating-point type", type));
  }
  const float offset = c.real(Normal ? "mean" : "low", 0);
  const float factor = Normal ? c.real("scale", 1) : c.real("high", 1) - offset;
  return cast(unary(UnaryOp::Affine, results[0], factor, offset), type);
}

inline constexpr auto random = std::to_array<Operator>({
    {"RandomNormal", random_numbers<true, false>},
    {"RandomNormalLike", random_numbers<true, true>},
    {"RandomUniform", random_numbers<false, false>},
    {"RandomUniformLike", random_numbers<false, true>},
});

}  // namespace inlay::detail::onnx::rules
