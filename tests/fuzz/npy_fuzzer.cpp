#include "fuzzer.hpp"
#include "inlay/graph/builder.hpp"
#include "inlay/interop/npy.hpp"
#include "inlay/layers/cast.hpp"
#include "support/exercise.hpp"

/// The array goes through a layer that reads all of it.
void inlay::fuzz::consume(std::span<const std::byte> file) {
  if (const Result<Tensor> array = load_npy(file)) {
    GraphBuilder builder;
    builder.output("y", builder.add(Cast{DType::Int16}, {builder.constant(array)}));
    static_cast<void>(test::exercise(builder.build(), file));
  }
}
