// The layers and options for language models. Add to this file, and change nothing.
#include <gtest/gtest.h>

#include "inlay/compiled.hpp"
#include "inlay/graph/import_options.hpp"
#include "inlay/inlay.hpp"
#include "inlay/quantize.hpp"
#include "inlay/runtime/weight_cache.hpp"
#include "support/scratch_folder.hpp"

namespace inlay::test::promises {

TEST(Promised, LayersOfLanguageModels) {
  const Attention attention{.query_order = {},
                            .key_order = {},
                            .value_order = {},
                            .output_order = {},
                            .scale = 1,
                            .softcap = 0,
                            .mask_scale = 1,
                            .masked_score = -1,
                            .mask_hides = false,
                            .group = 1,
                            .causal = true,
                            .window = 0,
                            .zeros_for_nan = true};
  const std::array<Op, 5> layers{BlockDense{.depth = 32, .bits = 4, .rounds_input = true, .activation = {}},
                                 DynamicDense{.by_row = true, .activation = {}}, attention,
                                 CacheUpdate{.axis = 2, .batch_axis = 0}, RandomNumbers{.normal = true, .stream = 1}};
  for (std::size_t i = 0; i < layers.size(); ++i) {
    EXPECT_EQ(layers[i].traits().id, 90 + i);
  }
}

TEST(Promised, CarriedOutputs) {
  GraphBuilder b;
  const ValueId next = b.add(Unary{UnaryOp::Affine, 1, 1}, {b.input("count", {DType::Float32, {1}})});
  b.output("next", next);
  b.output("shown", next);
  Context net = create_network("any", b.build(), {.carry = {{"next", "count"}}, .carry_capacity = 8}).value();
  net.seed(std::uint64_t{1});
  EXPECT_TRUE(net.run().ok() && net.release_memory().ok() && net.run().ok());
  EXPECT_EQ(net.output<float>("shown").value()[0], 2);
}

TEST(Promised, QuantizedWeightsAndNamedExtents) {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {1, 64}});
  b.output("y", b.add(Dense{}, {x, b.constant({64, 64}, std::vector(4096, 1.0F))}));
  const WeightOptions options{.mode = WeightMode::Dynamic, .block = 64, .float_layers = {}, .network = {}};
  EXPECT_EQ(quantize_weights<CpuAny>(b.build(), options).value().layers.size(), 1U);
  EXPECT_EQ(to_string(WeightMode::Int4), "int4");
  const ImportOptions asked{.named_extents = {{"batch", 1}}};
  EXPECT_EQ(asked.named_extents.size(), 1U);
}

TEST(Promised, CachedWeights) {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {1, 128}});
  b.output("y", b.add(Dense{}, {x, b.constant({128, 128}, std::vector(16384, 0.1F))}));
  const ScratchFolder folder;
  const WeightCache cache(folder.path("cache"));
  const WeightStore* store = &cache;
  EXPECT_TRUE(create_network("any", b.build(), {.weight_cache = store}).ok());
  EXPECT_EQ(folder.file_count(), 1);
}

}  // namespace inlay::test::promises
