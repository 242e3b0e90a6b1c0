// IntegerSvdf, bit for bit as TFLite's reference computes it. The memory may move in place.
#pragma once

#include <cstring>

#include "inlay/kernels/dispatch.hpp"
#include "inlay/layers/integer_svdf.hpp"

namespace inlay {

template <class Backend>
struct Kernel<IntegerSvdf, Backend> {
  struct Params {
    IntegerEnds ends;
    detail::FixedFactor factor;
    DType type;
    std::size_t batch;
    std::size_t filters;
    std::size_t steps;
    std::size_t units;
  };

  [[gnu::cold]] static Status configure(const IntegerSvdf& layer, Setup& setup, Params& p) {
    const Shape& memory = setup.shape(0);
    p = {.ends = layer.ends,
         .factor = detail::FixedFactor::of(layer.ends.input.scale / layer.ends.output.quantization.scale),
         .type = setup.type(0),
         .batch = memory.count(0, 1),
         .filters = memory.count(1, 2),
         .steps = memory.count(2),
         .units = setup.output(1).shape.count(1)};
    setup.allow_in_place(0);
    return {};
  }

  [[gnu::noinline]] static void run(const Params& p, const Operands& io) {
    const std::size_t size = size_of(p.type);
    const std::size_t rows = p.batch * p.filters;
    // Each row's newest step gets the next row's oldest, and is then overwritten.
    std::memmove(io.output(), io.input<std::byte>(0) + size, (rows * p.steps - 1) * size);
    for (std::size_t row = 0; row < rows; ++row) {
      detail::store_integer(p.type, io.output(), (row + 1) * p.steps - 1,
                            detail::load_integer(p.type, io.input(1), row));
    }
    const IntegerOutput& output = p.ends.output;
    const std::size_t terms = p.filters / p.units * p.steps;
    for (std::size_t i = 0; i < p.batch * p.units; ++i) {
      const std::int32_t bias = io.input(3) != nullptr ? io.input<std::int32_t>(3)[i % p.units] : 0;
      const std::int32_t sum = add_products(p, io, i * terms, i % p.units * terms, terms, bias);
      const std::int64_t stored = detail::fixed_times(output.rounding, p.factor, sum) + output.quantization.zero_point;
      detail::store_integer(
          output.type, io.output(1), i,
          static_cast<std::int32_t>(std::clamp<std::int64_t>(stored, output.lowest(), output.highest())));
    }
  }

 private:
  static std::int32_t add_products(const Params& p, const Operands& io, std::size_t first, std::size_t first_weight,
                                   std::size_t count, std::int32_t sum) {
    using Wrapping = detail::ScalarIntegers;
    const auto zero_point = static_cast<std::int32_t>(p.ends.input.zero_point);
    if (p.type == DType::Int16 && zero_point == 0) {
      return detail::micro_kernels<Backend>(io).dot_words(io.input<std::int16_t>(2) + first_weight,
                                                          io.output<std::int16_t>() + first, count, sum);
    }
    for (std::size_t k = 0; k < count; ++k) {
      sum = Wrapping::add(sum, Wrapping::multiply(detail::load_integer(p.type, io.output(), first + k) - zero_point,
                                                  detail::load_integer(p.type, io.input(2), first_weight + k)));
    }
    return sum;
  }
};

}  // namespace inlay
