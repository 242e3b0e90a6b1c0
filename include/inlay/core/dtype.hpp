// Element types, at run time and as C++ types.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "inlay/core/half.hpp"

namespace inlay {

/// The numbers are stored in .inlay files: append only.
enum class DType : std::uint8_t {
  Float32,
  Float16,
  Float64,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Bool,
};

constexpr const char* enum_names(DType /*tag*/) {
  return "float32 float16 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool";
}

namespace detail {

/// Word `index` of a space-separated list, or an empty view past its end.
[[gnu::noinline]] constexpr std::string_view word_at(std::string_view words, std::size_t index) {
  for (; index > 0; --index) {
    const std::size_t space = words.find(' ');
    if (space == std::string_view::npos) {
      return {};
    }
    words.remove_prefix(space + 1);
  }
  return {words.data(), words.find(' ') == std::string_view::npos ? words.size() : words.find(' ')};
}

}  // namespace detail

/// An enum counting from 0, with an `enum_names` overload that lists its values, separated by spaces.
template <class T>
concept NamedEnum = std::is_enum_v<T> && sizeof(T) == 1 && requires(T value) { enum_names(value); };

template <NamedEnum T>
constexpr std::string_view to_string(T value) {
  return detail::word_at(enum_names(value), static_cast<std::size_t>(value));
}

constexpr std::size_t size_of(DType type) {
  constexpr std::array<std::uint8_t, 12> sizes{4, 2, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1};
  return sizes[static_cast<std::size_t>(type)];
}

constexpr bool is_float(DType type) { return type <= DType::Float64; }
constexpr bool is_signed_integer(DType type) { return type >= DType::Int8 && type <= DType::Int64; }
constexpr bool is_unsigned_integer(DType type) { return type >= DType::UInt8 && type <= DType::UInt64; }
constexpr bool is_integer(DType type) { return is_signed_integer(type) || is_unsigned_integer(type); }

template <class T>
concept Element = std::same_as<std::remove_const_t<T>, Half> || std::same_as<std::remove_const_t<T>, float> ||
                  std::same_as<std::remove_const_t<T>, double> || std::integral<T>;

template <Element T>
inline constexpr DType dtype_of = [] {
  using Plain = std::remove_const_t<T>;
  const DType narrowest = std::is_signed_v<Plain> ? DType::Int8 : DType::UInt8;
  const auto integer = static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  const DType real = sizeof(T) == 2 ? DType::Float16 : (sizeof(T) == 4 ? DType::Float32 : DType::Float64);
  return std::same_as<Plain, bool> ? DType::Bool : (std::integral<Plain> ? integer : real);
}();

}  // namespace inlay
