// The RandomNumbers kernel. Each number is a hash of its seed, stream and count, by SplitMix64.
#pragma once

#include <cmath>

#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/random.hpp"

namespace inlay {

template <class Backend>
struct Kernel<RandomNumbers, Backend> {
  struct Params {
    RandomNumbers layer;
    std::size_t count;
  };

  [[gnu::cold]] static Status configure(const RandomNumbers& layer, Setup& setup, Params& p) {
    p = {layer, setup.output().count()};
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const std::uint64_t seed = io.input<std::uint64_t>(0)[0];
    std::uint64_t drawn = io.input<std::uint64_t>(0)[1];
    const std::uint64_t origin = mix(mix(seed) + static_cast<std::uint64_t>(p.layer.stream));
    for (float& number : std::span(io.output<float>(), p.count)) {
      const std::uint64_t bits = mix(origin + ++drawn * 0x9e3779b97f4a7c15);
      const float first = static_cast<float>(bits >> 40) * 0x1p-24F;
      const float second = static_cast<float>(bits & 0xffffff) * 0x1p-24F;
      // The transform of Box and Muller.
      number = p.layer.normal ? std::sqrt(-2 * std::log(1 - first)) * std::cos(6.2831853F * second) : first;
    }
    io.output<std::uint64_t>(1)[0] = seed;
    io.output<std::uint64_t>(1)[1] = drawn;
  }

 private:
  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }
};

}  // namespace inlay
