// Streaming and joining. Add to this file, and change nothing.
#include "inlay/streaming.hpp"

#include <gtest/gtest.h>

#include "inlay/compiled.hpp"
#include "inlay/join.hpp"

namespace inlay::test::promises {

TEST(Promised, StreamingAndJoining) {
  GraphBuilder window;
  window.output("sum", window.add(Reduce{}, {window.input("frames", {DType::Float32, {3}})}));
  const std::map<std::string, std::int64_t> time_axes{{"frames", 0}};
  const StreamedModel model = stream_model<CpuAny>(window.build(), time_axes, NetworkOptions{}).value();
  EXPECT_EQ(model.notes.size(), 1U);
  GraphBuilder front;
  front.output("energy", front.add(Unary{UnaryOp::Square}, {front.input("sample", {DType::Float32, {1}})}));
  auto net = Network<CpuAny>::create(join_models(front.build(), model.graph, Limits{})).value();
  for (const float sample : {1.0F, 2.0F, 3.0F, 4.0F}) {
    net.input<float>("sample").value()[0] = sample;
    net.run().value();
  }
  EXPECT_EQ(net.output<float>("sum").value()[0], 4 + 9 + 16);
}

}  // namespace inlay::test::promises
