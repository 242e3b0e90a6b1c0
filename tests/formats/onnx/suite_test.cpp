// ONNX's own backend tests, as Debian's libonnx-testdata has them.
#include <algorithm>
#include <filesystem>
#include <fstream>

#include "inlay/formats/onnx.hpp"
#include "support/harness.hpp"

namespace inlay::test::onnx_suite {

namespace fs = std::filesystem;

constexpr const char* data_folder = "/usr/share/libonnx-testdata/data";

/// The cases whose names hold `part`.
struct Exclusion {
  std::string_view part;
  const char* reason;
};

/// Each must be refused with a message that holds the reason.
constexpr auto exclusions = std::to_array<Exclusion>({

    {"STRING", "string"},
    {"strnorm", "StringNormalizer"},
    {"tfidf", "TfIdfVectorizer"},
    {"sequence_insert", "sequences"},
    {"sequence_map", "not supported"},
    {"identity_sequence", "sequences"},
    {"if_seq", "is a sequence"},
    {"loop13_seq", "sequences"},
    {"loop16_seq", "Optional"},
    {"_opt", "ptional"},
    {"training_mode", "training"},
    {"test_adagrad", "ai.onnx.preview.training"},
    {"test_adam", "ai.onnx.preview.training"},
    {"test_momentum", "ai.onnx.preview.training"},
    {"test_nesterov", "ai.onnx.preview.training"},
    {"gradient", "ai.onnx.preview.training"},
});

/// Cases that are not run, each with the reason.
constexpr auto skipped = std::to_array<Exclusion>({
    {"bernoulli", "it expects the numbers of NumPy's generator"},
    {"test_training_dropout", "its training mode is an input, so it loads, and is refused only when it runs"},
    {"downsample_scales_linear_align_corners", "ONNX has since corrected its values: see docs/onnx.md"},
    {"downsample_scales_cubic_align_corners", "the same"},
    {"maxunpool_export_with_output_shape", "the same"},
    {"FLOAT_to_BFLOAT16", "it expects truncation, and ONNX has since rounded to nearest"},
    {"castlike_BFLOAT16", "its second input has another shape than its model declares"},

});

template <std::size_t Count>
const Exclusion* find(const std::array<Exclusion, Count>& list, const std::string& name) {
  const auto found = std::find_if(list.begin(), list.end(),
                                  [&](const Exclusion& entry) { return name.find(entry.part) != std::string::npos; });
  return found == list.end() ? nullptr : &*found;
}

std::vector<Tensor> read_tensors(const fs::path& folder, const char* role) {
  std::vector<Tensor> tensors;
  while (true) {
    std::ifstream file(folder / detail::format("{}_{}.pb", role, tensors.size()), std::ios::binary);
    onnx::TensorProto stored;
    if (!file || !stored.ParseFromIstream(&file)) {
      return tensors;
    }
    tensors.push_back(detail::onnx::TensorReader({}, {}).read(stored).value());
  }
}

void check_case(const fs::path& folder) {
  const Result<Graph> graph = load_onnx(folder / "model.onnx");
  if (const Exclusion* exclusion = find(exclusions, folder.filename())) {
    EXPECT_TRUE(fails_with(graph, {exclusion->reason}));
    return;
  }
  ASSERT_TRUE(succeeds(graph));
  std::vector<Tensor> inputs = read_tensors(folder / "test_data_set_0", "input");
  // The files hold bfloat16 as uint16.
  if (!inputs.empty() && graph->values[graph->inputs[0].value].info.type == DType::BFloat16) {
    inputs[0] = Tensor::copy({DType::BFloat16, inputs[0].shape()}, inputs[0].bytes()).value();
  }
  const std::vector<Tensor> expected = read_tensors(folder / "test_data_set_0", "output");
  for (const std::string& backend : backends()) {
    const Result<Outcome> outcome = run(*graph, inputs, {.backend = backend, .through_file = backend != "ref"});
    ASSERT_TRUE(succeeds(outcome));
    ASSERT_EQ(outcome->outputs.size(), expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const bool half = expected[i].type() == DType::Float16;
      EXPECT_TRUE(near(outcome->outputs[i], expected[i], half ? 1e-3 : 1e-5, half ? 4e-3 : 1e-3)) << backend;
    }
  }
}

TEST(OnnxSuite, EachCasePassesOrIsRefusedByName) {
  if (!fs::exists(data_folder)) {
    GTEST_SKIP() << "libonnx-testdata is not installed";
  }
  int count = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(data_folder)) {
    const fs::path folder = entry.path().parent_path();
    if (entry.path().filename() == "model.onnx" && find(skipped, folder.filename()) == nullptr) {
      SCOPED_TRACE(folder.filename());
      check_case(folder);
      ++count;
    }
  }
  EXPECT_GT(count, 1000);
}

}  // namespace inlay::test::onnx_suite
