// Feature levels and the compiled library. Add to this file, and change nothing.
#include <gtest/gtest.h>

#include <sstream>

#include "inlay/compiled.hpp"
#include "inlay/inlay.hpp"

namespace inlay::test::promises {

TEST(Promised, LevelsAndBackendsByName) {
  GraphBuilder b;
  b.output("y", b.add(Unary{UnaryOp::Affine, 2, 1}, {b.input("x", {DType::Float32, {1}})}));
  const Graph graph = b.build().value();
  const std::vector<std::string> targets = target_names();
  const NetworkOptions options{.target = targets[0], .caches = CacheSizes{.l1_bytes = 32768, .l2_bytes = 0}};
  std::stringstream file;
  save<CpuAny>(optimize(CpuAny::name, graph, options), file).value();

  Network<CpuAny> net = Network<CpuAny>::load(file, options).value();
  net.run().value();
  EXPECT_EQ(net.output<float>(0).value()[0], 1);
  const char* target = net.target();
  EXPECT_EQ(target, targets[0]);

  const std::vector<std::string> backends = backend_names();
  const Context named = create_network(backends.back(), graph).value();
  EXPECT_EQ(named.target(), targets.back());
  EXPECT_EQ(load_network("any", "no such file", options).error().code(), ErrorCode::Io);
  static_assert(CpuAny::tuned && std::is_class_v<CpuAny::Levels> && std::is_class_v<CpuPortable::Levels>);
}

}  // namespace inlay::test::promises
