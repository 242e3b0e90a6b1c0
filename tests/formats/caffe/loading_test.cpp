// How Caffe files are read. The Python tests beside this one check each layer's arithmetic.
#include "inlay/formats/caffe.hpp"
#include "support/damage.hpp"
#include "support/decimal_comma.hpp"
#include "support/scratch_folder.hpp"

namespace inlay::test::caffe_loading {

const std::string input = R"(layer { name: "in" type: "Input" top: "x" input_param { shape { dim: 1 dim: 2 } } } )";
const std::string product = R"(layer { name: "fc" type: "InnerProduct" bottom: "x" top: "y"
                                       inner_product_param { num_output: 1 bias_term: false } )";
const std::string relu = R"(layer { name: "act" type: "ReLU" bottom: "x" top: "y" )";

std::string sized(std::uint64_t number, const std::string& payload) {
  std::string field;
  detail::caffe::append_varint(field, number << 3 | 2);
  detail::caffe::append_varint(field, payload.size());
  return field + payload;
}

template <class T>
std::string raw(const std::vector<T>& numbers) {
  return std::string(detail::as_text(std::as_bytes(std::span(numbers))));
}

const std::string one_by_two = sized(7, sized(1, "\1\2"));
const std::string three_four = one_by_two + sized(5, raw<float>({3, 4}));

std::string stored(const std::string& name, const std::string& blob) {
  return sized(100, sized(1, name) + sized(7, blob));
}

std::string binary_of(const std::string& text) {
  detail::caffe::Schema schema;
  const auto net = schema.new_net();
  detail::caffe::parse_text(text, *net).value();
  return net->SerializeAsString();
}

Result<Graph> load_pair(const std::string& prototxt, const std::string& caffemodel, const ImportOptions& options = {}) {
  const ScratchFolder folder;
  return load_caffe(folder.write("net.prototxt", prototxt), folder.write("net.caffemodel", caffemodel), options);
}

/// Runs the graph on {-1, 2}.
testing::AssertionResult gives(const Result<Graph>& graph, const std::vector<double>& expected) {
  const auto size = static_cast<std::int64_t>(expected.size());
  return graph ? near(run(*graph, {floats({1, 2}, {-1, 2})}).value().outputs.at(0), floats({1, size}, expected), 1e-6)
               : succeeds(graph);
}

TEST(CaffeLoading, ReadsAWholeNetFromEverySource) {
  const ScratchFolder folder;
  const std::string text = input + product + "blobs { shape { dim: 1 dim: 2 } data: 3 data: 4 } }";
  EXPECT_TRUE(gives(parse_caffe_text(text), {5}));
  for (const std::string& contents : {text, binary_of(text)}) {
    EXPECT_TRUE(gives(load_caffe(bytes_of(contents)), {5}));
    EXPECT_TRUE(gives(load_caffe(folder.write("net", contents)), {5}));
  }
}

TEST(CaffeLoading, ReadsEveryFormOfStoredWeights) {
  const std::string legacy_shape = "\x08\1\x10\1\x18\1\x20\2";
  const std::string unpacked = "\x2d" + raw<float>({3}) + sized(6, raw<float>({9, 9})) + "\x2d" + raw<float>({4});
  for (const std::string& caffemodel :
       {stored("fc", three_four) + stored("extra", "damaged"), stored("fc", legacy_shape + unpacked),
        stored("fc", sized(8, raw<double>({3, 4})) + one_by_two), sized(2, sized(4, "fc") + sized(6, three_four)),
        sized(2, sized(1, sized(1, "fc") + sized(50, three_four))),
        sized(100, sized(1, "fc") + sized(999, "a fork's setting") + sized(7, three_four))}) {
    EXPECT_TRUE(gives(load_pair(input + product + "}", caffemodel), {5}));
  }
}

