// Arm NN's Optional, which can also hold a reference.
#pragma once

#include <optional>

#include "armnn/Exceptions.hpp"

namespace armnn {

struct EmptyOptional {};

template <class T>
class Optional {
 public:
  Optional() = default;
  Optional(EmptyOptional /*none*/) {}
  Optional(const T& value) : held_(value) {}

  [[nodiscard]] bool has_value() const { return held_.has_value(); }
  explicit operator bool() const { return has_value(); }
  void reset() { held_.reset(); }
  T& value() { return Check(), *held_; }
  [[nodiscard]] const T& value() const { return Check(), *held_; }
  bool operator==(const Optional& other) const { return held_ == other.held_; }

 private:
  void Check() const { detail::Require<BadOptionalAccessException>(has_value(), "the Optional is empty"); }

  std::optional<T> held_;
};

template <class T>
class Optional<T&> : public Optional<T*> {
 public:
  Optional() = default;
  Optional(EmptyOptional /*none*/) {}
  Optional(T& value) : Optional<T*>(&value) {}

  [[nodiscard]] T& value() const { return *Optional<T*>::value(); }
};

template <class T, class... Arguments>
Optional<T> MakeOptional(Arguments&&... arguments) {
  return T(std::forward<Arguments>(arguments)...);
}

}  // namespace armnn
