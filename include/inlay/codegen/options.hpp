// What the code generator is asked, and what it answers.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <string>
#include <vector>

#include "inlay/core/quantization.hpp"
#include "inlay/core/result.hpp"
#include "inlay/plan/precision.hpp"

namespace inlay::detail {

/// The name becomes a type or a function at global scope.
[[gnu::cold]] inline Status check_global_name(const std::string& name) {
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

/// It goes into a string literal, and from there to the assembler.
[[gnu::cold]] inline Status check_section_name(const std::string& name) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_'; };
  return !name.empty() && std::all_of(name.begin(), name.end(), allowed)
             ? Status()
             : wrong_argument("the section '{}' must be named with letters, digits, '.' and '_'", name);
}

/// One use of an operator that the program computes.
struct ExternalOperator {
  std::string function;
  std::string options;
  std::vector<Quantization> input_quantization;
};

struct GenerateOptions {
  std::string name;
  bool extern_c = false;
  /// Whether to spend code and time on strips where they make the arena smaller.
  bool strips = true;
  /// The linker section of the weights, or empty for the usual one.
  std::string section{};
  std::vector<ExternalOperator> external_operators{};
};

struct GeneratedHeader {
  std::string text;
  std::uint64_t arena_bytes;
  /// The part of the arena that lasts from one run to the next.
  std::uint64_t state_bytes;
  std::uint64_t weight_bytes;
  Precision precision;
  /// One for each layer that takes a slow path.
  std::vector<std::string> warnings;
};

}  // namespace inlay::detail
