#include <algorithm>
#include <cstdio>

#include "../app/trousers.hpp"
#include "Fashion.hpp"

int main() {
  static Fashion::Arena arena;
  Fashion model(arena);
  draw_trousers(model.input<0>().data());
  if (model.run()) {
    return 1;
  }
  const auto scores = model.output<0>();
  std::printf("class %td\n", std::max_element(scores.begin(), scores.end()) - scores.begin());
}