TEST(CaffeLoading, RefusesWeightsThatAreMissingOrDoNotFit) {
  const std::string text = input + product + "}";
  EXPECT_TRUE(fails_with(parse_caffe_text(text), {"'fc'", "missing", "caffemodel"}));
  for (const auto& [caffemodel, word] : std::vector<std::pair<std::string, std::string>>{
           {stored("other", three_four), "missing"},
           {stored("fc", sized(7, sized(1, "\2\1")) + sized(5, raw<float>({3, 4}))), "[2, 1]"},
           {stored("fc", one_by_two + sized(5, raw<float>({3}))), "1 values"},
           {stored("fc", one_by_two + sized(14, "raw")), "field 14"},
           {stored("fc", three_four) + stored("fc", three_four), "several"},
           {sized(100, sized(1, "fc") + sized(7, three_four) + sized(7, three_four)), "2 are stored"}}) {
    EXPECT_TRUE(fails_with(load_pair(text, caffemodel), {"'fc'", word}));
  }
  EXPECT_TRUE(fails_with(load_pair(text, "version https://git-lfs.github.com/spec/v1"), {"net.caffemodel", "LFS"}));
  EXPECT_TRUE(fails_with(load_pair(text, text), {"net.caffemodel", "prototxt"}));
}

TEST(CaffeLoading, NoCutOrEditedFileCrashes) {
  const std::string whole = binary_of(input + product + "blobs { shape { dim: 1 dim: 2 } data: 3 data: 4 } }");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_FALSE(load_caffe(bytes_of(whole).first(size)).ok()) << size;
  }
  expect_survives_damage(bytes_of(whole), [](auto bytes, const auto& options) { return load_caffe(bytes, options); });
}

TEST(CaffeLoading, TheLocaleChangesNoNumber) {
  const DecimalComma locale;
  ASSERT_TRUE(DecimalComma::in_force());
  EXPECT_TRUE(gives(parse_caffe_text(input + relu + "relu_param { negative_slope: 0.25 } }"), {-0.25, 2}));
}

TEST(CaffeLoading, ConstantsThatALayerMakesUpAreWithinTheLimits) {
  const std::string net = R"(input: "x" input_dim: [1, 1, 40, 40]
    layer { type: "Im2col" bottom: "x" top: "y" convolution_param { kernel_size: 30 } })";
  EXPECT_TRUE(fails_with(parse_caffe_text(net, {.limits = small_limits}), {"float32[900, 900]", "limit"}));
  EXPECT_TRUE(fails_with(load_caffe(bytes_of(net), {.limits = {.file_bytes = 10}}), {"limit of 10 bytes"}));
}

TEST(CaffeLoading, LayersShareWeightsByParameterName) {
  const std::string first = R"(layer { name: "first" type: "InnerProduct" bottom: "x" top: "unused" param { name: "w" }
                                       inner_product_param { num_output: 1 bias_term: false } })";
  const std::string text = input + first + product + R"(param { name: "w" } })";
  EXPECT_TRUE(gives(load_pair(text, stored("first", three_four), {.outputs = {"y"}}), {5}));
}

TEST(CaffeLoading, ReadersGetTheNewestVersionOfABlob) {
  const std::string text = input + R"(
      layer { type: "Power" bottom: "x" top: "a" power_param { scale: 2 } }
      layer { type: "ReLU" bottom: "a" top: "a" }
      layer { type: "Split" bottom: "a" top: "b" top: "c" }
      layer { type: "Eltwise" bottom: "b" bottom: "x" top: "y" }
      layer { type: "Silence" bottom: "c" })";
  EXPECT_EQ(parse_caffe_text(text).value().outputs.size(), 1U);
  EXPECT_TRUE(gives(parse_caffe_text(text), {-1, 6}));
  EXPECT_TRUE(gives(parse_caffe_text(text, {.outputs = {"a"}}), {0, 4}));
  EXPECT_TRUE(fails_with(parse_caffe_text(text, {.outputs = {"z"}}), {"'z'", "'y'"}));
}

