// Small networks for the runtime's tests.
#pragma once

#include "inlay/compiled.hpp"
#include "inlay/layers/binary.hpp"
#include "support/harness.hpp"

namespace inlay::test::fixtures {

inline Context start(GraphBuilder& builder, const NetworkOptions& options = {}) {
  return create_context(backends().back(), builder.build().value(), options).value();
}

/// total = 2 * left + right
inline Context weighted_sum(const Shape& shape, const NetworkOptions& options = {}) {
  GraphBuilder b;
  const ValueId doubled = b.add(Unary{UnaryOp::Affine, 2}, {b.input("left", {DType::Float32, shape})});
  b.name(doubled, "doubled");
  b.output("total", b.add(Binary{}, {doubled, b.input("right", {DType::Float32, shape})}));
  return start(b, options);
}

template <class T = float>
std::vector<T> elements(Context& context, Key output = 0) {
  const TensorView<const T> view = context.output<T>(output).value();
  return {view.begin(), view.end()};
}

}  // namespace inlay::test::fixtures
