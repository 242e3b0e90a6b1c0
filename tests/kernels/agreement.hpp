// Compares the tuned kernels with CpuRef on one layer, and draws the sizes to do it at.
#pragma once

#include "inlay/layers/unary.hpp"
#include "inlay/layers/window.hpp"
#include "support/harness.hpp"

namespace inlay::test::agreement {

template <class T>
T pick(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random_int(random, 0, static_cast<std::int64_t>(choices.size()) - 1)];
}

/// At, and on both sides of, every vector and tile width.
inline std::int64_t around_a_tile(Random& random) {
  return pick<std::int64_t>(random, {2, 4, 6, 8, 12, 16, 24, 32, 48}) + random_int(random, -1, 1);
}

inline Unary random_activation(Random& random) {
  return pick<Unary>(random, {{}, Unary::relu(), Unary::clamp(-0.5F, 0.25F), {UnaryOp::Silu}, {UnaryOp::Softsign}});
}

/// A window, with a kernel and an input [N, spatial...] that it fits.
struct Sliding {
  Window window;
  Dims kernel;
  Shape input;

  static Sliding draw(Random& random) {
    Sliding s{{.padding = pick(random, {Padding::Explicit, Padding::Explicit, Padding::SameUpper, Padding::SameLower})},
              {},
              {random_int(random, 1, 2)}};
    const auto axes = pick<std::int64_t>(random, {1, 2, 2, 2, 2, 3});
    for (std::int64_t axis = 1; axis <= axes; ++axis) {
      const auto kernel =
          axis == axes ? pick<std::int64_t>(random, {1, 2, 3, 3, 3, 5}) : random_int(random, 1, 5 - axes);
      s.kernel.push_back(kernel);
      s.window.strides.push_back(pick<std::int64_t>(random, {1, 1, 2, 2, 3}));
      s.window.dilations.push_back(pick<std::int64_t>(random, {1, 1, 1, 2}));
      s.window.pads_begin.push_back(random_int(random, 0, kernel));
      s.window.pads_end.push_back(random_int(random, 0, kernel));
      const std::int64_t least =
          (kernel - 1) * s.window.dilations.back() + 1 - s.window.pads_begin.back() - s.window.pads_end.back();
      s.input.push_back(std::max<std::int64_t>(least, 1) + random_int(random, 0, axis == axes ? 9 : 2));
    }
    return s;
  }

  [[nodiscard]] Shape with_channels(std::int64_t channels) const {
    Shape shape = input;
    shape.push_back(channels);
    return shape;
  }

  [[nodiscard]] Shape weights(std::int64_t outputs, std::int64_t channels) const {
    Shape shape{outputs};
    shape.append(kernel);
    shape.push_back(channels);
    return shape;
  }
};

struct Expectation {
  /// The paths that tuned backends may take, separated by spaces. Winograd is allowed only if it comes first.
  std::string kernel;
  double tolerance = 0;
  /// Bit i: operand i is a constant, and so is packed beforehand.
  unsigned constants = 0;
  std::size_t threads = 1;
  /// Whether the tolerance is a share of the largest output, and not both absolute and relative.
  bool of_largest = false;

  [[nodiscard]] bool allows(const std::string& path) const {
    return (" " + kernel + " ").find(" " + path + " ") != std::string::npos;
  }

  [[nodiscard]] testing::AssertionResult is_near(const Tensor& got, const Tensor& want) const {
    return of_largest ? near(got, want, tolerance * largest_magnitude(want)) : near(got, want, tolerance, tolerance);
  }
};

/// Operands that are empty Tensors are left out.
inline void expect_agreement(const Op& op, std::vector<Tensor> operands, const Expectation& expected) {
  std::string description = to_string(op);
  std::vector<Tensor> constants(operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    description += operands[i] ? " " + to_string(operands[i].info()) : " -";
    if (((expected.constants >> i) & 1U) != 0) {
      std::swap(constants[i], operands[i]);
    }
  }
  SCOPED_TRACE(description);
  const Graph graph = make_graph(operands, [&](GraphBuilder& b, std::vector<ValueId> inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = constants[i] ? b.constant(constants[i]) : inputs[i];
    }
    return std::vector{b.add(op, inputs)};
  });
  std::erase_if(operands, [](const Tensor& operand) { return !operand; });
  const bool winograd = expected.kernel.starts_with("winograd");
  const Result<Outcome> want = run(graph, operands, {.optimize = false});
  ASSERT_TRUE(succeeds(want));
  for (const std::string& backend : std::span(backends()).subspan(1)) {
    const Result<Outcome> got = run(
        graph, operands, {.backend = backend, .optimize = false, .threads = expected.threads, .winograd = winograd});
    ASSERT_TRUE(succeeds(got)) << backend;
    ASSERT_TRUE(expected.is_near(got->outputs[0], want->outputs[0])) << backend;
    ASSERT_EQ(got->kernels.size(), 1U);
    const std::string path = got->kernels[0].substr(got->kernels[0].find(':') + 1);
    ASSERT_TRUE(expected.allows(path)) << backend << " took the path " << path;
    if (expected.threads > 1) {
      ASSERT_TRUE(
          near(got->outputs[0],
               run(graph, operands, {.backend = backend, .optimize = false, .winograd = winograd}).value().outputs[0]));
    }
  }
}

}  // namespace inlay::test::agreement
