// What the code generator is asked, and what it answers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "inlay/core/result.hpp"
#include "inlay/plan/precision.hpp"

namespace inlay::detail {

/// The name becomes a type at global scope, and the start of other names.
[[gnu::cold]] inline Status check_model_name(const std::string& name) {
  constexpr std::string_view taken =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
      " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype"
      " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inlay"
      " inline int long main mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected"
      " public register reinterpret_cast requires return short signed sizeof static static_assert static_cast std"
      " struct switch template this thread_local throw true try typedef typeid typename union unsigned using virtual"
      " void volatile wchar_t while xor xor_eq xsimd ";
  const auto letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto allowed = [&](char c) { return letter(c) || (c >= '0' && c <= '9') || c == '_'; };
  if (name.empty() || !letter(name[0]) || !std::all_of(name.begin(), name.end(), allowed)) {
    return wrong_argument("the name '{}' must be a letter followed by letters, digits and '_'", name);
  }
  if (taken.find(" " + name + " ") != std::string_view::npos) {
    return wrong_argument("the name '{}' already has a meaning in C++", name);
  }
  return {};
}

struct GenerateOptions {
  std::string name;
  bool extern_c = false;
  /// Whether to spend code and time on strips where they make the arena smaller.
  bool strips = true;
};

struct GeneratedHeader {
  std::string text;
  std::uint64_t arena_bytes;
  std::uint64_t weight_bytes;
  Precision precision;
};

}  // namespace inlay::detail
