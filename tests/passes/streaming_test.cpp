// A streamed model against the windowed one, which is run afresh on each window.
#include "inlay/streaming.hpp"

#include "inlay/compiled.hpp"
#include "inlay/plan/macs.hpp"
#include "passes/sketch.hpp"

namespace inlay::test::streaming {

using agreement::pick;
using sketch::infer;
using sketch::same_bits;
using sketch::Sketch;

Tensor rows_of(const Tensor& x, std::size_t axis, std::int64_t first, std::int64_t count) {
  Shape shape = x.shape();
  const std::size_t row = shape.count(axis + 1) * size_of(x.type());
  std::vector<std::byte> bytes;
  for (std::size_t outer = 0; outer < shape.count(0, axis); ++outer) {
    const auto part = x.bytes().subspan((outer * shape.count(axis, axis + 1) + static_cast<std::size_t>(first)) * row,
                                        static_cast<std::size_t>(count) * row);
    bytes.insert(bytes.end(), part.begin(), part.end());
  }
  shape[axis] = count;
  return Tensor::copy({x.type(), shape}, bytes).value();
}

StreamedModel streamed(const Graph& graph, std::int64_t axis = 1) {
  return stream_model<CpuAny>(graph, {{"x", axis}}).value();
}

/// The tuned kernel for these adds its taps by columns. The general one, which takes wide padding, adds them by rows.
bool has_float_depthwise_3x3(const Graph& graph) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), [&](const Node& node) {
    return node.op.is<Conv>() && graph.values[node.inputs[1]].constant &&
           graph.values[node.inputs[1]].info.shape.agrees_with({dynamic, 3, 3, 1});
  });
}

/// `output_axis` is where the output has the time axis, if it does.
void expect_windows(const Graph& graph, std::size_t axis, std::optional<std::size_t> output_axis,
                    const std::string& backend = "ref") {
  Context whole = create_context(backend, graph, {.winograd = false}).value();
  Context stream =
      create_context(backend, streamed(graph, static_cast<std::int64_t>(axis)).graph, {.winograd = false}).value();
  Shape shape = whole.inputs()[0].info.shape;
  const std::int64_t window = shape[axis];
  shape[axis] += 7;
  Random random(5);
  const Tensor signal = random_tensor(random, shape);
  for (std::int64_t frame = 0; frame < shape[axis]; ++frame) {
    const Tensor got = infer(stream, rows_of(signal, axis, frame, 1));
    if (frame + 1 >= window) {
      const Tensor y = infer(whole, rows_of(signal, axis, frame + 1 - window, window));
      const Tensor want = output_axis ? rows_of(y, *output_axis, y.shape()[*output_axis] - 1, 1) : y;
      ASSERT_TRUE(backend != "ref" && has_float_depthwise_3x3(graph) ? near(got, want, 1e-6, 1e-6)
                                                                     : same_bits(got, want))
          << "frame " << frame << " on " << backend;
    }
  }
}

/// Layers on [1, time, bands, channels], or on [1, bands, time, channels].
struct RandomLayers {
  Sketch& s;
  std::size_t time;

  [[nodiscard]] Dims along_time(std::int64_t item, std::int64_t other) const {
    return time == 1 ? Dims{item, other} : Dims{other, item};
  }
  [[nodiscard]] std::int64_t axis() const { return static_cast<std::int64_t>(time); }
  [[nodiscard]] std::int64_t rows(ValueId x) const { return s.b.shape(x)[time]; }

  ValueId sliding(ValueId x, std::int64_t most_stride) const {
    const std::int64_t dilation = rows(x) > 6 ? s.draw(1, 3) : 1;
    const std::int64_t length = std::min(s.draw(1, 4), (rows(x) - 1) / dilation + 1);
    const std::int64_t width = pick<std::int64_t>(s.random, {1, 3});
    const std::int64_t causal = (length - 1) * dilation;
    const std::int64_t before = pick<std::int64_t>(s.random, {0, 0, 0, causal, causal, s.draw(0, causal + 2)});
    const Window window{along_time(s.draw(1, most_stride), 1), along_time(dilation, 1), along_time(before, width / 2),
                        along_time(s.draw(0, 7) == 0 ? s.draw(1, causal + 2) : 0, width / 2),
                        s.draw(0, 7) == 0 ? Padding::SameUpper : Padding::Explicit};
    const Dims kernel = along_time(length, width);
    const std::int64_t channels = s.b.shape(x).back();
    switch (s.draw(0, 3)) {
      case 0: return s.product(Conv{window, channels}, x, {channels, kernel[0], kernel[1], 1});
      case 1: {
        Pool pool{pick(s.random, {PoolOp::Max, PoolOp::Average}), kernel, window};
        pool.overhang = pick(s.random, {Overhang::Drop, Overhang::Drop, Overhang::Keep});
        pool.count_padding = s.draw(0, 1) == 0;
        // A window of padding alone has no maximum that later layers could work with.
        return s.stored(s.b.add(Unary::clamp(-2, 2), {s.b.add(pool, {x})}));
      }
      default: return s.product(Conv{window}, x, {channels, kernel[0], kernel[1], channels});
    }
  }

