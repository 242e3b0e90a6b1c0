// Lookup.
#pragma once

#include "inlay/kernels/common/items.hpp"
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
    /// The last extent.
    std::size_t row;
  };

  [[gnu::cold]] static Status configure(const Lookup& /*layer*/, Setup& setup, Params& p) {
    p = {setup.input(0).count(), size_of(setup.type(0)), size_of(setup.type(1)),
         static_cast<std::uint16_t>(-detail::lowest_stored(setup.type(0))),
         setup.shape(0).rank() != 0 ? static_cast<std::size_t>(setup.shape(0).back()) : 1};
    setup.needs().output_row = p.input_bytes + p.entry_bytes == 2 && p.row <= spaced_bytes ? p.row : 0;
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
    const auto map_bytes = detail::micro_kernels<Backend>(io).map_bytes;
    const std::size_t pitch = io.chosen.output_pitch;
    const std::size_t row = pitch != 0 ? p.row : 1;
    detail::parallel_pieces(io, p.count / row, row, [&](std::size_t first, std::size_t rows, std::size_t /*worker*/) {
      const std::uint8_t* x = io.input<std::uint8_t>(0) + first * row;
      if (pitch == 0) {
        return map_bytes(by_bits.data(), strays == 0, x, io.output<std::uint8_t>() + first, rows);
      }
      map_spaced(by_bits.data(), strays == 0, x, rows, row, io.output<std::byte>() + first * pitch, io);
    });
  }

 private:
  static constexpr std::size_t spaced_bytes = 2048;

  /// Rows may be shorter than a vector, so many are mapped together, and then spaced out. It is apart from run(), so
  /// that firmware does not pay for its stack.
  [[gnu::noinline]] static void map_spaced(const std::uint8_t* table, bool adds, const std::uint8_t* x,
                                           std::size_t rows, std::size_t row, std::byte* y, const Operands& io) {
    const std::size_t pitch = io.chosen.output_pitch;
    std::array<std::uint8_t, spaced_bytes> mapped;
    for (std::size_t done = 0, count = 0; done < rows; done += count) {
      count = std::min(rows - done, spaced_bytes / row);
      detail::micro_kernels<Backend>(io).map_bytes(table, adds, x + done * row, mapped.data(), count * row);
      detail::copy_items(y + done * pitch, reinterpret_cast<std::byte*>(mapped.data()), row,
                         {count, {static_cast<std::ptrdiff_t>(row), static_cast<std::ptrdiff_t>(pitch)}});
    }
  }
};

}  // namespace inlay