TEST(CaffeLoading, FiltersLayersByPhaseLevelAndStage) {
  const auto with_rule = [](const std::string& rule) {
    return parse_caffe_text(R"(state { level: 2 stage: "s" })" + input + R"(layer { type: "Split" bottom: "x" top: "y" }
                              layer { type: "AbsVal" bottom: "y" top: "y" )" +
                            rule + "}");
  };
  for (const char* rule : {"include { phase: TEST }", "exclude { phase: TRAIN }", "include { min_level: 2 stage: 's' }",
                           "include { stage: 't' } include { not_stage: 't' }"}) {
    EXPECT_TRUE(gives(with_rule(rule), {1, 2})) << rule;
  }
  for (const char* rule : {"include { phase: TRAIN }", "exclude { phase: TEST }", "include { max_level: 1 }",
                           "include { stage: 's' stage: 't' }", "include { not_stage: 's' }"}) {
    EXPECT_TRUE(gives(with_rule(rule), {-1, 2})) << rule;
  }
}

TEST(CaffeLoading, ATrainingNetNeedsAShapeAndAnOutput) {
  const std::string text = R"(
      layers { name: "d" type: DATA top: "x" top: "label" data_param { source: "lmdb" } include { phase: TRAIN } }
      layers { name: "r" type: RELU bottom: "x" top: "y" blobs_lr: 1 }
      layers { name: "l" type: SOFTMAX_LOSS bottom: "y" bottom: "label" top: "loss" }
      layers { name: "a" type: ACCURACY bottom: "y" bottom: "label" top: "accuracy" })";
  EXPECT_TRUE(fails_with(parse_caffe_text(text), {"SOFTMAX_LOSS", "ACCURACY", "deploy"}));
  EXPECT_TRUE(fails_with(parse_caffe_text(text, {.outputs = {"y"}}), {"'x'", "--shape"}));
  EXPECT_TRUE(gives(parse_caffe_text(text, {.input_shapes = {{"x", {1, 2}}}, .outputs = {"y"}}), {0, 2}));
}

TEST(CaffeLoading, InputsStayResizableUnlessTheyAreFixed) {
  const std::string text = R"(input: "x" input_dim: 1 input_dim: 3 input_dim: 8 input_dim: 9 )" + relu + "}";
  const Graph free = parse_caffe_text(text).value();
  EXPECT_EQ(free.values[free.inputs[0].value].info.shape, (Shape{dynamic, 3, dynamic, dynamic}));
  EXPECT_EQ(free.inputs[0].initial_shape, (Shape{1, 3, 8, 9}));
  const Graph fixed = parse_caffe_text(text, {.input_shapes = {{"x", {2, 5}}}}).value();
  EXPECT_EQ(fixed.values[fixed.outputs[0].value].info.shape, (Shape{2, 5}));
  EXPECT_TRUE(fails_with(parse_caffe_text(text, {.input_shapes = {{"z", {1}}}}), {"'z'", "'x'"}));
}

TEST(CaffeLoading, AnUnknownFieldMattersOnlyWhereItCouldChangeTheResult) {
  const std::string strange = R"(layer { name: "odd" type: "ReLU" bottom: "x" top: "z" relu_param { cap: 6 } })";
  const std::string text = input + relu + "transform_param { anything { at: ALL } } }\n" + strange;
  EXPECT_TRUE(fails_with(parse_caffe_text(text), {"'odd'", "'cap'", "line 2"}));
  EXPECT_TRUE(gives(parse_caffe_text(text, {.outputs = {"y"}}), {0, 2}));
  EXPECT_TRUE(fails_with(parse_caffe_text(input + relu + "include { phase: TRAIN day: 3 } }"), {"'day'"}));
  EXPECT_TRUE(fails_with(parse_caffe_text("layer: [{ type: 'Input' top: 'x' input_param { shape { dim: 1 } } }, "
                                          "{ type: 'ReLU' bottom: 'x' top: 'y' cap: 6 }]"),
                         {"'cap'"}));
  const std::string layer = sized(2, "ReLU") + sized(3, "x") + sized(4, "y") + sized(123, "\x48\6");
  EXPECT_TRUE(fails_with(load_caffe(bytes_of(binary_of(input) + sized(100, layer))), {"field 9 of relu_param"}));
}

TEST(CaffeLoading, ReadsTextAsEditorsSaveIt) {
  for (const char* line_end : {"\n", "\r\n", "\r"}) {
    const std::string text =
        detail::format("\xef\xbb\xbf# caf\xc3\xa9{}{}# next{}{}\trelu_param: < negative_slope: .5f; > }", line_end,
                       input, line_end, relu);
    EXPECT_TRUE(gives(load_caffe(bytes_of(text)), {-0.5, 2}));
  }
}

