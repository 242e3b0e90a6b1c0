// Release 1.0's interface of a generated model, used as a program would use it. Add to this file, and change nothing.
#pragma once

#include <algorithm>

#include "inlay/kernels/static_model.hpp"

/// `Relu` is a generated ReLU from x to y, of shape [1, 2].
template <class Plan>
bool keeps_its_promises(std::type_identity<inlay::StaticModel<Plan>> /*type*/) {
  using Relu = inlay::StaticModel<Plan>;
  static_assert(Relu::arena_bytes >= 8 && Relu::weight_bytes == 0 && Relu::input_count == 1 && Relu::output_count == 1);
  static typename Relu::Arena arena;
  const Relu model(arena);
  model.reset();

  const inlay::StaticTensor<float, 1, 2> x = model.template input<"x">();
  static_assert(decltype(x)::shape[1] == 2 && decltype(x)::size() == 2);
  std::array<typename decltype(x)::value_type, 2> given{-1, 2};
  const float listed[] = {3, 4};
  x.assign(listed);
  x.assign(given);
  x.assign(inlay::StaticTensor<float, 1, 2>(given.data()));
  const inlay::Fault fault = model.run();
  const auto y = model.template output<0>();
  return !fault && !y.quantization() && y[0] == 0 && y.data()[1] == 2 && std::count(y.begin(), y.end(), 2.0F) == 1;
}

/// Its state apart from its scratch, and its hooks.
template <class Plan>
bool keeps_later_promises(std::type_identity<inlay::StaticModel<Plan>> /*type*/) {
  using Relu = inlay::StaticModel<Plan>;
  static_assert(Relu::scratch_bytes == Relu::arena_bytes && Relu::state_bytes == 0 && Relu::layer_count == 1);
  static typename Relu::Scratch scratch;
  static typename Relu::State state;
  std::size_t calls = 0;
  const auto hook = [&](const inlay::StaticLayer& layer) {
    calls += layer.index == 0 && layer.type != nullptr && layer.name != nullptr ? 1 : 0;
  };
  return !Relu(scratch, state).run(hook, hook) && calls == 2;
}
