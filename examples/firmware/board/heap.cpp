// A heap between the variables and the stack, for the programs that want one.
#include "board.hpp"

extern "C" char board_zeros_end[], board_stack_limit[];

namespace {
char* heap_end = board_zeros_end;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the C library's name
extern "C" void* _sbrk(std::ptrdiff_t bytes) {
  if (bytes > board_stack_limit - heap_end) {
    return reinterpret_cast<void*>(-1);  // NOLINT(performance-no-int-to-ptr)
  }
  heap_end += bytes;
  return heap_end - bytes;
}

std::size_t board::heap_bytes() { return static_cast<std::size_t>(heap_end - board_zeros_end); }
