// The public entry points, on a short layer list with a layer of the user's own.
#include <sstream>

#include "inlay/inlay.hpp"
#include "runtime/fixtures.hpp"

namespace inlay::test::network {

struct Rotate {
  static constexpr LayerTraits traits{.id = first_user_layer_id, .name = "Rotate"};

  std::int64_t places = 0;

  void fields(Fields& field) { field(1, "places", places); }
  static Status infer_shapes(Inference& in) { return in.yield(in.shape(0)); }
};

}  // namespace inlay::test::network

template <class Backend>
struct inlay::Kernel<inlay::test::network::Rotate, Backend> {
  struct Params {
    std::size_t places;
    std::size_t count;
  };

  static Status configure(const test::network::Rotate& layer, Setup& setup, Params& params) {
    params = {static_cast<std::size_t>(layer.places) % setup.input(0).count(), setup.input(0).count()};
    return setup.require_float32();
  }

  static void run(const Params& params, const Operands& io) {
    const float* x = io.input<float>(0);
    std::rotate_copy(x, x + params.places, x + params.count, io.output<float>());
  }
};

namespace inlay::test::network {

using Layers = LayerList<Dense, Rotate>;
using Net = Network<CpuPortable, Layers>;

Graph model() {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {1, 2}}, 7);
  const ValueId y = b.add(Dense{}, {x, b.constant<float>({3, 2}, {1, 0, 0, 1, -1, -1})});
  b.output("y", b.add(Rotate{1}, {b.add(Unary::relu(), {y})}));
  return b.build().value();
}

void expect_result(Result<Net> loaded) {
  ASSERT_TRUE(succeeds(loaded));
  EXPECT_EQ(loaded->inputs()[0].id, 7);
  loaded->set_input("x", floats({1, 2}, {3, 4})).value();
  loaded->run().value();
  EXPECT_EQ(fixtures::elements(*loaded), (std::vector<float>{4, 0, 3}));
}

TEST(Network, RunsAGraphAFileAStreamAndBytes) {
  expect_result(Net::create(model()));

  const std::string path = testing::TempDir() + "network_test.inlay";
  save<CpuPortable, Layers>(model(), path).value();
  expect_result(Net::load(path));
  std::remove(path.c_str());
  EXPECT_TRUE(fails_with(Net::load(path), {path}));

  std::stringstream stream;
  save<CpuPortable, Layers>(model(), stream).value();
  const std::string bytes = stream.str();
  expect_result(Net::load(stream));
  expect_result(Net::load(std::as_bytes(std::span(bytes))));
}

TEST(Network, NamesTheLayersThatItsListLacks) {
  const auto created = Network<CpuPortable, LayerList<Rotate>>::create(model(), {.optimize = false});
  ASSERT_TRUE(fails_with(created, {"'Dense', 'Unary'"}));
  EXPECT_EQ(created.error().code(), ErrorCode::NotInLayerList);
}

}  // namespace inlay::test::network
