// Compares many layers at once with CpuRef, since a device builds one large program sooner than many small ones.
#pragma once

#include <cstdlib>

#include "inlay/backends/opencl.hpp"
#include "inlay/compiled.hpp"
#include "support/harness.hpp"

namespace inlay::test::opencl {

namespace cl = detail::opencl;

/// Skips a test on a machine without a device, unless INLAY_REQUIRE_OPENCL is set.
class OnDevice : public testing::Test {
 protected:
  void SetUp() override {
    if (const auto devices = opencl_devices(); !devices) {
      ASSERT_EQ(std::getenv("INLAY_REQUIRE_OPENCL"), nullptr) << devices.error().message();
      GTEST_SKIP() << devices.error().message();
    }
  }
};

/// What the backend is told about the device, so that any device tests the code for every kind.
enum class Pretend : std::uint8_t { BusyGpu, IdleGpuWithTinyGroups, Cpu };

inline std::shared_ptr<cl::Device> open(Pretend kind = Pretend::BusyGpu, const OpenClOptions& options = {}) {
  std::shared_ptr<cl::Device> device = cl::open_device(options).value();
  cl::Capabilities& can = device->capabilities;
  can.is_gpu = kind != Pretend::Cpu;
  can.compute_units = kind == Pretend::BusyGpu ? 0 : 8;
  can.largest_group = kind == Pretend::IdleGpuWithTinyGroups ? 3 : can.largest_group;
  return device;
}

struct Started {
  Context context;
  std::vector<Placement> placement;

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      context.set_input(i, inputs[i]).value();
    }
    context.run().value();
    std::vector<Tensor> outputs;
    for (std::size_t i = 0; i < context.outputs().size(); ++i) {
      const Tensor output = context.output_tensor(i).value();
      outputs.push_back(Tensor::copy(output.info(), output.bytes()).value());
    }
    return outputs;
  }
};

/// Runs the graph as it is, with no passes.
inline Result<Started> start(const std::shared_ptr<cl::Device>& device, Graph graph, bool falls_back = false,
                             const NetworkOptions& options = {}) {
  const detail::KernelSet& cpu = detail::compiled_kernels();
  INLAY_TRY_ASSIGN(auto offload, cl::offload_to(device, graph, cpu, options, falls_back));
  INLAY_TRY_ASSIGN(Context context, cl::start_offloaded(std::move(graph), offload, cpu, options));
  return Started{std::move(context), std::move(offload.placement)};
}

inline void expect_reference(Started& started, const Graph& graph, const std::vector<Tensor>& inputs,
                             double tolerance = 1e-5) {
  const std::vector<Tensor> want = run(graph, inputs, {.optimize = false}).value().outputs;
  const std::vector<Tensor> got = started.run(inputs);
  for (std::size_t i = 0; i < want.size(); ++i) {
    const double allowed = is_float(want[i].type()) ? tolerance : 0;
    EXPECT_TRUE(near(got[i], want[i], allowed, allowed)) << graph.outputs[i].name;
  }
}

class Trial {
 public:
  /// --gtest_random_seed gives other cases.
  Random random{static_cast<std::uint32_t>(testing::GTEST_FLAG(random_seed))};
  GraphBuilder builder;

  std::int64_t between(std::int64_t low, std::int64_t high) { return random_int(random, low, high); }
  std::int64_t one_of(std::initializer_list<std::int64_t> choices) {
    return choices.begin()[random() % choices.size()];
  }

  /// Bytes span their type.
  Tensor filled(const Shape& shape, DType type = DType::Float32) {
    const double low = is_float(type) ? -1 : (is_signed_integer(type) ? -128 : 0);
    return random_tensor(random, shape, type, low, is_float(type) ? 1 : low + 255);
  }

  ValueId input(const Tensor& tensor) {
    inputs_.push_back(tensor);
    return builder.input(detail::format("input_{}", inputs_.size()), tensor.info());
  }
  ValueId input(const Shape& shape, DType type = DType::Float32) { return input(filled(shape, type)); }
  ValueId constant(const Shape& shape, DType type = DType::Float32) { return builder.constant(filled(shape, type)); }

  /// Adds a layer whose outputs are checked.
  ValueId add(const Op& op, const std::vector<ValueId>& operands, std::size_t outputs = 1) {
    std::string label = to_string(op);
    for (const ValueId id : operands) {
      label += " " + to_string(builder.info(id));
    }
    const std::vector<ValueId> results = builder.add_multi(op, operands, outputs);
    for (const ValueId id : results) {
      builder.output(detail::format("{}: {}", id, label), id);
    }
    return results[0];
  }

  /// Every layer must run on the device. Integers must be equal.
  void check(std::initializer_list<Pretend> kinds = {Pretend::BusyGpu}, double tolerance = 1e-5,
             const OpenClOptions& options = {}) {
    const Graph graph = builder.build().value();
    for (const Pretend kind : kinds) {
      SCOPED_TRACE(static_cast<int>(kind));
      Started started = start(open(kind, options), graph).value();
      expect_reference(started, graph, inputs_, tolerance);
    }
  }

 private:
  std::vector<Tensor> inputs_;
};

}  // namespace inlay::test::opencl
