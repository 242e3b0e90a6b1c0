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
  BFloat16,
};

constexpr const char* enum_names(DType /*tag*/) {
  return "float32 float16 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool bfloat16";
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

namespace detail {

struct DTypeTraits {
  enum Kind : std::uint8_t { Float, Signed, Unsigned, Truth };
  std::uint8_t bytes;
  Kind kind;
};

/// A row for each DType.
inline constexpr auto dtype_rows = [] {
  using enum DTypeTraits::Kind;
  return std::array<DTypeTraits, 13>{{{4, Float},
                                      {2, Float},
                                      {8, Float},
                                      {1, Signed},
                                      {2, Signed},
                                      {4, Signed},
                                      {8, Signed},
                                      {1, Unsigned},
                                      {2, Unsigned},
                                      {4, Unsigned},
                                      {8, Unsigned},
                                      {1, Truth},
                                      {2, Float}}};
}();

constexpr DTypeTraits traits_of(DType type) { return dtype_rows[static_cast<std::size_t>(type)]; }

}  // namespace detail

constexpr std::size_t size_of(DType type) { return detail::traits_of(type).bytes; }

constexpr bool is_float(DType type) { return detail::traits_of(type).kind == detail::DTypeTraits::Float; }
constexpr bool is_signed_integer(DType type) { return detail::traits_of(type).kind == detail::DTypeTraits::Signed; }
constexpr bool is_unsigned_integer(DType type) { return detail::traits_of(type).kind == detail::DTypeTraits::Unsigned; }
constexpr bool is_integer(DType type) { return is_signed_integer(type) || is_unsigned_integer(type); }

namespace detail {

/// Float16 or bfloat16.
constexpr bool is_short_float(DType type) { return is_float(type) && size_of(type) == 2; }

template <class T>
concept ShortFloat = std::same_as<T, Half> || std::same_as<T, BFloat16>;

}  // namespace detail

template <class T>
concept Element = detail::ShortFloat<std::remove_const_t<T>> || std::same_as<std::remove_const_t<T>, float> ||
                  std::same_as<std::remove_const_t<T>, double> || std::integral<T>;

template <Element T>
inline constexpr DType dtype_of = [] {
  using Plain = std::remove_const_t<T>;
  const DType narrowest = std::is_signed_v<Plain> ? DType::Int8 : DType::UInt8;
  const auto integer = static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  const DType short_real = std::same_as<Plain, Half> ? DType::Float16 : DType::BFloat16;
  const DType real = sizeof(T) == 2 ? short_real : (sizeof(T) == 4 ? DType::Float32 : DType::Float64);
  return std::same_as<Plain, bool> ? DType::Bool : (std::integral<Plain> ? integer : real);
}();

}  // namespace inlay
