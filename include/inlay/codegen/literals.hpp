// Values as C++ source. Structs are printed as initialisers, since their bytes differ between the host and a target.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "inlay/core/shape.hpp"

namespace inlay::detail {

/// A string literal of plain ASCII on one line, so that it is safe in a comment too.
[[gnu::cold]] inline std::string string_literal(std::string_view text) {
  std::string out = "\"";
  for (const unsigned char c : text) {
    if (c < ' ' || c > '~' || c == '"' || c == '\\' || c == '?') {
      out += format("\\{}{}{}", c >> 6, (c >> 3) & 7, c & 7);
    } else {
      out += static_cast<char>(c);
    }
  }
  return out + '"';
}

/// Indented string literals, which compile many times faster than a list of numbers.
[[gnu::cold]] inline std::string bytes_literal(std::string_view bytes) {
  constexpr std::size_t per_line = 28;
  constexpr const char* digits = "0123456789abcdef";
  std::string out = "\n    \"";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    out += i != 0 && i % per_line == 0 ? "\"\n    \"\\x" : "\\x";
    out += digits[byte >> 4];
    out += digits[byte & 15];
  }
  return out + '"';
}

template <std::floating_point T>
std::string real_literal(T value) {
  const bool single = std::is_same_v<T, float>;
  if (!std::isfinite(value)) {
    return format("{}std::numeric_limits<{}>::{}()", value < 0 ? "-" : "", single ? "float" : "double",
                  std::isnan(value) ? "quiet_NaN" : "infinity");
  }
  std::array<char, 40> digits{};
  const std::string text(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
  return text + (text.find_first_of(".e") == std::string::npos ? ".0" : "") + (single ? "F" : "");
}

struct AnyMember {
  template <class T>
  operator T() const;
};

template <class T, class... Members>
constexpr std::size_t member_count() {
  if constexpr (requires { T{Members{}..., AnyMember{}}; }) {
    return member_count<T, Members..., AnyMember>();
  } else {
    return sizeof...(Members);
  }
}

template <class T>
[[gnu::cold]] std::string literal(const T& value);

template <class... Members>
[[gnu::cold]] std::string braced(const Members&... members) {
  std::string items;
  (append_item(items, literal(members)), ...);
  return "{" + items + "}";
}

// C++20 can only take a struct apart by naming each member.
#define INLAY_MEMBERS(count, ...)               \
  if constexpr (member_count<T>() == (count)) { \
    const auto& [__VA_ARGS__] = value;          \
    return braced(__VA_ARGS__);                 \
  }

template <class T>
[[gnu::cold]] std::string aggregate_literal([[maybe_unused]] const T& value) {
  static_assert(std::is_aggregate_v<T> && member_count<T>() <= 24,
                "to be generated, a kernel's Params must be made of aggregates with at most 24 members each");
  INLAY_MEMBERS(1, a)
  INLAY_MEMBERS(2, a, b)
  INLAY_MEMBERS(3, a, b, c)
  INLAY_MEMBERS(4, a, b, c, d)
  INLAY_MEMBERS(5, a, b, c, d, e)
  INLAY_MEMBERS(6, a, b, c, d, e, f)
  INLAY_MEMBERS(7, a, b, c, d, e, f, g)
  INLAY_MEMBERS(8, a, b, c, d, e, f, g, h)
  INLAY_MEMBERS(9, a, b, c, d, e, f, g, h, i)
  INLAY_MEMBERS(10, a, b, c, d, e, f, g, h, i, j)
  INLAY_MEMBERS(11, a, b, c, d, e, f, g, h, i, j, k)
  INLAY_MEMBERS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  INLAY_MEMBERS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  INLAY_MEMBERS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  INLAY_MEMBERS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  INLAY_MEMBERS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  INLAY_MEMBERS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  INLAY_MEMBERS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  INLAY_MEMBERS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  INLAY_MEMBERS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
  INLAY_MEMBERS(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
  INLAY_MEMBERS(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
  INLAY_MEMBERS(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
  INLAY_MEMBERS(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
  return "{}";
}

#undef INLAY_MEMBERS

template <class Range>
[[gnu::cold]] std::string list_literal(const Range& range, std::size_t count) {
  std::string items;
  for (std::size_t i = 0; i < count; ++i) {
    append_item(items, literal(range[i]));
  }
  return "{" + items + "}";
}

template <class T, std::size_t Size>
[[gnu::cold]] std::string array_literal(const std::array<T, Size>& array) {
  std::size_t count = Size;
  for (const std::string unused = literal(T{}); count > 0 && literal(array[count - 1]) == unused;) {
    --count;
  }
  return count == 0 ? "{}" : "{" + list_literal(array, count) + "}";
}

/// An initialiser that gives `value` back on any target.
template <class T>
std::string literal(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_enum_v<T>) {
    return format("Choice{{}}", static_cast<int>(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    return real_literal(value);
  } else if constexpr (std::is_integral_v<T>) {
    return std::cmp_equal(value, std::numeric_limits<std::int64_t>::min())
               ? "INT64_MIN"
               : std::to_string(value) + (std::in_range<std::int64_t>(value) ? "" : "U");
  } else if constexpr (requires { value.overflowed(); }) {
    return list_literal(value, value.size());
  } else if constexpr (requires { array_literal(value); }) {
    return array_literal(value);
  } else {
    return aggregate_literal(value);
  }
}

}  // namespace inlay::detail
