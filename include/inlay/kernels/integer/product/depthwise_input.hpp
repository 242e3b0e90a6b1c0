// The input of a depthwise layer as its loops read it: in whole blocks, with channel c in the place of output channel
// c.
#pragma once

#include "inlay/kernels/integer/product/params.hpp"

namespace inlay::detail {

/// Rows that cannot be read in place are copied to the shared scratch. That is all of them where a channel has several
/// outputs, and else the last few, if a block would pass the tensor's end. The geometry counts output channels.
class DepthwiseInput {
 public:
  /// Returns the bytes of one row of padding.
  [[gnu::cold]] static std::size_t request_scratch(Setup& setup, const IntegerParams& p, std::size_t per_worker) {
    const std::size_t size = size_of(p.problem.input_type);
    const std::size_t copied = p.input_count * p.problem.columns - in_place(p);
    setup.request_scratch(copied != 0 ? (copied + integer_block) * size : 0, per_worker);
    return (row_size(p) + integer_block) * size;
  }

  [[gnu::noinline]] DepthwiseInput(const IntegerParams& p, const Operands& io, const std::uint8_t* padding)
      : input_(io.input<std::uint8_t>(0)),
        copy_(io.scratch<std::uint8_t>()),
        padding_(padding),
        size_(size_of(p.problem.input_type)),
        in_place_(in_place(p)) {
    const std::size_t times = p.problem.columns;
    if (times == 1) {
      copy_bytes(io.scratch<void>(), input_ + in_place_ * size_, (p.input_count - in_place_) * size_);
    }
    for (std::size_t i = 0; times > 1 && i < p.input_count; ++i) {
      if (size_ == 2) {
        std::fill_n(io.scratch<std::int16_t>() + i * times, times, io.input<std::int16_t>(0)[i]);
      } else {
        std::fill_n(io.scratch<std::uint8_t>() + i * times, times, input_[i]);
      }
    }
  }

  [[nodiscard]] const std::uint8_t* padding() const { return padding_; }

  /// padding() for a row outside the input.
  [[nodiscard]] const std::uint8_t* row(const Geometry& g, std::int64_t image, std::int64_t z, std::int64_t y) const {
    if (z < 0 || z >= g.depth.input || y < 0 || y >= g.height.input) {
      return padding_;
    }
    const std::size_t offset = g.row_offset(image, z, y);
    return offset < in_place_ ? input_ + offset * size_ : copy_ + (offset - in_place_) * size_;
  }

 private:
  static std::size_t row_size(const IntegerParams& p) {
    return static_cast<std::size_t>(p.geometry.width.input) * p.geometry.channels;
  }

  /// In elements.
  [[gnu::noinline]] static std::size_t in_place(const IntegerParams& p) {
    if (p.problem.columns > 1 || p.input_count == 0) {
      return 0;
    }
    const std::size_t excess = round_up(p.geometry.channels, integer_block) - p.geometry.channels;
    return p.input_count - std::min(p.input_count, round_up(excess, row_size(p)));
  }

  const std::uint8_t* input_;
  const std::uint8_t* copy_;
  const std::uint8_t* padding_;
  std::size_t size_;
  std::size_t in_place_;
};

}  // namespace inlay::detail
