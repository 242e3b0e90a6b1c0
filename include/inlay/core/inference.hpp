// What a layer's type and shape rules see. The same rules run on dynamic shapes at import and on static ones at run
// time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "inlay/core/convert.hpp"
#include "inlay/core/tensor_info.hpp"

namespace inlay {

/// In a partly known integer tensor, such as the shape of an input with a dynamic batch, an element that is not known.
inline constexpr std::int64_t unknown_element = std::numeric_limits<std::int64_t>::min();

namespace detail {

struct Operand {
  /// Null for an optional input that is left out.
  const TensorInfo* info = nullptr;
  bool known = false;
  const void* data = nullptr;
  /// Where `known` is false, what is known of the elements, if anything.
  const Ints* partial = nullptr;
};

}  // namespace detail

/// A node's inputs, before any data flows.
class Inputs {
 public:
  explicit Inputs(std::span<const detail::Operand> operands) : operands_(operands) {}

  [[nodiscard]] std::size_t input_count() const { return operands_.size(); }
  [[nodiscard]] bool has(std::size_t i) const { return i < operands_.size() && operands_[i].info != nullptr; }
  [[nodiscard]] const TensorInfo& input(std::size_t i) const { return *operands_[i].info; }
  [[nodiscard]] DType type(std::size_t i) const { return input(i).type; }
  [[nodiscard]] const Shape& shape(std::size_t i) const { return input(i).shape; }

  /// Whether input i is there and its elements can be read now.
  [[nodiscard]] bool known(std::size_t i) const { return has(i) && operands_[i].known; }
  [[nodiscard]] bool absent_or_known(std::size_t i) const { return !has(i) || known(i); }

  /// These three need known(i).
  template <class T = void>
  [[nodiscard]] const T* data(std::size_t i) const {
    return static_cast<const T*>(operands_[i].data);
  }
  [[nodiscard]] std::int64_t integer(std::size_t i, std::size_t element = 0) const {
    return detail::load_element<std::int64_t>(type(i), data(i), element);
  }
  [[nodiscard]] double real(std::size_t i, std::size_t element = 0) const {
    return detail::load_element<double>(type(i), data(i), element);
  }

  /// The elements of an integer input, with unknown_element where they are not known. Empty if the input is left out;
  /// overflowed() if it is too long or its length is dynamic.
  [[nodiscard, gnu::cold, gnu::noinline]] Ints ints(std::size_t i) const {
    if (!has(i)) {
      return {};
    }
    if (!known(i) && operands_[i].partial != nullptr) {
      return *operands_[i].partial;
    }
    Ints list = Ints::filled(shape(i).count(), unknown_element);
    if (known(i)) {
      detail::load_elements(type(i), data(i), 0, 1, list.size(), list.data());
    }
    return list;
  }

 private:
  std::span<const detail::Operand> operands_;
};

/// Before the rules run, every output has input 0's type and no rank.
class Inference : public Inputs {
 public:
  Inference(std::span<const detail::Operand> operands, std::span<TensorInfo> outputs,
            std::span<const TensorInfo> subgraph_outputs = {})
      : Inputs(operands), outputs_(outputs), subgraph_outputs_(subgraph_outputs) {}

  [[nodiscard]] std::size_t output_count() const { return outputs_.size(); }
  TensorInfo& output(std::size_t i = 0) { return outputs_[i]; }

  /// The outputs of all the node's subgraphs, one subgraph after the other.
  [[nodiscard]] std::span<const TensorInfo> subgraph_outputs() const { return subgraph_outputs_; }

  /// `return in.yield(shape);` ends most rules.
  [[gnu::cold, gnu::noinline]] Status yield(const Shape& shape) {
    outputs_[0].shape = shape;
    return {};
  }

  /// Checks on input i, which pass if it is left out. `role` names it in the message.
  [[gnu::cold, gnu::noinline]] Status expect_type(std::size_t i, const char* role, DType expected) const {
    if (has(i) && type(i) != expected) {
      return detail::malformed("{} has type {}, expected {}", role, type(i), expected);
    }
    return {};
  }

  [[gnu::cold, gnu::noinline]] Status expect_integer(std::size_t i, const char* role) const {
    if (has(i) && !is_integer(type(i))) {
      return detail::malformed("{} has type {}, expected an integer type", role, type(i));
    }
    return {};
  }

  [[gnu::cold, gnu::noinline]] Status expect_float(std::size_t i, const char* role) const {
    if (has(i) && !is_float(type(i))) {
      return detail::unsupported("{} has type {}, expected a floating-point type", role, type(i));
    }
    return {};
  }

  [[gnu::cold, gnu::noinline]] Status expect_shape(std::size_t i, const char* role, const Shape& expected) const {
    if (has(i) && !shape(i).agrees_with(expected)) {
      return detail::malformed("{} has shape {}, expected {}", role, shape(i), expected);
    }
    return {};
  }

  [[gnu::cold, gnu::noinline]] Status expect_count(std::size_t i, const char* role, std::int64_t expected) const {
    if (has(i) && !detail::extents_agree(shape(i).product(), expected)) {
      return detail::malformed("{} has shape {}, expected {} element(s)", role, shape(i), expected);
    }
    return {};
  }

  [[gnu::cold, gnu::noinline]] Status expect_rank(std::size_t i, const char* role, std::size_t least,
                                                  std::size_t most = max_rank) const {
    if (has(i) && shape(i).ranked() && (shape(i).rank() < least || shape(i).rank() > most)) {
      return detail::malformed("{} has shape {}, expected {} to {} axes", role, shape(i), least, most);
    }
    return {};
  }

  /// Every input from `first` on has input 0's type.
  [[gnu::cold, gnu::noinline]] Status expect_same_types(std::size_t first = 1) const {
    for (std::size_t i = first; i < input_count(); ++i) {
      if (has(i) && type(i) != type(0)) {
        return detail::malformed("input {} has type {}, but input 0 has {}", i, type(i), type(0));
      }
    }
    return {};
  }

 private:
  std::span<TensorInfo> outputs_;
  std::span<const TensorInfo> subgraph_outputs_;
};

}  // namespace inlay
