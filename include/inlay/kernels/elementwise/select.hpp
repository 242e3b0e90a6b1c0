// Select.
#pragma once

#include "inlay/kernels/common/walk.hpp"
#include "inlay/layers/binary.hpp"

namespace inlay {
namespace detail {

struct SelectKernel {
  /// Steps are in bytes, through the condition and the two choices.
  struct Params {
    Walk rows;
    WalkAxis row;
    std::size_t element_bytes;
  };

  [[gnu::cold]] static Status configure(const Select& /*layer*/, Setup& setup, Params& p) {
    const Shape& shape = setup.output().shape;
    p = {{}, {}, size_of(setup.type(1))};
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      Places steps{};
      for (std::size_t i = 0; i < steps.size(); ++i) {
        steps[i] = static_cast<std::ptrdiff_t>(broadcast_strides(setup.shape(i), shape.rank())[axis]) *
                   static_cast<std::ptrdiff_t>(size_of(setup.type(i)));
      }
      p.rows.push(shape[axis], steps);
    }
    p.row = p.rows.pop();
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    constexpr std::array by_size{&select_row<std::uint8_t>, &select_row<std::uint16_t>, &select_row<std::uint32_t>,
                                 &select_row<std::uint64_t>};
    const auto select = by_size[static_cast<std::size_t>(std::countr_zero(p.element_bytes))];
    const std::size_t row_bytes = p.row.extent * p.element_bytes;
    parallel_pieces(io, p.rows.count(), row_bytes, [&](std::size_t row, std::size_t count, std::size_t) {
      for (Cursor at(p.rows, row, count); at; at.advance()) {
        select(p.row, io.input<std::byte>(0) + at[0], io.input<std::byte>(1) + at[1], io.input<std::byte>(2) + at[2],
               io.output<std::byte>() + row++ * row_bytes);
      }
    });
  }

 private:
  /// Masks instead of branching, since conditions are often as good as random.
  template <class Word>
  static void select_row(WalkAxis row, const std::byte* condition, const std::byte* yes, const std::byte* no,
                         std::byte* out) {
    for (std::size_t left = row.extent; left > 0; --left, out += sizeof(Word)) {
      Word a;
      Word b;
      std::memcpy(&a, yes, sizeof(Word));
      std::memcpy(&b, no, sizeof(Word));
      const auto mask = static_cast<Word>(Word{0} - static_cast<Word>(*condition != std::byte{0}));
      const auto chosen = static_cast<Word>(b ^ ((a ^ b) & mask));
      std::memcpy(out, &chosen, sizeof(Word));
      condition += row.steps[0];
      yes += row.steps[1];
      no += row.steps[2];
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Select, Backend> : detail::SelectKernel {};

}  // namespace inlay
