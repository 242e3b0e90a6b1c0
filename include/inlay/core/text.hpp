// Message formatting with "{}" placeholders. It is type-erased so that an error path costs one call at its site.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <string>
#include <string_view>

namespace inlay::detail {

[[gnu::cold, gnu::noinline]] inline void append_text(std::string& out, std::string_view text) { out += text; }

/// One for every integer type. std::to_string is most of a kilobyte, and firmware's snprintf has no 64 bits.
[[gnu::cold, gnu::noinline]] inline std::string decimal(std::uint64_t magnitude, bool negative) {
  std::string digits;
  do {
    digits.insert(0, 1, static_cast<char>('0' + magnitude % 10));
  } while ((magnitude /= 10) != 0);
  return digits.insert(0, negative ? 1 : 0, '-');
}

template <std::integral T>
std::string decimal(T number) {
  const auto bits = static_cast<std::uint64_t>(number);
  const bool negative = std::is_signed_v<T> && (bits >> 63) != 0;
  return decimal(negative ? 0 - bits : bits, negative);
}

template <std::integral T>
void append_text(std::string& out, T number) {
  out += decimal(number);
}

[[gnu::cold, gnu::noinline]] inline void append_text(std::string& out, double number) {
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), "%g", number);
  out += digits.data();
}

/// Library types print through their own to_string().
template <class T>
  requires(!std::is_arithmetic_v<T>) && requires(const T& value) { to_string(value); }
void append_text(std::string& out, const T& value) {
  out += to_string(value);
}

/// A borrowed argument of format().
class Printable {
 public:
  template <class T>
  explicit Printable(const T& value) : value_(&value), append_(&append<T>) {}

  explicit Printable(const char* text)
      : value_(text), append_([](std::string& out, const void* erased) { out += static_cast<const char*>(erased); }) {}

  void append_to(std::string& out) const { append_(out, value_); }

 private:
  template <class T>
  [[gnu::cold]] static void append(std::string& out, const void* value) {
    append_text(out, *static_cast<const T*>(value));
  }

  const void* value_;
  void (*append_)(std::string&, const void*);
};

[[gnu::cold, gnu::noinline]] inline std::string format_list(const char* pattern,
                                                            std::initializer_list<Printable> arguments) {
  std::string out;
  const Printable* next = arguments.begin();
  for (; *pattern != '\0'; ++pattern) {
    if (pattern[0] == '{' && pattern[1] == '}' && next != arguments.end()) {
      (next++)->append_to(out);
      ++pattern;
    } else {
      out += *pattern;
    }
  }
  return out;
}

struct Formatter {
  template <class... Arguments>
  std::string operator()(const char* pattern, const Arguments&... arguments) const {
    return format_list(pattern, {Printable(arguments)...});
  }
};

/// An object and not a function, so that an argument from namespace std does not bring std::format into the call.
inline constexpr Formatter format;

/// Adds one entry to a comma-separated list.
[[gnu::cold, gnu::noinline]] inline void append_item(std::string& list, std::string_view item) {
  list += list.empty() ? "" : ", ";
  list += item;
}

}  // namespace inlay::detail
