// Runs a generated model once on the bytes of inputs.bin, and prints what cortex_m.py reads.
#include "Model.hpp"
#include "board.hpp"

extern "C" const char input_bytes[];
asm(R"(.pushsection .rodata; input_bytes: .incbin "inputs.bin"; .popsection)");

namespace {

Model::Arena arena;
const Model* model = nullptr;
bool faulted = false;

template <std::size_t... Index>
void fill_inputs(std::index_sequence<Index...> /*inputs*/) {
  const char* next = input_bytes;
  const auto fill = [&](auto input) {
    const auto bytes = std::as_writable_bytes(std::span(input.data(), input.size()));
    std::memcpy(bytes.data(), std::exchange(next, next + bytes.size()), bytes.size());
  };
  (fill(model->input<Index>()), ...);
}

template <std::size_t... Index>
void print_outputs(std::index_sequence<Index...> /*outputs*/) {
  const auto print = [](auto output) {
    for (const std::byte byte : std::as_bytes(std::span(output.data(), output.size()))) {
      board::print(static_cast<std::uint8_t>(byte));
      board::print(" ");
    }
    board::print_line();
  };
  (print(model->output<Index>()), ...);
}

}  // namespace

int firmware_main() {
  const Model instance(arena);
  model = &instance;
  fill_inputs(std::make_index_sequence<Model::input_count>());
  const board::Usage usage = board::measure([] { faulted = static_cast<bool>(model->run()); });
  board::print_line(Model::arena_bytes, " ", Model::weight_bytes, " ", usage.stack_bytes, " ", usage.instructions);
  print_outputs(std::make_index_sequence<Model::output_count>());
  return faulted ? 1 : 0;
}
