// Lookup.
#pragma once

#include "inlay/kernels/common/walk.hpp"
#include "inlay/kernels/dispatch.hpp"
#include "inlay/layers/integer_maps.hpp"

namespace inlay {

template <class Backend>
struct Kernel<Lookup, Backend> {
  struct Params {
    std::size_t count;
    std::size_t input_bytes;
    std::size_t entry_bytes;
    /// Turns the bits of an input into its place in the table.
    std::uint16_t sign_bit;
  };

  [[gnu::cold]] static Status configure(const Lookup& /*layer*/, Setup& setup, Params& p) {
    p = {setup.input(0).count(), size_of(setup.type(0)), size_of(setup.type(1)),
         static_cast<std::uint16_t>(-detail::lowest_stored(setup.type(0)))};
    setup.allow_in_place(0);
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    if (p.input_bytes + p.entry_bytes > 2) {
      for (std::size_t i = 0; i < p.count; ++i) {
        const auto place = static_cast<std::size_t>(
            (p.input_bytes == 1 ? io.input<std::uint8_t>(0)[i] : io.input<std::uint16_t>(0)[i]) ^ p.sign_bit);
        if (p.entry_bytes == 1) {
          io.output<std::uint8_t>()[i] = io.input<std::uint8_t>(1)[place];
        } else {
          io.output<std::uint16_t>()[i] = io.input<std::uint16_t>(1)[place];
        }
      }
      return;
    }
    std::array<std::uint8_t, 256> by_bits;
    std::memcpy(by_bits.data() + p.sign_bit, io.input(1), 128);
    std::memcpy(by_bits.data() + (128 - p.sign_bit), io.input<std::uint8_t>(1) + 128, 128);
    // A change between int8 and uint8, with which many models begin and end, only adds a constant.
    std::uint8_t strays = 0;
    for (std::size_t i = 0; i < by_bits.size(); ++i) {
      strays |= static_cast<std::uint8_t>(by_bits[i] - by_bits[0] - i);
    }
    detail::parallel_pieces(io, p.count, 1, [&](std::size_t first, std::size_t count, std::size_t) {
      detail::micro_kernels<Backend>(io).map_bytes(by_bits.data(), strays == 0, io.input<std::uint8_t>(0) + first,
                                                   io.output<std::uint8_t>() + first, count);
    });
  }
};

}  // namespace inlay
