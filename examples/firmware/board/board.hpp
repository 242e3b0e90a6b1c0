// The little that these programs need from a board. It reaches the host through semihosting.
#pragma once

#include <cstddef>
#include <cstdint>

/// The program's main(). Its result is the emulator's exit status.
int firmware_main();

namespace board {

void print(const char* text);
void print(std::uint64_t number);

template <class... Parts>
void print_line(Parts... parts) {
  (print(parts), ...);
  print("\n");
}

struct Usage {
  /// Under qemu's -icount, to within 40. They are not cycles.
  std::uint64_t instructions;
  std::size_t stack_bytes;
};

Usage measure(void (*work)());

/// How far the heap has grown. Only in programs that link heap.cpp.
std::size_t heap_bytes();

}  // namespace board
