// Release 1.0's interface for layers of the user's own. Add to this file, and change nothing.
#include <gtest/gtest.h>

#include "inlay/inlay.hpp"

namespace inlay::test::promises {

/// Inputs: x [N], weights [N], count (one integer). Gives factor * x * weights for the first `count` elements.
struct Weigh {
  static constexpr LayerTraits traits{.id = first_user_layer_id,
                                      .name = "Weigh",
                                      .inputs = Arity{.least = 3, .most = 3},
                                      .outputs = {1},
                                      .shape_inputs = 0b100,
                                      .subgraphs = 0,
                                      .takes_unranked = true,
                                      .data_dependent = false,
                                      .view = false,
                                      .reads_shapes_only = false};

  float factor = 1;
  Unary activation{};

  void fields(Fields& field) {
    field(1, "factor", factor);
    activation.activation_fields(field);
  }

  static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_float(0, "x"));
    INLAY_TRY(in.expect_type(1, "the weights", in.type(0)));
    INLAY_TRY(in.expect_same_types(in.input_count()));
    return in.expect_integer(2, "the count");
  }

  static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_rank(0, "x", 1, 1));
    INLAY_TRY(in.expect_shape(1, "the weights", in.shape(0)));
    INLAY_TRY(in.expect_count(2, "the count", 1));
    EXPECT_TRUE(in.has(2) && in.output_count() == 1 && in.subgraph_outputs().empty());
    EXPECT_EQ(in.ints(2)[0] != unknown_element, in.absent_or_known(2));
    in.output().type = in.input(0).type;
    return in.yield({in.known(2) ? in.integer(2) : dynamic});
  }

  static Ints infer_elements(const Inputs& /*in*/) { return {}; }
};

/// Inputs: any number, of which it reads the first. Gives its elements up to the first negative one.
struct WhilePositive {
  static constexpr LayerTraits traits{
      .id = first_user_layer_id + 1, .name = "WhilePositive", .inputs = {1, any_number}, .data_dependent = true};

  static Status infer_shapes(Inference& in) { return in.yield({dynamic}); }
};

static_assert(Layer<Weigh>);

}  // namespace inlay::test::promises

template <class Backend>
struct inlay::Kernel<inlay::test::promises::Weigh, Backend> {
  struct Params {
    std::size_t count;
  };

  static Status pack(const test::promises::Weigh& layer, Packing& packing) {
    INLAY_TRY_ASSIGN(float* weights, packing.allocate<float>(packing.input(1).count()));
    for (std::size_t i = 0; i < packing.input(1).count(); ++i) {
      weights[i] = layer.factor * packing.data<float>(1)[i];
    }
    packing.consume(1);
    packing.set_variant(packing.winograd() ? 2 : 1);
    EXPECT_EQ(packing.consumed() + packing.variant(), 4U);
    return {};
  }

  static Status configure(const test::promises::Weigh& /*layer*/, Setup& setup, Params& params) {
    EXPECT_TRUE(setup.variant() == 2 && setup.output_count() == 1 && setup.packed<float>() != nullptr);
    params.count = setup.output().count();
    INLAY_TRY_ASSIGN(double* table, setup.allocate_table<double>(1));
    *table = setup.real(2);
    setup.request_scratch(params.count * sizeof(float), sizeof(float));
    setup.allow_in_place(0);
    setup.allow_overlap(0);
    setup.name_kernel(Backend::tuned ? Backend::name : "plain");
    return setup.require_float32();
  }

  static void run(const Params& params, const Operands& io) {
    EXPECT_TRUE(*io.table<double>() == static_cast<double>(params.count) && io.workers() == 1);
    EXPECT_TRUE(io.packed_data == io.packed<void>() && io.table_data == io.table<void>());
    EXPECT_TRUE(io.shared_scratch < io.first_worker_scratch && io.worker_scratch_bytes >= sizeof(float));
    io.parallel(params.count, params.count, [&](std::size_t i, std::size_t worker) {
      *io.worker_scratch<float>(worker) = io.input<float>(0)[i] * io.packed<float>()[i];
      io.scratch<float>()[i] = *io.worker_scratch<float>(worker);
    });
    std::copy_n(io.scratch<float>(), params.count, io.output<float>());
  }
};

template <class Backend>
struct inlay::Kernel<inlay::test::promises::WhilePositive, Backend> {
  struct Params {
    std::int64_t count;
  };

  static Status configure(const test::promises::WhilePositive& /*layer*/, Setup& setup, Params& params) {
    params.count = setup.shape(0).product();
    return {};
  }

  static Fault run(const Params& params, const Operands& io) {
    const float* x = io.input<float>(0);
    const std::int64_t count = std::find_if(x, x + params.count, [](float value) { return value < 0; }) - x;
    if (count == 0) {
      return {.pattern = "{} elements are positive, expected {}", .found = count, .expected = 1};
    }
    void* output = nullptr;
    const Fault fault = io.allocate_output(0, {count}, output);
    if (!fault) {
      std::copy_n(x, count, static_cast<float*>(output));
    }
    return fault;
  }
};

namespace inlay::test::promises {

TEST(Promised, LayersOfOnesOwn) {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {4}});
  const ValueId weighed = b.add(Weigh{.factor = 2}, {x, b.constant<float>({4}, {1, 2, -3, 4}), b.ints({3})});
  b.output("y", b.add(WhilePositive{}, {weighed}));
  auto net = Network<CpuPortable, JoinLayers<LayerList<Weigh>, LayerList<WhilePositive>>>::create(b.build()).value();

  std::ranges::fill(net.input<float>(0).value(), 1.0F);
  net.run().value();
  EXPECT_TRUE(std::ranges::equal(net.output<float>(0).value(), std::array{2.0F, 4.0F}));
  EXPECT_STREQ(net.steps()[0].kernel, "portable");

  std::ranges::fill(net.input<float>(0).value(), -1.0F);
  EXPECT_TRUE(net.run().error().message().ends_with("0 elements are positive, expected 1"));
}

}  // namespace inlay::test::promises
