// A model that can be replaced in the field: .inlay bytes in flash, loaded with no files, threads, exceptions or RTTI.
#include <inlay/backends/cortex_m.hpp>
#include <inlay/inlay.hpp>

#include "pictures.hpp"

extern "C" const std::byte model_begin[], model_end[];
asm(R"(.pushsection .rodata; .balign 64; model_begin: .incbin "fashion.inlay"; model_end: .popsection)");

namespace {

// `inlay inspect` prints this list. A model with any other layer is refused.
using Layers = inlay::LayerList<inlay::Dequantize, inlay::Flatten, inlay::IntegerConv, inlay::IntegerDense,
                                inlay::IntegerSoftmax, inlay::Quantize, inlay::Reshape, inlay::Transpose>;

/// Tensors and packed weights come from here, and the graph's description from the heap.
struct Pool {
  alignas(inlay::buffer_alignment) std::array<std::byte, 64 * 1024> bytes;
  std::size_t used;

  static void* allocate(void* user, std::size_t size) {
    Pool& pool = *static_cast<Pool*>(user);
    if (size > pool.bytes.size() - pool.used) {
      return nullptr;
    }
    const std::size_t blocks = (size + inlay::buffer_alignment - 1) / inlay::buffer_alignment;
    return pool.bytes.data() + std::exchange(pool.used, pool.used + blocks * inlay::buffer_alignment);
  }
} pool;

inlay::Status classify() {
  using Network = inlay::Network<inlay::CortexM, Layers>;
  const inlay::Allocator allocator{Pool::allocate, [](void* /*user*/, void* /*memory*/) {}, &pool};
  INLAY_TRY_ASSIGN(Network net, Network::load(std::span(model_begin, model_end), {.allocator = allocator}));
  INLAY_TRY_ASSIGN(const auto image, net.input<float>("image"));
  INLAY_TRY(net.run());
  INLAY_TRY_ASSIGN(const auto scores, net.output<float>("scores"));
  board::print_line("pool: ", pool.used, " bytes, heap: ", board::heap_bytes(), " bytes");
  inlay::Status status;
  classify_pictures(image, scores, [&] { return (status = net.run()).ok(); });
  return status;
}

}  // namespace

int firmware_main() {
  const inlay::Status status = classify();
  if (!status) {
    board::print_line(status.error().message().c_str());
  }
  return status ? 0 : 1;
}
