// A graph that holds every layer and names every field, as a program written against release 1.0 would.
// Later releases may add to it. They may not change what is here.
#pragma once

#include <string>
#include <vector>

#include "inlay/inlay.hpp"

namespace inlay::test::promises {

class EveryLayer {
 public:
  static Graph build() {
    EveryLayer all;
    all.add_arithmetic();
    all.add_movement();
    all.add_spatial();
    all.add_integers();
    all.add_selection();
    all.add_sequences();
    all.add_audio();
    all.add_memories();
    all.add_language();
    return all.b_.build().value();
  }

 private:
  /// Distinct numbers in [-1, 1], which are multiples of 1/128 and so exact in float16.
  ValueId reals(const Shape& shape, float scale = 1, float offset = 0) {
    std::vector<float> elements(shape.count());
    for (float& element : elements) {
      step_ = (step_ + 101) % 257;
      element = static_cast<float>(step_ - 128) / 128 * scale + offset;
    }
    return b_.constant(shape, elements);
  }

  ValueId stored(DType type, const Shape& shape) { return b_.constant(b_.data(reals(shape, 100)).converted(type)); }
  ValueId indices(const Shape& shape, const std::vector<std::int64_t>& items) { return b_.constant(shape, items); }

  /// Adds a layer, and makes each of its results an output of the graph.
  ValueId show(const Op& op, const std::vector<ValueId>& inputs, std::size_t outputs = 1,
               const std::vector<Graph>& subgraphs = {}) {
    b_.label_nodes(op.traits().name);
    const std::vector<ValueId> results = b_.add_multi(op, inputs, outputs, subgraphs);
    for (std::size_t i = 0; i < outputs; ++i) {
      b_.output(op.traits().name + std::to_string(i), results[i]);
    }
    return results[0];
  }

  void add_arithmetic() {
    show(Unary{.op = UnaryOp::Affine, .alpha = 2, .beta = -1}, {rows_});
    show(Binary{.op = BinaryOp::Sub, .activation = Unary::relu()}, {rows_, reals({4})});
    const ValueId positive = b_.add(Binary{BinaryOp::Greater}, {rows_, b_.scalar(0)});
    show(Select{}, {positive, rows_, reals({3, 1})});
    show(Cast{.to = DType::Int32, .bitwise = true}, {rows_});
    show(Dense{.activation = Unary::clamp(-1, 1)}, {rows_, reals({1024, 4}), reals({1024})});
    show(MatMul{.transpose_a = true, .transpose_b = true}, {rows_, reals({2, 3})});
    show(Softmax{.axis = 0, .log = true, .scale = 2}, {rows_});
    show(LayerNorm{.axis = 1, .epsilon = 0.01F, .subtract_mean = false}, {rows_, reals({4}), reals({4})});
    show(Lrn{.before = 1, .after = 2, .alpha = 0.5F, .beta = 0.5F, .bias = 2}, {rows_});
    show(Reduce{.op = ReduceOp::Mean, .keep_dims = false, .empty_means_all = false}, {rows_, b_.ints({1})});
    show(ArgReduce{.axis = 1, .keep_dims = false, .largest = false, .last = true}, {rows_});
    show(Accumulate{.product = true, .exclusive = true, .reverse = true}, {rows_, b_.ints({1})});
    show(Determinant{}, {reals({2, 3, 3})});
    show(Fourier{.inverse = true}, {reals({1, 4, 2})});
    show(Range{}, {b_.scalar(1), b_.scalar(3), b_.scalar(0.5)});
  }