  ValueId residual(ValueId x) const {
    const ValueId branch = sliding(x, s.draw(0, 4) == 0 ? 2 : 1);
    const std::int64_t count = std::min(rows(x), rows(branch));
    const auto crop = [&](ValueId id) {
      const std::int64_t first = s.draw(0, rows(id) - count);
      return rows(id) == count ? id : s.slice(id, axis(), first, first + count);
    };
    const ValueId cropped = crop(branch);
    return s.stored(s.b.add(Binary{pick(s.random, {BinaryOp::Add, BinaryOp::Mul})}, {cropped, crop(x)}));
  }

  ValueId any(ValueId x) const {
    GraphBuilder& b = s.b;
    const Shape shape = b.shape(x);
    switch (s.draw(0, 13)) {
      case 0: return s.stored(b.add(pick<Unary>(s.random, {Unary::relu(), {UnaryOp::Abs}}), {x}));
      case 1: return s.product(Dense{}, x, {s.draw(2, 9), shape.back()});
      case 2: return b.add(Pad{}, {x, b.ints({s.draw(0, 4), s.draw(0, 3) / 3}), no_value, b.ints({axis()})});
      case 3: return s.slice(x, axis(), s.draw(0, rows(x) / 3), rows(x) - s.draw(0, rows(x) / 3), s.draw(1, 2));
      case 4: {
        const std::vector<ValueId> halves = b.add_multi(Split{3}, {b.add(Concat{3}, {x, x})}, 2);
        return s.stored(b.add(Binary{BinaryOp::Mul}, {halves[0], halves[1]}));
      }
      case 5: {
        const ValueId gate = s.stored(b.add(Reduce{ReduceOp::Mean}, {x, b.ints({s.draw(1, 3)})}));
        return s.stored(b.add(Binary{BinaryOp::Sub}, {x, gate}));
      }
      case 6:
      case 7:
      case 8: return residual(x);
      default: return sliding(x, 3);
    }
  }
};

TEST(Streaming, RandomModelsGiveTheWindowedBits) {
  for (unsigned seed = 0; seed < 240; ++seed) {
    SCOPED_TRACE(seed);
    Sketch s(seed, std::array{DType::Float32, DType::Int8, DType::Int16}[seed % 3]);
    const RandomLayers layers{s, seed % 4 == 0 ? 2U : 1U};
    const Dims extents = layers.along_time(s.draw(4, 24), s.draw(1, 3));
    ValueId x = s.input("x", {1, extents[0], extents[1], s.draw(1, 9)});
    for (std::int64_t left = s.draw(1, 5); left > 0; --left) {
      x = layers.any(x);
    }
    const std::int64_t head = s.draw(0, 3);
    if (head == 0) {
      x = s.product(Dense{}, s.b.add(Flatten{}, {x}), {3, s.b.shape(x).product()});
    } else if (head == 1) {
      x = s.stored(s.b.add(Reduce{ReduceOp::Mean, false}, {x, s.b.ints({1, 2})}));
    } else if (head == 2) {
      x = s.b.add(Gather{layers.axis()}, {x, s.b.scalar(seed % 2 == 0 ? -1 : 0, DType::Int64)});
    }
    const Graph graph = s.finish(x);
    for (const std::string& backend : backends()) {
      expect_windows(graph, layers.time, head == 3 ? std::optional(layers.time) : std::nullopt, backend);
    }
  }
}

std::int64_t macs_of(const Graph& graph) {
  std::int64_t macs = 0;
  for (const Node& node : graph.nodes) {
    const auto shape = [&](std::size_t i) { return graph.values[node.inputs[i]].info.shape; };
    macs += detail::count_macs(node, shape, graph.values[node.outputs[0]].info.shape);
  }
  return macs;
}

