// Elementwise layers with NumPy broadcasting: Binary and Select.
#pragma once

#include "inlay/layers/unary.hpp"

namespace inlay {

/// The numbers are stored in files: append only.
enum class BinaryOp : std::uint8_t {
  Add,
  Sub,
  Mul,
  Div,  ///< Integers truncate.
  Min,
  Max,    ///< NaN wins.
  Prelu,  ///< a < 0 ? a * b : a
  SquaredDifference,
  Pow,
  FloorDiv,
  Mod,        ///< Takes the divisor's sign.
  Remainder,  ///< Takes the dividend's sign, as fmod and % do.
  Atan2,
  And,
  Or,
  Xor,  ///< Logical on bool, bitwise on integers.
  ShiftLeft,
  ShiftRight,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
};

constexpr const char* enum_names(BinaryOp /*tag*/) {
  return "Add Sub Mul Div Min Max Prelu SquaredDifference Pow FloorDiv Mod Remainder Atan2 And Or Xor ShiftLeft "
         "ShiftRight Equal NotEqual Less LessEqual Greater GreaterEqual";
}

/// Inputs: a, b, of one type. Comparisons give bool. Integers wrap.
struct Binary {
  static constexpr LayerTraits traits{.id = 2, .name = "Binary", .inputs = {2}};

  BinaryOp op = BinaryOp::Add;
  Unary activation{};

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "op", op);
    activation.activation_fields(field);
  }

  [[nodiscard]] constexpr bool compares() const { return op >= BinaryOp::Equal && op <= BinaryOp::GreaterEqual; }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(in.expect_same_types());
    if (op >= BinaryOp::And && op <= BinaryOp::ShiftRight && is_float(in.type(0))) {
      return detail::malformed("{} cannot take type {}", op, in.type(0));
    }
    in.output().type = compares() ? DType::Bool : in.type(0);
    return detail::check_unary(activation.op, in.output().type);
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY_ASSIGN(in.output().shape, detail::broadcast(in.shape(0), in.shape(1)));
    return {};
  }

  [[nodiscard]] Ints infer_elements(const Inputs& in) const {
    const Ints a = in.ints(0);
    const Ints b = in.ints(1);
    Ints result;
    if (activation.op == UnaryOp::Identity && in.shape(0).rank() <= 1 && in.shape(1).rank() <= 1 && !a.empty() &&
        !b.empty()) {
      for (std::size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
        result.push_back(on_extents(a.at_or(i, a[0]), b.at_or(i, b[0])));
      }
    }
    return result;
  }

 private:
  /// Only what shape arithmetic needs; the kernel folds the rest.
  [[nodiscard]] std::int64_t on_extents(std::int64_t a, std::int64_t b) const {
    const auto small = [](std::int64_t number) { return number >= -max_extent && number <= max_extent; };
    if (!small(a) || !small(b)) {
      return unknown_element;
    }
    switch (op) {
      case BinaryOp::Add: return a + b;
      case BinaryOp::Sub: return a - b;
      case BinaryOp::Mul: return a * b;
      case BinaryOp::Div: return b == 0 ? unknown_element : a / b;
      case BinaryOp::Min: return std::min(a, b);
      case BinaryOp::Max: return std::max(a, b);
      default: return unknown_element;
    }
  }
};

/// Inputs: condition (bool), where true, where false.
struct Select {
  static constexpr LayerTraits traits{.id = 3, .name = "Select", .inputs = {3}};

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_type(0, "the condition", DType::Bool));
    in.output().type = in.type(1);
    return in.expect_type(2, "the second choice", in.type(1));
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY_ASSIGN(const Shape choices, detail::broadcast(in.shape(1), in.shape(2)));
    INLAY_TRY_ASSIGN(in.output().shape, detail::broadcast(in.shape(0), choices));
    return {};
  }
};

}  // namespace inlay
