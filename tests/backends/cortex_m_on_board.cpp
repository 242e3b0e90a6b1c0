// The trials of cortex_m_test.cpp on an emulated board, where they reach the DSP and Helium loops.
#include "board.hpp"
#include "cortex_m_trials.hpp"

int firmware_main() {
  constexpr std::uint32_t trials = 3000;
  for (std::uint32_t seed = 0; seed < trials; ++seed) {
    if (inlay::test::cortex_m::Trial(seed).compare() == nullptr) {
      board::print_line("seed ", seed, " differs from the reference");
      return 1;
    }
  }
  if (!inlay::test::cortex_m::gates_equal_their_definitions()) {
    board::print_line("an LSTM's sigmoid or tanh differs from its definition");
    return 1;
  }
  board::print_line(trials, " random layers equal the reference");
  return 0;
}
