// Concat and Split: the same copy between a whole and its parts, in opposite directions.
#pragma once

#include "inlay/kernels/common/items.hpp"
#include "inlay/layers/concat.hpp"

namespace inlay {
namespace detail {

/// The whole is a matrix of bytes, and each part some of its columns. The table holds the parts' widths.
struct PartsCopy {
  std::size_t rows = 0;
  std::size_t width = 0;
  std::size_t parts = 0;
  bool splits = false;

  [[gnu::cold]] Status configure(Setup& setup, std::int64_t axis, bool split) {
    const TensorInfo& whole = split ? setup.input(0) : setup.output();
    const std::size_t first = wrap_axis(axis, whole.shape.rank());
    *this = {whole.shape.count(0, first), whole.shape.count(first) * size_of(whole.type),
             split ? setup.output_count() : setup.input_count(), split};
    (split ? setup.needs().split_rows : setup.needs().joined_rows) = rows;
    INLAY_TRY_ASSIGN(std::uint64_t* widths, setup.allocate_table<std::uint64_t>(parts));
    for (std::size_t i = 0; i < parts; ++i) {
      widths[i] = (split ? setup.output(i).shape : setup.shape(i)).count(first) * size_of(whole.type);
    }
    return {};
  }

  [[gnu::noinline]] void run(const Operands& io) const {
    const std::byte* whole = splits ? io.input<std::byte>(0) : io.output<std::byte>();
    const auto is_in_place = [&](std::size_t i, std::size_t offset) {
      return (splits ? io.output(i) : io.input(i)) == whole + offset;
    };
    bool done = true;
    for (std::size_t i = 0, offset = 0; i < parts; offset += static_cast<std::size_t>(io.table<std::uint64_t>()[i++])) {
      done = done && is_in_place(i, offset);
    }
    parallel_pieces(io, done ? 0 : rows, width, [&](std::size_t row, std::size_t count, std::size_t /*worker*/) {
      const auto whole_step = static_cast<std::ptrdiff_t>(width);
      std::size_t offset = 0;
      for (std::size_t i = 0; i < parts; ++i) {
        const auto bytes = static_cast<std::size_t>(io.table<std::uint64_t>()[i]);
        const auto part_step = static_cast<std::ptrdiff_t>(bytes);
        const std::size_t moved = is_in_place(i, offset) ? 0 : count;
        const std::size_t in_whole = row * width + offset;
        if (splits) {
          copy_items(io.output<std::byte>(i) + row * bytes, whole + in_whole, bytes, {moved, {whole_step, part_step}});
        } else {
          copy_items(io.output<std::byte>() + in_whole, io.input<std::byte>(i) + row * bytes, bytes,
                     {moved, {part_step, whole_step}});
        }
        offset += bytes;
      }
    });
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Concat, Backend> {
  using Params = detail::PartsCopy;

  [[gnu::cold]] static Status configure(const Concat& layer, Setup& setup, Params& copy) {
    return copy.configure(setup, layer.axis, false);
  }
  static void run(const Params& copy, const Operands& io) { copy.run(io); }
};

template <class Backend>
struct Kernel<Split, Backend> {
  using Params = detail::PartsCopy;

  [[gnu::cold]] static Status configure(const Split& layer, Setup& setup, Params& copy) {
    return copy.configure(setup, layer.axis, true);
  }
  static void run(const Params& copy, const Operands& io) { copy.run(io); }
};

}  // namespace inlay