TEST(Streaming, AWakeWordComputesOneRowOfEachLayer) {
  Sketch s(1, DType::Int8);
  ValueId x = s.input("x", {1, 30, 1, 40});
  for (const std::int64_t length : {3, 5, 10, 15}) {
    const std::int64_t channels = s.b.shape(x).back();
    x = s.product(Conv{{}, channels}, x, {channels, length, 1, 1});
    x = s.product(Conv{}, x, {length == 15 ? 32 : 128, 1, 1, channels});
  }
  const Graph graph = s.finish(s.product(Dense{}, s.b.add(Flatten{}, {x}), {3, 32}));
  const StreamedModel model = streamed(graph);
  std::size_t state_bytes = 0;
  for (const State& state : model.graph.states) {
    state_bytes += model.graph.values[state.current].info.bytes();
  }
  EXPECT_EQ(macs_of(optimized(graph).value()), 826'368);
  EXPECT_EQ(macs_of(model.graph), 46'040);
  EXPECT_EQ(state_bytes, 2 * 40 + (4 + 9 + 14) * 128);
  EXPECT_TRUE(model.notes.empty());
  expect_windows(graph, 1, {});
}

/// Three ways to write causal padding, on channels-first data.
ValueId causal_layers(Sketch& s, std::int64_t frames) {
  GraphBuilder& b = s.b;
  ValueId x = b.add(Transpose{{0, 2, 1}}, {s.input("x", {1, 4, frames})});
  x = s.product(Conv{{.pads_begin = {2}}}, x, {4, 3, 4});
  x = s.product(Conv{{.dilations = {2}}}, b.add(Pad{}, {x, b.ints({0, 4, 0, 0, 0, 0})}), {4, 3, 4});
  x = s.stored(b.add(Concat{1}, {b.constant({1, 1, 4}, std::vector<float>(4)), x}));
  return b.add(Transpose{{0, 2, 1}}, {s.product(Conv{}, x, {4, 2, 4})});
}

TEST(Streaming, ACausalModelIsRightFromItsFirstFrame) {
  for (const DType type : {DType::Float32, DType::Int8}) {
    Sketch s(2, type);
    const Graph graph = s.finish(causal_layers(s, 12));
    const StreamedModel model = streamed(graph, -1);
    EXPECT_EQ(macs_of(model.graph), 4 * 4 * (3 + 3 + 2));
    EXPECT_TRUE(model.notes.empty());
    const Tensor signal = random_tensor(s.random, {1, 4, 12});
    const Tensor want = run(graph, {signal})->outputs[0];
    Context stream = create_context("ref", model.graph).value();
    for (std::int64_t frame = 0; frame < 24; ++frame) {
      EXPECT_TRUE(same_bits(infer(stream, rows_of(signal, 2, frame % 12, 1)), rows_of(want, 2, frame % 12, 1)));
      if (frame == 11) {
        stream.reset();
      }
    }
  }
}

TEST(Streaming, RowsThatSeePaddingAreComputedAgainWithANote) {
  Sketch mean(3, DType::Int8);
  mean.b.label_nodes("stem");
  const ValueId x = mean.product(Conv{{.pads_begin = {2}}}, mean.input("x", {1, 20, 4}), {4, 3, 4});
  mean.b.label_nodes("average");
  const Graph graph = mean.finish(mean.stored(mean.b.add(Reduce{ReduceOp::Mean}, {x, mean.b.ints({1})})));
  const StreamedModel model = streamed(graph);
  EXPECT_EQ(macs_of(model.graph), 3 * 4 * 3 * 4);
  EXPECT_EQ(model.notes,
            (std::vector<std::string>{
                "IntegerConv node 'stem' pads the window, so 2 of its 20 rows are computed again for each frame",
                "IntegerReduce node 'average' takes all 20 rows at once, so it and what follows run in full for each "
                "frame"}));
  expect_windows(graph, 1, {});

  // Its last row looks further back than the window goes.
  Sketch brief(4, DType::Float32);
  expect_windows(brief.finish(causal_layers(brief, 5)), 2, 2);
}

TEST(Streaming, LayersThatMixAllRowsGetTheWholeWindow) {
  for (int kind = 0; kind < 6; ++kind) {
    SCOPED_TRACE(kind);
    Sketch s(5, DType::Float32);
    GraphBuilder& b = s.b;
    const ValueId x = s.product(Conv{}, s.input("x", {1, 8, 4}), {4, 3, 4});
    const std::array mixed{b.add(Softmax{1}, {x}),
                           b.add(LayerNorm{1}, {x}),
                           b.add(MatMul{false, true}, {x, x}),
                           s.slice(x, 1, -1, -99, -1),
                           b.add(Pad{PadMode::Reflect}, {x, b.ints({0, 2, 0, 0, 0, 0})}),
                           b.add(Binary{BinaryOp::Max}, {x, b.constant(random_tensor(s.random, {6, 4}))})};
    const Graph graph = s.finish(b.add(Flatten{}, {mixed[static_cast<std::size_t>(kind)]}));
    expect_windows(graph, 1, {});
    EXPECT_FALSE(streamed(graph).notes.empty());
  }
}

TEST(Streaming, AFlatWindowAdvancesByTheRowsThatTheModelMakes) {
  Sketch s(7, DType::Int8);
  const ValueId rows = s.b.add(Reshape{}, {s.input("x", {1, 45}), s.b.ints({-1, 9, 5, 1})});
  const ValueId y = s.product(Conv{{.strides = {2, 2}, .padding = Padding::SameUpper}}, rows, {2, 4, 3, 1});
  const Graph graph = s.finish(s.b.add(Flatten{}, {y}));
  Context stream = create_context("ref", streamed(graph).graph).value();
  const Tensor signal = random_tensor(s.random, {1, 12 * 5});
  for (std::int64_t frame = 0; frame < 12; ++frame) {
    const Tensor got = infer(stream, rows_of(signal, 1, frame * 5, 5));
    if (frame >= 8) {
      EXPECT_TRUE(same_bits(got, run(graph, {rows_of(signal, 1, (frame - 8) * 5, 45)})->outputs[0]));
    }
  }
}

TEST(Streaming, OtherInputsSlideOnlyIfTheyAreStreamedToo) {
  for (const bool streams_both : {false, true}) {
    Sketch s(8, DType::Float32);
    const ValueId x = s.input("x", {1, 6, 3});
    const ValueId sum = s.b.add(Binary{}, {x, s.input("z", {1, 6, 3})});
    const Graph graph = s.finish(s.b.add(Flatten{}, {s.product(Conv{}, sum, {2, 4, 3})}));
    std::map<std::string, std::int64_t> axes{{"x", 1}};
    if (streams_both) {
      axes["z"] = 1;
    }
    const StreamedModel model = stream_model<CpuAny>(graph, axes).value();
    EXPECT_EQ(macs_of(model.graph), (streams_both ? 1 : 3) * 2 * 4 * 3);
    Context stream = create_context("ref", model.graph).value();
    const Tensor signal = random_tensor(s.random, {1, 9, 3});
    const Tensor other = random_tensor(s.random, {1, 9, 3});
    for (std::int64_t frame = 0; frame < 9; ++frame) {
      const std::int64_t first = std::max<std::int64_t>(frame - 5, 0);
      const Tensor z = streams_both ? rows_of(other, 1, first, 6) : random_tensor(s.random, {1, 6, 3});
      stream.set_input("z", streams_both ? rows_of(other, 1, frame, 1) : z).value();
      const Tensor got = infer(stream, rows_of(signal, 1, frame, 1));
      if (frame >= 5) {
        EXPECT_TRUE(same_bits(got, run(graph, {rows_of(signal, 1, first, 6), z})->outputs[0]));
      }
    }
  }
}

TEST(Streaming, RefusesWithTheCause) {
  Sketch s(6, DType::Float32);
  const ValueId x = s.input("x", {1, dynamic, 4});
  const ValueId total = s.b.state(floats({1, 1, 4}, {0, 0, 0, 0}));
  s.b.label_nodes("running_sum");
  const ValueId sum = s.b.add(Binary{}, {total, s.b.add(Reduce{}, {x, s.b.ints({1})})});
  s.b.assign(total, sum);
  const Graph graph = s.finish(sum);
  const NetworkOptions fixed{.input_shapes = {{"x", {1, 6, 4}}}};
  EXPECT_TRUE(fails_with(stream_model<CpuAny>(graph, {{"x", 1}}), {"'x'", "[1, ?, 4]", "whole window"}));
  EXPECT_TRUE(fails_with(stream_model<CpuAny>(graph, {{"z", 1}}, fixed), {"no input named 'z'", "'x'"}));
  EXPECT_TRUE(fails_with(stream_model<CpuAny>(graph, {{"x", 3}}, fixed), {"axis 3", "[1, 6, 4]"}));
  EXPECT_TRUE(fails_with(stream_model<CpuAny>(graph, {{"x", 0}}, fixed), {"axis 0", "no window"}));
  EXPECT_TRUE(fails_with(stream_model<CpuAny>(graph, {{"x", 1}}, fixed), {"'running_sum'", "state"}));
}

}  // namespace inlay::test::streaming
