// Start-up code, output and measurement for qemu's MPS2 and MPS3 boards. There is no _sbrk here, so a program that uses
// the heap does not link.
#include "board.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

extern "C" {
extern char board_data_source[], board_data_begin[], board_data_end[], board_zeros_begin[], board_zeros_end[];
extern std::uint32_t board_stack_limit[], board_stack_top[];
}

namespace {

void call_host(std::uint32_t operation, const void* argument) {
  asm volatile("mov r0, %0\n\tmov r1, %1\n\tbkpt 0xab" : : "r"(operation), "r"(argument) : "r0", "r1", "memory");
}

[[noreturn]] void stop(int status) {
  constexpr std::uint32_t exit_with_status = 0x20;
  constexpr int application_exit = 0x20026;
  const std::array block{application_exit, status};
  call_host(exit_with_status, block.data());
  __builtin_unreachable();
}

volatile std::uint32_t& device_register(std::uintptr_t address) {
  return *reinterpret_cast<volatile std::uint32_t*>(address);  // NOLINT(performance-no-int-to-ptr)
}

constexpr std::uintptr_t configuration_control = 0xE000ED14;
constexpr std::uintptr_t coprocessor_access = 0xE000ED88;
constexpr std::uintptr_t timer_control = 0xE000E010;
constexpr std::uintptr_t timer_reload = 0xE000E014;
constexpr std::uintptr_t timer_value = 0xE000E018;
constexpr std::uint32_t timer_period = 1 << 24;
volatile std::uint32_t timer_wraps = 0;

void on_timer() { timer_wraps = timer_wraps + 1; }

void on_fault() {
  board::print_line("the processor faulted");
  stop(70);
}

[[gnu::always_inline]] inline std::uint64_t ticks_of(void (*work)()) {
  timer_wraps = 0;
  device_register(timer_reload) = timer_period - 1;
  device_register(timer_value) = 0;
  device_register(timer_control) = 7;
  work();
  const std::uint32_t left = device_register(timer_value);
  device_register(timer_control) = 4;
  return std::uint64_t{timer_wraps} * timer_period + (timer_period - left) % timer_period;
}

/// A known number of instructions, which shows how many make a tick.
constexpr std::uint32_t calibration_instructions = 10'000'000;
void calibrate() {
  std::uint32_t turns = calibration_instructions / 2;
  asm volatile(".syntax unified\n1:\tsubs %0, #1\n\tbne 1b" : "+l"(turns) : : "cc");
}

}  // namespace

extern "C" void abort() {
  board::print_line("aborted");
  stop(71);
}

extern "C" void board_reset() {
  // Enables the floating-point unit and Helium.
  device_register(coprocessor_access) = 0xF << 20;
#ifndef __ARM_FEATURE_UNALIGNED
  // An M0+ faults on every unaligned access, and the core that stands in for it must be told to.
  device_register(configuration_control) = device_register(configuration_control) | 1 << 3;
#endif
  asm volatile("dsb\n\tisb" : : : "memory");
  std::copy_n(board_data_source, board_data_end - board_data_begin, board_data_begin);
  std::fill(board_zeros_begin, board_zeros_end, 0);
  stop(firmware_main());
}

struct VectorTable {
  const void* stack;
  std::array<void (*)(), 15> handlers;
};

[[gnu::used, gnu::section(".vectors")]] constexpr VectorTable vectors{
    board_stack_top, {board_reset, on_fault, on_fault, on_fault, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, on_timer}};

void board::print(const char* text) {
  constexpr std::uint32_t write_text = 4;
  call_host(write_text, text);
}

void board::print(std::uint64_t number) {
  std::array<char, 21> digits{};
  char* first = &digits.back();
  do {
    *--first = static_cast<char>('0' + number % 10);
    number /= 10;
  } while (number != 0);
  print(first);
}

board::Usage board::measure(void (*work)()) {
  const std::uint64_t calibration_ticks = ticks_of(calibrate);
  constexpr std::uint32_t untouched = 0xA5C3961E;
  volatile std::uint32_t* top = nullptr;
  asm volatile("mov %0, sp" : "=r"(top));
  volatile std::uint32_t* word = top;
  while (word != board_stack_limit) {
    *--word = untouched;
  }
  const std::uint64_t ticks = ticks_of(work);
  while (word != top && *word == untouched) {
    ++word;
  }
  return {ticks * calibration_instructions / calibration_ticks, static_cast<std::size_t>(top - word) * sizeof *word};
}