  void add_movement() {
    show(Reshape{.zero_copies = true}, {rows_, b_.ints({0, 2, -1})});
    show(Flatten{.axis = 2}, {image_});
    show(Squeeze{}, {image_, b_.ints({0})});
    show(Unsqueeze{}, {rows_, b_.ints({1})});
    show(ShapeOf{.start = -1, .end = 2}, {b_.add(NonZero{}, {rows_})});
    show(Transpose{.order = {0, 2, 1, 3}}, {image_});
    show(DepthToSpace{.block = 2, .channels_outer = true}, {image_});
    show(SpaceToDepth{.block = 2}, {image_});
    show(Concat{.axis = 1}, {rows_, reals({3, 2})});
    show(Split{.axis = 1}, {rows_, b_.ints({1, 3})}, 2);
    show(Slice{}, {rows_, b_.ints({3}), b_.ints({0}), b_.ints({1}), b_.ints({-2})});
    show(Pad{.mode = PadMode::Reflect}, {rows_, b_.ints({0, 1, 2, 0})});
    show(Expand{}, {rows_, b_.ints({2, 1, 1})});
    show(Tile{}, {rows_, b_.ints({1, 2})});
    const ValueId columns = indices({3, 1}, {3, 0, 2});
    show(Gather{.axis = 1, .batch_dims = 1}, {rows_, columns});
    show(GatherElements{.axis = 1}, {rows_, columns});
    show(GatherNd{.batch_dims = 1}, {rows_, columns});
    show(ScatterElements{.axis = 1, .op = ScatterOp::Add}, {rows_, columns, reals({3, 1})});
    show(ScatterNd{.op = ScatterOp::Max}, {rows_, indices({1, 1}, {2}), reals({1, 4})});
  }

  void add_spatial() {
    show(Conv{.window = window_, .groups = 2, .activation = Unary::relu()}, {image_, reals({4, 2, 2, 2}), reals({4})});
    show(ConvTranspose{.window = {.strides = {2, 2}, .padding = Padding::SameLower},
                       .groups = 2,
                       .output_padding = {1, 1},
                       .output_size = {8, 8},
                       .activation = Unary::relu()},
         {image_, reals({2, 3, 3, 2})});
    show(pool_, {image_});
    show(Resize{.interpolation = Interpolation::Cubic,
                .coordinates = Coordinates::Asymmetric,
                .rounding = NearestRounding::Ceil,
                .aspect_ratio = AspectRatio::NotLarger,
                .axes = {1, 2},
                .cubic_coefficient = -0.5F,
                .exclude_outside = true,
                .antialias = true,
                .extrapolation = 1},
         {image_, no_value, b_.ints({3, 5})});
    show(GridSample{.interpolation = Interpolation::Cubic, .outside = Outside::Border, .units = GridUnits::Centers},
         {image_, reals({1, 2, 2, 2})});
    show(RegionPool{.op = RegionOp::AlignMax, .height = 2, .width = 3, .scale = 0.5F, .samples = 2, .half_pixel = true},
         {image_, b_.constant<float>({1, 4}, {1, 1, 6, 7}), b_.ints({0})});
  }

  void add_integers() {
    const IntegerScale input{.scale = 1.0F / 64, .zero_point = 3};
    const IntegerOutput output{.type = DType::Int8,
                               .quantization = {.scale = 1.0F / 32, .zero_point = -2},
                               .low = -100,
                               .high = 100,
                               .rounding = Rounding::FixedDouble};
    const IntegerProduct product{.input = input, .weight_zero_point = 1, .output = output};
    const IntegerEnds ends{.input = input, .output = output};
    const ValueId x = bytes_;
    show(Quantize{.to = DType::UInt8, .rounding = Rounding::FixedSingle, .axis = 1, .block = 2},
         {rows_, reals({3, 2}, 1.0F / 256, 1.0F / 128)});
    show(Dequantize{.axis = 3, .block = 2}, {x, reals({1, 4, 4, 2}, 0.25F, 0.5F)});
    show(IntegerConv{.window = window_, .groups = 2, .product = product},
         {x, stored(DType::Int8, {4, 2, 2, 2}), stored(DType::Int32, {4}), b_.scalar(0.01)});
    show(IntegerDense{.product = product}, {x, stored(DType::Int8, {3, 4}), no_value, b_.scalar(0.01)});
    show(IntegerBinary{.op = BinaryOp::Sub, .a = input, .b = {0.02F, -1}, .output = output},
         {x, stored(DType::Int8, {4})});
    show(IntegerMatMul{.transpose_b = true, .a = input, .b = {0.02F, -1}, .output = output}, {x, x});
    show(Lookup{}, {x, stored(DType::Int8, {256})});
    show(IntegerPool{.pool = pool_, .ends = ends}, {x});
    show(IntegerReduce{.reduce = {ReduceOp::Mean}, .ends = ends}, {x, b_.ints({1, 2})});
    show(IntegerSoftmax{.beta = 2, .ends = {input, {.quantization = {1.0F / 256, -128}}}}, {x});
    show(IntegerResize{.coordinates = Coordinates::AlignCorners}, {x, b_.ints({3, 5})});
    show(IntegerLstm{.input_zero_point = 3,
                     .hidden_zero_point = 1,
                     .output_zero_point = 1,
                     .cell_integer_bits = 3,
                     .cell_clip = 9000,
                     .projection_clip = 100},
         {stored(DType::Int8, {2, 1, 3}), stored(DType::Int8, {4, 2, 3}), stored(DType::Int8, {4, 2, 2}),
          stored(DType::Int32, {4, 2}), stored(DType::Int8, {1, 2}), stored(DType::Int16, {1, 2}),
          b_.constant<float>({18}, {.5, .5, 1, 1, .5, .5, 1, 1, .5, .5, 1, 1, .5, .5, 1, 1, 0x1p-23, 1})},
         3);
  }

