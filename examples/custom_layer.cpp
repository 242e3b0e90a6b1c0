// A layer of your own, which is saved, loaded and run like any other.
#include <algorithm>
#include <cstdio>
#include <inlay/inlay.hpp>
#include <string>

/// Inputs: x [length]. Gives the median of each `width` neighbours, which removes clicks from a signal.
struct Median {
  static constexpr inlay::LayerTraits traits{.id = inlay::first_user_layer_id, .name = "Median"};

  std::int64_t width = 1;

  void fields(inlay::Fields& field) { field(1, "width", width); }

  // Fields may come from a file, so check them. The length may still be dynamic here.
  inlay::Status infer_shapes(inlay::Inference& in) const {
    INLAY_TRY(in.expect_shape(0, "the signal", {inlay::dynamic}));
    const std::int64_t length = in.shape(0)[0];
    if (width < 1 || (length != inlay::dynamic && width > length)) {
      return inlay::Error(inlay::ErrorCode::Malformed, "a width of " + std::to_string(width) + " does not fit");
    }
    return in.yield({length == inlay::dynamic ? length : length - width + 1});
  }
};

template <class Backend>
struct inlay::Kernel<Median, Backend> {
  struct Params {
    std::size_t width;
    std::size_t count;
  };

  // Once for each input shape, which is static by now.
  static Status configure(const Median& layer, Setup& setup, Params& params) {
    params = {static_cast<std::size_t>(layer.width), setup.output().count()};
    setup.request_scratch(params.width * sizeof(float));
    return setup.require_float32();
  }

  // Once for each inference, with no checks and no allocation.
  static void run(const Params& params, const Operands& io) {
    float* window = io.scratch<float>();
    float* middle = window + params.width / 2;
    for (std::size_t i = 0; i < params.count; ++i) {
      std::copy_n(io.input<float>(0) + i, params.width, window);
      std::nth_element(window, middle, window + params.width);
      io.output<float>()[i] = *middle;
    }
  }
};

int main() {
  // inlay::JoinLayers<inlay::AllLayers, inlay::LayerList<Median>> would keep every built-in layer too.
  using Layers = inlay::LayerList<Median, inlay::Unary>;

  inlay::GraphBuilder b;
  const auto signal = b.input("signal", {inlay::DType::Float32, {inlay::dynamic}});
  b.output("clean", b.add(inlay::Unary::relu(), {b.add(Median{.width = 3}, {signal})}));
  inlay::save<inlay::CpuNative, Layers>(b.build(), "median.inlay").value();

  auto net = inlay::Network<inlay::CpuNative, Layers>::load("median.inlay").value();
  net.set_input("signal", inlay::Tensor::of<float>({8}, {-2, -1, 0, 1, 99, 3, 4, 5}).value()).value();
  net.run().value();
  std::printf("clean:");
  for (const float sample : net.output<float>("clean").value()) {
    std::printf(" %g", sample);
  }
  std::printf("\n");
}