TEST(CaffeLoading, NamesWhatIsWrongWithANet) {
  for (
      const auto& [rest, word] : std::vector<std::pair<std::string, std::string>>{
          {"\n" + relu + "relu_param { negative_slope: 0,5 } }", "line 2"},
          {relu, "line 1"},
          {R"(layer { type: "ReLU" bottom: "ghost" top: "y" })", "'ghost'"},
          {detail::format("{}} {}}", relu, relu), "already exists"},
          {relu + "bottom: 'x' }", "2 bottom"},
          {relu + "top: 'mask' }", "2 top"},
          {R"(layers { type: RELU bottom: "x" top: "y" })", "mixes"},
          {R"(layer { type: "Frob" bottom: "x" top: "a" frob_param { n: 1 } } layer { type: "Quux" bottom: "a" top: "y" })",
           "Frob, Quux"}}) {
    EXPECT_TRUE(fails_with(parse_caffe_text(input + rest), {word}));
  }
  EXPECT_TRUE(fails_with(parse_caffe_text(R"(layers { layer { name: "a" type: "relu" } })"), {"V0"}));
}

TEST(CaffeLoading, ARecurrentLayerKeepsItsStateBetweenRuns) {
  const Graph graph = parse_caffe_text(R"(
      input: "x" input_shape { dim: [1, 1, 1] } input: "flags" input_shape { dim: [1, 1] }
      layer { type: "RNN" bottom: "x" bottom: "flags" top: "y" recurrent_param { num_output: 1 }
              blobs { data: 1 } blobs { data: 0 } blobs { data: 1 } blobs { data: 1 } blobs { data: 0 } })")
                          .value();
  const Outcome second = run(graph, {floats({1, 1, 1}, {0.5}), floats({1, 1}, {1})}, {.runs = 2}).value();
  EXPECT_TRUE(near(second.outputs[0], floats({1, 1, 1}, {std::tanh(std::tanh(0.5 + std::tanh(0.5)))}), 1e-5));
}

TEST(CaffeLoading, ReadsRawBlobsOfEachType) {
  const auto load = [](const std::string& type, const std::string& data) {
    return load_pair(input + product + "}", stored("fc", one_by_two + type + sized(12, data)));
  };
  EXPECT_TRUE(gives(load("\x50\x01", raw<float>({3, 4})), {5}));
  EXPECT_TRUE(gives(load("\x50\x02", raw<std::uint16_t>({0x4200, 0x4400})), {5}));
  EXPECT_TRUE(fails_with(load("", raw<float>({3, 4})), {"type"}));
  EXPECT_TRUE(fails_with(load("\x50\x02", raw<float>({3, 4})), {"4 values"}));
}

TEST(CaffeLoading, AProgramsRuleGetsSettingsAndBlobs) {
  const std::string layer = R"(layer { name: "fc" type: "Mix" bottom: "x" top: "y"  # comment {
      mix_param { by: -2 rates: [0.5, -1e1] mode: FAST inner < text: "a\tb" > by: 3 } })";
  std::map<std::string, CustomAttribute> seen;
  ImportOptions options;
  options.custom_operators["Mix"] = [&](CustomOperator& use) {
    seen = use.attributes;
    return std::vector{use.builder.add(Binary{BinaryOp::Mul}, use.inputs)};
  };
  EXPECT_TRUE(gives(load_pair(input + layer, stored("fc", three_four), options), {-3, 8}));
  EXPECT_EQ(seen.size(), 4U);
  EXPECT_EQ(seen["mix_param.by"].integers, (std::vector<std::int64_t>{-2, 3}));
  EXPECT_EQ(seen["mix_param.rates"].reals, (std::vector{0.5F, -10.0F}));
  EXPECT_EQ(seen["mix_param.mode"].texts, std::vector<std::string>{"FAST"});
  EXPECT_EQ(seen["mix_param.inner.text"].texts, std::vector<std::string>{"a\tb"});
}

}  // namespace inlay::test::caffe_loading