  void add_selection() {
    show(TopK{.axis = 0, .largest = false}, {rows_, b_.ints({2})}, 2);
    show(NonZero{}, {b_.add(Unary::relu(), {rows_})});
    show(Unique{.along_axis = true, .axis = 1, .sorted = false}, {indices({1, 4}, {7, 2, 7, 1})}, 4);
    show(NonMaxSuppression{.center_point_box = true},
         {reals({1, 5, 4}, 0.25F, 0.5F), reals({1, 2, 5}), b_.ints({3}), b_.scalar(0.25)});
    show(DetectionPostProcess{.classes = 2,
                              .max_detections = 3,
                              .per_class = true,
                              .detections_per_class = 2,
                              .classes_per_detection = 2,
                              .score_threshold = 0.1F,
                              .overlap_threshold = 0.4F,
                              .y_scale = 10,
                              .x_scale = 9,
                              .height_scale = 5,
                              .width_scale = 4},
         {reals({1, 5, 4}), reals({1, 5, 3}, 0.5F, 0.5F), reals({5, 4}, 0.25F, 0.5F)}, 4);
    const ValueId priors = b_.constant<float>({1, 2, 8}, {0, 0, .5, .5, .25, .25, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1});
    show(DetectionOutput{.classes = 3,
                         .background = 1,
                         .coding = BoxCoding::CenterSize,
                         .shared_boxes = false,
                         .use_variances = false,
                         .clip = true,
                         .score_threshold = 0.01F,
                         .overlap_threshold = 0.45F,
                         .candidates = 2,
                         .max_detections = 3},
         {reals({1, 24}, 0.25F), reals({1, 6}, 0.5F, 0.5F), priors});
  }

  static Graph branch(const Unary& layer) {
    GraphBuilder b;
    b.output("y", b.add(layer, {b.input("x", {DType::Float32, {3, 4}})}));
    return b.build().value();
  }

  static Graph squaring_body() {
    GraphBuilder b;
    b.input("trip", {DType::Int64, {}});
    b.output("again", b.input("condition", {DType::Bool, {}}));
    b.output("y", b.add(Unary{UnaryOp::Square}, {b.input("x", {DType::Float32, {3, 4}})}));
    return b.build().value();
  }

  void add_sequences() {
    show(Recurrent{.cell = RecurrentCell::Gru,
                   .direction = Direction::Reverse,
                   .clip = 3,
                   .input_forget = false,
                   .linear_before_reset = true,
                   .functions = {GateFunction{.op = GateOp::HardSigmoid, .alpha = 0.25F, .beta = 0.5F}},
                   .cell_clip = 0,
                   .projection_clip = 0,
                   .norm_epsilon = 1e-6F},
         {reals({3, 1, 2}), reals({1, 6, 2}), reals({1, 6, 2}), reals({1, 12})}, 2);
    const ValueId yes = b_.scalar(1, DType::Bool);
    show(Require{.requirement = Requirement::Inference}, {rows_, yes});
    show(If{}, {flag_, rows_}, 1, {branch(Unary::relu()), branch({UnaryOp::Neg})});
    show(Loop{.carried = 1}, {b_.scalar(2, DType::Int64), yes, rows_}, 1, {squaring_body()});
    const ValueId total = b_.state(b_.data(reals({3, 4})));
    b_.assign(total, b_.add(Binary{}, {total, rows_}));
    b_.output("state", total);
    b_.output("quantized", bytes_, {0.5F, -1}, 40);
  }

