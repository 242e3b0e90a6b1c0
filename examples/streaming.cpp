// Streaming audio: the network keeps state between runs, so chunks give what the whole signal gives.
// Models with state from a parser, such as TFLite's LSTMs, are run in the same way.
#include <algorithm>
#include <cstdio>
#include <inlay/inlay.hpp>
#include <span>
#include <vector>

/// y[t] = x[t] + x[t - 3] / 2, on tensors of [batch, time, channels].
inlay::Result<inlay::Graph> echo() {
  constexpr std::int64_t delay = 3;
  inlay::GraphBuilder b;
  const auto chunk = b.input("chunk", {inlay::DType::Float32, {1, inlay::dynamic, 1}});
  const auto past = b.state(inlay::Tensor::of({1, delay, 1}, std::vector<float>(delay)));
  const auto joined = b.add(inlay::Concat{.axis = 1}, {past, chunk});
  b.output("sound", b.add(inlay::Conv{}, {joined, b.constant<float>({1, delay + 1, 1}, {0.5F, 0, 0, 1})}));
  // The next run's past is joined[:, -delay:].
  b.assign(past, b.add(inlay::Slice{}, {joined, b.ints({-delay}), b.ints({inlay::max_extent}), b.ints({1})}));
  return b.build();
}

void play(inlay::Context& net, std::span<const float> signal, std::size_t chunk_size) {
  net.reset();  // A new stream starts from silence.
  std::printf("chunks of %2zu:", chunk_size);
  while (!signal.empty()) {
    const auto chunk = signal.first(std::min(chunk_size, signal.size()));
    signal = signal.subspan(chunk.size());
    // No copy, and no new plan unless the length changes.
    net.bind_input("chunk", inlay::TensorView(chunk.data(), {1, std::ssize(chunk), 1})).value();
    net.run().value();
    for (const float sample : net.output<float>("sound").value()) {
      std::printf(" %g", sample);
    }
  }
  std::printf("\n");
}

int main() {
  using Layers = inlay::LayerList<inlay::Concat, inlay::Conv, inlay::Slice>;
  auto net = inlay::Network<inlay::CpuNative, Layers>::create(echo()).value();
  const std::vector<float> signal{8, 0, 2, 0, 0, 4, 0, 6, 0, 2};
  for (const std::size_t chunk_size : {10, 4, 1}) {
    play(net, signal, chunk_size);
  }
}
