// The model as a type, from `inlay generate`. There is no heap, and RAM is known at compile time.
#include "Fashion.hpp"
#include "pictures.hpp"

static_assert(Fashion::arena_bytes <= 8 * 1024, "the model outgrew its share of RAM");
static Fashion::Arena arena;

int firmware_main() {
  const Fashion model(arena);
  board::print_line("arena: ", Fashion::arena_bytes, " bytes, weights: ", Fashion::weight_bytes, " bytes");
  return classify_pictures(model.input<"image">(), model.output<"scores">(), [&] { return !model.run(); }) ? 0 : 1;
}