  void add_audio() {
    const ValueId spectrum = show(RealFourier{.length = 8, .inverse = false}, {stored(DType::Int16, {6})});
    show(AudioStage{.op = AudioOp::Energy,
                    .shift = 0,
                    .first = 1,
                    .last = 4,
                    .factor_bits = 0,
                    .clamps_noise = false,
                    .scale = 1,
                    .step = 1},
         {spectrum});
  }

  void add_memories() {
    const IntegerEnds ends{{.scale = 0.001F},
                           {.type = DType::Int8, .quantization = {0.5F, 3}, .rounding = Rounding::FixedDouble}};
    show(IntegerSvdf{.rank = 2, .ends = ends},
         {stored(DType::Int16, {1, 4, 3}), stored(DType::Int16, {1, 4}), stored(DType::Int16, {4, 3}),
          stored(DType::Int32, {2})},
         2);
  }

  void add_language() {
    const auto bytes = [&](const Shape& shape, float most) {
      return b_.constant(b_.data(reals(shape, most / 2, most / 2)).converted(DType::UInt8));
    };
    const ValueId wide = b_.add(Tile{}, {rows_, b_.ints({1, 16})});
    show(BlockDense{.depth = 64, .bits = 4, .rounds_input = true, .activation = Unary::relu()},
         {wide, bytes({5, 2, 16}, 255), reals({5, 2}, 0.01F, 0.02F), bytes({5, 2}, 15), reals({5})});
    show(DynamicDense{.by_row = true, .activation = Unary::relu()},
         {rows_, stored(DType::Int8, {5, 4}), reals({5}, 0.01F, 0.02F), no_value, reals({5})});
    show(Attention{.query_order = {0, 2, 1, 3},
                   .key_order = {0, 2, 1, 3},
                   .value_order = {0, 2, 1, 3},
                   .output_order = {0, 2, 1, 3},
                   .scale = 0.5F,
                   .softcap = 4,
                   .mask_scale = 2,
                   .masked_score = -100,
                   .mask_hides = false,
                   .group = 2,
                   .causal = true,
                   .window = 3,
                   .zeros_for_nan = true},
         {image_, reals({1, 4, 2, 4}), reals({1, 4, 2, 3}), reals({4, 4})});
    show(CacheUpdate{.axis = 1, .batch_axis = 0}, {rows_, reals({3, 2}), b_.ints({4, 0, 3}), b_.ints({6})});
    show(RandomNumbers{.normal = true, .stream = 3}, {b_.ints({5, 2}), b_.ints({2, 3})}, 2);
    for (const DType type : {DType::Float16, DType::BFloat16}) {
      b_.label_nodes(std::string(to_string(type)) + " weights");
      b_.output(std::string(to_string(type)),
                b_.add(Dense{}, {rows_, b_.constant(b_.data(reals({5, 4})).converted(type))}));
    }
  }

  GraphBuilder b_;
  int step_ = 0;
  ValueId rows_ = b_.input("rows", {DType::Float32, {3, 4}}, 7);
  ValueId image_ = b_.input("image", {DType::Float32, {dynamic, 4, 4, 4}});
  ValueId bytes_ = b_.input("bytes", {DType::Int8, {1, 4, 4, 4}, {.scale = 1.0F / 64, .zero_point = 3}});
  ValueId flag_ = b_.input("flag", {DType::Bool, {}});
  Window window_{
      .strides = {2, 1}, .dilations = {1, 2}, .pads_begin = {1, 0}, .pads_end = {0, 1}, .padding = Padding::Explicit};
  Pool pool_{
      .op = PoolOp::Average, .kernel = {2, 2}, .window = window_, .overhang = Overhang::Keep, .count_padding = true};
};

}  // namespace inlay::test::promises
