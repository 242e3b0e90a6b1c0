// What calibration learns of each float tensor, in memory that does not depend on the number of samples.
#pragma once

#include <limits>

#include "inlay/quantize/float_graph.hpp"
#include "inlay/quantize/sample_runner.hpp"

namespace inlay::detail {

struct TensorStatistics {
  static constexpr std::size_t bins = 2048;

  /// Of the input of a layer with weights.
  struct Channel {
    float largest = 0;
    double sum = 0;
  };

  float least = std::numeric_limits<float>::infinity();
  float greatest = -std::numeric_limits<float>::infinity();
  bool finite = true;
  std::vector<Channel> channels;
  std::uint64_t pixels = 0;
  /// From low() to high(), without the zeros, which every range holds exactly. Empty until it is asked for.
  std::vector<std::uint64_t> histogram;

  [[nodiscard]] float low() const { return std::min(least, 0.0F); }
  [[nodiscard]] float high() const { return std::max(greatest, 0.0F); }
  [[nodiscard]] float width() const { return high() - low(); }

  /// A tensor that was only ever 0 tells nothing of its range. A huge one holds a mask, which would swamp the rest.
  [[nodiscard]] bool has_range() const { return finite && width() > 1e-20F && width() < 1e12F; }

  void add_extremes(std::span<const float> values) {
    for (const float x : values) {
      least = std::min(least, x);
      greatest = std::max(greatest, x);
      finite = finite && std::isfinite(x);
    }
    for (std::size_t first = 0; !channels.empty() && first < values.size(); first += channels.size(), ++pixels) {
      for (std::size_t c = 0; c < channels.size(); ++c) {
        channels[c].largest = std::max(channels[c].largest, std::abs(values[first + c]));
        channels[c].sum += values[first + c];
      }
    }
  }

  void add_to_histogram(std::span<const float> values) {
    if (!has_range()) {
      return;
    }
    histogram.resize(bins);
    const float bins_per_unit = bins / width();
    for (const float x : values) {
      const auto bin = convert_element<std::uint32_t>((x - low()) * bins_per_unit);
      histogram[std::min<std::size_t>(bin, bins - 1)] += x != 0 ? 1 : 0;
    }
  }
};

/// By value.
using Statistics = std::vector<TensorStatistics>;

class StatisticsObserver final : public Observer {
 public:
  using Adder = void (TensorStatistics::*)(std::span<const float>);

  /// Shows each float tensor of each run to `add`, once.
  [[gnu::cold]] static Status gather(const Graph& graph, const SampleRunner& runner, const char* stage, Adder add,
                                     Statistics& statistics) {
    StatisticsObserver observer(graph, add, statistics);
    INLAY_TRY_ASSIGN(Context context, runner.start(graph, false));
    context.observe(&observer);
    return runner.for_each_sample(stage, runner.count(), [&](const CalibrationSample& sample) -> Status {
      observer.seen_.assign(graph.values.size(), 0);
      INLAY_TRY(SampleRunner::run(context, sample));
      // No step need touch an input or an output that is only a view.
      for (const Port& port : graph.inputs) {
        const Tensor& input = sample.inputs.at(port.name);
        observer.show(port.value, input.info(), input.data());
      }
      for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
        INLAY_TRY_ASSIGN(const Tensor output, context.output_tensor(i));
        observer.show(graph.outputs[i].value, output.info(), output.data());
      }
      return {};
    });
  }

  void before(const StepView& step) override { show_all(step, step.node().inputs); }
  void after(const StepView& step) override { show_all(step, step.node().outputs); }

 private:
  StatisticsObserver(const Graph& graph, Adder add, Statistics& statistics)
      : graph_(graph), add_(add), statistics_(statistics) {}

  void show_all(const StepView& step, const std::vector<ValueId>& ids) {
    for (const ValueId id : ids) {
      if (step.depth() == 0 && id != no_value && !graph_.values[id].constant) {
        const StepTensor tensor = step.tensor(id);
        show(id, tensor.info, tensor.data);
      }
    }
  }

  void show(ValueId id, const TensorInfo& info, const void* data) {
    if (info.type == DType::Float32 && data != nullptr && std::exchange(seen_[id], 1) == 0) {
      (statistics_[id].*add_)({static_cast<const float*>(data), info.count()});
    }
  }

  const Graph& graph_;
  Adder add_;
  Statistics& statistics_;
  std::vector<std::uint8_t> seen_;
};

/// Everything but the histograms. Constants have their extremes too.
[[gnu::cold]] inline Result<Statistics> gather_extremes(const Graph& graph, const SampleRunner& runner,
                                                        const char* stage) {
  Statistics statistics(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (has_weights(graph, node)) {
      statistics[node.inputs[0]].channels.resize(WeightShape::of(graph, node).input_channels());
    }
  }
  for (ValueId id = 0; id < statistics.size(); ++id) {
    if (const Tensor& constant = graph.values[id].constant; constant && constant.type() == DType::Float32) {
      statistics[id].add_extremes({constant.data<float>(), constant.size()});
    }
  }
  INLAY_TRY(StatisticsObserver::gather(graph, runner, stage, &TensorStatistics::add_extremes, statistics));
  return statistics;
}

}  // namespace inlay::detail
