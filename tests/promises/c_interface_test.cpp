// The C interface. Its numbers and its struct are binary interface too. Add to this file, and change nothing.
#include <gtest/gtest.h>

#include <sstream>

#include "inlay/inlay.h"
#include "inlay/inlay.hpp"
#include "support/harness.hpp"
#include "support/scratch_folder.hpp"

namespace inlay::test::promises {

static_assert(INLAY_OK == 0 && INLAY_MALFORMED == 1 && INLAY_UNSUPPORTED == 2 && INLAY_OVER_LIMIT == 3 &&
              INLAY_WRONG_ARGUMENT == 4 && INLAY_DEVICE == 5 && INLAY_IO == 6 && INLAY_CANCELLED == 7);
static_assert(INLAY_FLOAT32 == 0 && INLAY_FLOAT16 == 1 && INLAY_FLOAT64 == 2 && INLAY_INT8 == 3 && INLAY_INT16 == 4 &&
              INLAY_INT32 == 5 && INLAY_INT64 == 6 && INLAY_UINT8 == 7 && INLAY_UINT16 == 8 && INLAY_UINT32 == 9 &&
              INLAY_UINT64 == 10 && INLAY_BOOL == 11 && INLAY_BFLOAT16 == 12 && INLAY_MAX_RANK == 8);
static_assert(sizeof(void*) != 8 || sizeof(inlay_binding) == 88);

/// "total" is the sum of all that "x" has been, and "y" is "v" negated.
std::string model_for_c() {
  GraphBuilder b;
  const ValueId before = b.state(floats({1}, {0}));
  const ValueId total = b.add(Binary{BinaryOp::Add}, {before, b.input("x", {DType::Float32, {1}})});
  b.assign(before, total);
  b.output("total", total);
  b.output("y", b.add(Unary{UnaryOp::Affine, -1, 0}, {b.input("v", {DType::Float32, {dynamic}})}));
  std::ostringstream file;
  detail::write_inlay(b.build().value(), file).value();
  return file.str();
}

float first_output_after_run(inlay_network* net) {
  const void* data = nullptr;
  EXPECT_EQ(inlay_run(net), INLAY_OK) << inlay_error_message();
  EXPECT_EQ(inlay_output(net, 0, INLAY_FLOAT32, &data, nullptr), INLAY_OK);
  return *static_cast<const float*>(data);
}

TEST(Promised, CInterface) {
  const std::string bytes = model_for_c();
  inlay_options* options = nullptr;
  ASSERT_EQ(inlay_options_create(&options), INLAY_OK);
  EXPECT_EQ(inlay_options_set_threads(options, 2), INLAY_OK);
  EXPECT_EQ(inlay_options_set_precision(options, INLAY_FLOAT32), INLAY_OK);
  EXPECT_EQ(inlay_options_set_target(options, "emulated-half"), INLAY_OK);
  inlay_network* first = nullptr;
  ASSERT_EQ(inlay_load_bytes(bytes.data(), bytes.size(), options, &first), INLAY_OK) << inlay_error_message();
  inlay_options_destroy(options);
  inlay_network* net = nullptr;
  ASSERT_EQ(inlay_make_context(first, &net), INLAY_OK);
  inlay_destroy(first);

  EXPECT_EQ(std::stoi(inlay_version()), version_major);
  EXPECT_STREQ(inlay_target(net), "emulated-half");
  EXPECT_EQ(inlay_precision(net), INLAY_FLOAT32);
  EXPECT_TRUE(inlay_input_count(net) == 2 && inlay_output_count(net) == 2);
  std::size_t v = 0;
  std::size_t y = 0;
  EXPECT_TRUE(inlay_find_input(net, "v", &v) == INLAY_OK && inlay_find_output(net, "y", &y) == INLAY_OK);
  inlay_binding binding{};
  EXPECT_EQ(inlay_input_binding(net, v, &binding), INLAY_OK);
  EXPECT_STREQ(binding.name, "v");
  EXPECT_TRUE(binding.type == INLAY_FLOAT32 && binding.rank == 1 && binding.shape[0] == -1);
  EXPECT_TRUE(binding.scale == 0 && binding.zero_point == 0);

  const std::int64_t length = 3;
  EXPECT_EQ(inlay_reshape(net, v, &length, 1), INLAY_OK);
  void* x = nullptr;
  std::size_t count = 0;
  ASSERT_EQ(inlay_input(net, 0, INLAY_FLOAT32, &x, &count), INLAY_OK);
  EXPECT_EQ(count, 1U);
  *static_cast<float*>(x) = 5;
  // No run is in progress, so the next one is not affected.
  inlay_cancel(net);
  EXPECT_EQ(first_output_after_run(net), 5);
  EXPECT_EQ(first_output_after_run(net), 10);
  inlay_reset(net);
  EXPECT_EQ(first_output_after_run(net), 5);
  EXPECT_EQ(inlay_output_binding(net, y, &binding), INLAY_OK);
  EXPECT_EQ(binding.shape[0], 3);
  inlay_destroy(net);
}

TEST(Promised, CInterfaceErrors) {
  const auto failed = [](inlay_status found, inlay_status expected, const char* word) {
    return found == expected && std::string_view(inlay_error_message()).find(word) != std::string_view::npos;
  };
  const std::string bytes = model_for_c();
  inlay_network* net = nullptr;
  EXPECT_TRUE(failed(inlay_load("no such file", nullptr, &net), INLAY_IO, "no such file"));
  EXPECT_TRUE(failed(inlay_load(nullptr, nullptr, &net), INLAY_WRONG_ARGUMENT, "null"));
  EXPECT_EQ(inlay_load_bytes(bytes.data(), bytes.size() / 2, nullptr, &net), INLAY_MALFORMED);
  EXPECT_EQ(net, nullptr);

  ASSERT_EQ(inlay_load_bytes(bytes.data(), bytes.size(), nullptr, &net), INLAY_OK);
  void* data = nullptr;
  std::size_t index = 0;
  inlay_binding binding{};
  EXPECT_TRUE(failed(inlay_input(net, 0, INLAY_INT8, &data, nullptr), INLAY_WRONG_ARGUMENT, "float32"));
  EXPECT_TRUE(failed(inlay_input(net, 2, INLAY_FLOAT32, &data, nullptr), INLAY_WRONG_ARGUMENT, "'v'"));
  EXPECT_TRUE(failed(inlay_output_binding(net, 2, &binding), INLAY_WRONG_ARGUMENT, "'total'"));
  EXPECT_TRUE(failed(inlay_find_input(net, "z", &index), INLAY_WRONG_ARGUMENT, "'z'"));
  EXPECT_TRUE(failed(inlay_run(net), INLAY_WRONG_ARGUMENT, "'v'"));
  inlay_destroy(net);
}

TEST(Promised, CInterfaceKeepsPackedWeightsInAFolder) {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {1, 128}});
  b.output("y", b.add(Dense{}, {x, b.constant({128, 128}, std::vector(16384, 0.1F)),
                                b.constant({128}, std::vector(128, 3.0F))}));
  const ScratchFolder models;
  const ScratchFolder cache;
  detail::write_inlay(b.build().value(), models.path("dense.inlay")).value();
  inlay_options* options = nullptr;
  ASSERT_EQ(inlay_options_create(&options), INLAY_OK);
  EXPECT_EQ(inlay_options_set_weight_cache(options, cache.path("").c_str()), INLAY_OK);
  inlay_network* net = nullptr;
  ASSERT_EQ(inlay_load(models.path("dense.inlay").c_str(), options, &net), INLAY_OK) << inlay_error_message();
  inlay_options_destroy(options);
  EXPECT_EQ(cache.file_count(), 1);
  EXPECT_EQ(first_output_after_run(net), 3);
  inlay_destroy(net);
}

}  // namespace inlay::test::promises
