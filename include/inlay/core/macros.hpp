// The macros of all folders: early return on failure, contracts, and the two hints that keep plain -O2 fast.
#pragma once

#include <cassert>
#include <utility>

#include "inlay/core/standard.hpp"

/// Evaluates a Result or Status and returns its error, if any, from the enclosing function.
#define INLAY_TRY(...)                                         \
  do {                                                         \
    if (auto inlay_tried = (__VA_ARGS__); !inlay_tried.ok()) { \
      return std::move(inlay_tried).failure();                 \
    }                                                          \
  } while (false)

#define INLAY_TRY_PASTE(a, b) a##b
#define INLAY_TRY_NAME(line) INLAY_TRY_PASTE(inlay_tried_, line)

/// As INLAY_TRY, and hands the value to `target`: `INLAY_TRY_ASSIGN(const int axis, resolve_axis(...));`
// NOLINTBEGIN(bugprone-macro-parentheses): the target may be a declaration
#define INLAY_TRY_ASSIGN(target, ...)                     \
  auto INLAY_TRY_NAME(__LINE__) = (__VA_ARGS__);          \
  if (!INLAY_TRY_NAME(__LINE__).ok()) {                   \
    return std::move(INLAY_TRY_NAME(__LINE__)).failure(); \
  }                                                       \
  target = *std::move(INLAY_TRY_NAME(__LINE__))
// NOLINTEND(bugprone-macro-parentheses)

/// A contract between two parts of inlay, never a check of the user's input. It is opt-in, since assert() brings a heap
/// into firmware, and a plain -O2 does not turn it off.
#ifdef INLAY_CHECK_CONTRACTS
#define INLAY_ASSERT(...) assert((__VA_ARGS__))
#else
#define INLAY_ASSERT(...) static_cast<void>(false && (__VA_ARGS__))
#endif

#define INLAY_FORCE_INLINE [[gnu::always_inline]] inline

/// Fully unrolls a loop with a constant trip count, so that an array of vectors lives in registers.
#ifdef __clang__
#define INLAY_UNROLL _Pragma("unroll")
#else
#define INLAY_UNROLL _Pragma("GCC unroll 32")
#endif
