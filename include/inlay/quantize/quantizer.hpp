// The quantizer's steps, in order: calibrate, choose each layer's type, rewrite, and measure.
#pragma once

#include "inlay/quantize/equalize.hpp"
#include "inlay/quantize/errors.hpp"
#include "inlay/quantize/rewrite.hpp"

namespace inlay::detail {

class Quantizer {
 public:
  [[gnu::cold]] static Result<QuantizedModel> run(Graph graph, const KernelSet& kernels, const Calibration& calibration,
                                                  const QuantizeOptions& options) {
    if (options.activations != DType::Int8 && options.activations != DType::Int16) {
      return wrong_argument("activations can be int8 or int16, not {}", options.activations);
    }
    if (calibration.count == 0 || !calibration.read) {
      return wrong_argument("there is no calibration sample");
    }
    if (!(options.error_budget >= 0)) {
      return wrong_argument("the error budget is {}, but cannot be negative", options.error_budget);
    }
    NetworkOptions network = options.network;
    network.optimize = true;
    INLAY_TRY_ASSIGN(Graph optimized, optimize(std::move(graph), kernels, network));
    return Quantizer(std::move(optimized), kernels, calibration, options).quantize();
  }

 private:
  /// By node: Int8, Int16 or Float32.
  using Types = std::vector<DType>;

  Quantizer(Graph graph, const KernelSet& kernels, const Calibration& calibration, const QuantizeOptions& options)
      : graph_(std::move(graph)), options_(options), runner_(kernels, calibration, options) {}

  Result<QuantizedModel> quantize() {
    QuantizedModel result{.graph = {}, .float_weight_bytes = constant_bytes_of(graph_)};
    INLAY_TRY(prepare_for_quantizing(graph_));
    INLAY_TRY_ASSIGN(Types types, asked_types());
    INLAY_TRY(calibrate());
    if (products(Types(types.size(), DType::Int8)).empty()) {
      return unsupported("the model has no float convolution or matrix product to quantize, outside If and Loop");
    }
    INLAY_TRY(options_.error_budget > 0 ? meet_budget(types, result) : Status());
    INLAY_TRY(measure_layers(types, result));
    INLAY_TRY_ASSIGN(result.graph, build(types));
    result.weight_bytes = constant_bytes_of(result.graph);
    return result;
  }

  Result<Types> asked_types() const {
    Types types(graph_.nodes.size(), options_.activations);
    for (const auto& [names, type] :
         {std::pair(&options_.int16_layers, DType::Int16), {&options_.float_layers, DType::Float32}}) {
      for (const std::string& name : *names) {
        const auto is_named = [&](const Node& node) { return has_name(graph_, node, name); };
        const auto found = std::find_if(graph_.nodes.begin(), graph_.nodes.end(), is_named);
        if (found == graph_.nodes.end()) {
          return wrong_argument("the model has no layer named '{}' (optimising merges some into others)", name);
        }
        set_type(types, found->name, type);
      }
    }
    return types;
  }

  /// A layer's residual and activation have its name.
  void set_type(Types& types, const std::string& name, DType type) const {
    for (std::size_t index = 0; index < types.size(); ++index) {
      types[index] = graph_.nodes[index].name == name ? type : types[index];
    }
  }

  Status calibrate() {
    INLAY_TRY_ASSIGN(statistics_, gather_extremes(graph_, runner_, "finding ranges"));
    const auto is_constant = [&](const Port& port) {
      return statistics_[port.value].least == statistics_[port.value].greatest;
    };
    if (!graph_.inputs.empty() && std::all_of(graph_.inputs.begin(), graph_.inputs.end(), is_constant)) {
      return wrong_argument("input '{}' is {} throughout the samples, which tells nothing of any range",
                            graph_.inputs[0].name, statistics_[graph_.inputs[0].value].least);
    }
    INLAY_TRY_ASSIGN(const bool changed, options_.equalize ? equalize(graph_, statistics_) : Result<bool>(false));
    if (changed) {
      INLAY_TRY_ASSIGN(statistics_, gather_extremes(graph_, runner_, "equalising"));
    }
    if (options_.ranges == RangeMethod::LeastError && options_.activations == DType::Int8) {
      return StatisticsObserver::gather(graph_, runner_, "finding outliers", &TensorStatistics::add_to_histogram,
                                        statistics_);
    }
    return {};
  }

  /// The names of those that would run on integers, each once.
  [[nodiscard]] std::vector<std::string> products(const Types& types) const {
    const IntegerPlan plan(graph_, statistics_, options_, types);
    std::vector<std::string> names;
    for (std::size_t index = 0; index < types.size(); ++index) {
      const std::string& name = graph_.nodes[index].name;
      if (plan.role(index) == IntegerRole::Product && std::count(names.begin(), names.end(), name) == 0) {
        names.push_back(name);
      }
    }
    return names;
  }

  Result<Graph> build(const Types& types, std::span<const ValueId> more_outputs = {}) const {
    const IntegerPlan plan(graph_, statistics_, options_, types);
    INLAY_TRY_ASSIGN(Graph graph, QuantizingRewriter::apply(graph_, plan, statistics_, options_, more_outputs));
    return runner_.optimized(std::move(graph));
  }

  static double worst(std::span<const double> errors) {
    return errors.empty() ? 0 : *std::max_element(errors.begin(), errors.end());
  }

  Result<double> error_with(const Types& types, std::size_t samples = SIZE_MAX) const {
    INLAY_TRY_ASSIGN(Graph quantized, build(types));
    INLAY_TRY_ASSIGN(const std::vector<double> errors,
                     output_errors(runner_, graph_, std::move(quantized), nullptr, samples));
    return worst(errors);
  }

  /// The products, by the error of the outputs when each alone is on integers, worst first.
  Result<std::vector<std::string>> by_harm(const Types& types) const {
    constexpr std::size_t samples = 16;
    const std::vector<std::string> names = products(types);
    std::multimap<double, std::string, std::greater<>> ranked;
    for (const std::string& name : names) {
      Types alone = types;
      for (const std::string& other : names) {
        if (other != name) {
          set_type(alone, other, DType::Float32);
        }
      }
      INLAY_TRY_ASSIGN(const double error, error_with(alone, samples));
      ranked.emplace(error, name);
      runner_.report("ranking layers", ranked.size(), names.size());
    }
    std::vector<std::string> order;
    order.reserve(names.size());
    for (const auto& [error, name] : ranked) {
      order.push_back(name);
    }
    return order;
  }

  /// Puts the fewest of the most harmful layers in float that meet the budget, by bisection. Then it takes back each
  /// that the budget allows, to its first type or else to int16.
  Status meet_budget(Types& types, QuantizedModel& result) const {
    INLAY_TRY_ASSIGN(const double error, error_with(types));
    if (error <= options_.error_budget) {
      return {};
    }
    INLAY_TRY_ASSIGN(const std::vector<std::string> order, by_harm(types));
    const auto with_floats = [&](std::size_t count) {
      Types trial = types;
      for (const std::string& name : std::span(order).first(count)) {
        set_type(trial, name, DType::Float32);
      }
      return trial;
    };
    std::size_t enough = order.size();
    INLAY_TRY_ASSIGN(const double least, error_with(with_floats(enough)));
    if (least > options_.error_budget) {
      return wrong_argument("the error budget of {} cannot be met: with every product in float, the error is {}",
                            options_.error_budget, least);
    }
    for (std::size_t too_few = 0; enough - too_few > 1;) {
      const std::size_t count = (too_few + enough) / 2;
      INLAY_TRY_ASSIGN(const double found, error_with(with_floats(count)));
      (found <= options_.error_budget ? enough : too_few) = count;
    }
    types = with_floats(enough);
    for (std::size_t i = enough; i-- > 0;) {
      INLAY_TRY_ASSIGN(const DType type, narrowest_within_budget(types, order[i]));
      set_type(types, order[i], type);
      if (type != options_.activations) {
        (type == DType::Int16 ? result.int16_layers : result.float_layers).push_back(order[i]);
      }
      runner_.report("meeting the budget", enough - i, enough);
    }
    return {};
  }

  Result<DType> narrowest_within_budget(Types types, const std::string& name) const {
    for (const DType type : {DType::Int8, DType::Int16}) {
      if (size_of(type) >= size_of(options_.activations)) {
        set_type(types, name, type);
        INLAY_TRY_ASSIGN(const double error, error_with(types));
        if (error <= options_.error_budget) {
          return type;
        }
      }
    }
    return DType::Float32;
  }

  Status measure_layers(const Types& types, QuantizedModel& result) const {
    const IntegerPlan plan(graph_, statistics_, options_, types);
    Graph exact = graph_;
    std::vector<ValueId> outputs;
    for (std::size_t index = 0; index < types.size(); ++index) {
      const Node& node = graph_.nodes[index];
      const ValueId id = node.outputs[0];
      // A layer that only moves its input has that input's error.
      if (integer_role(graph_, node) != IntegerRole::Keeps && statistics_[id].has_range()) {
        const DType type = plan.role(index) != IntegerRole::None ? plan.storage(id).type : DType::Float32;
        result.layers.push_back({node.name, node.op.traits().name, type});
        outputs.push_back(id);
        exact.outputs.push_back({.value = id});
      }
    }
    INLAY_TRY_ASSIGN(Graph quantized, build(types, outputs));
    INLAY_TRY_ASSIGN(const std::vector<double> errors,
                     output_errors(runner_, std::move(exact), std::move(quantized), "measuring", SIZE_MAX));
    result.error = worst(std::span(errors).first(graph_.outputs.size()));
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      result.layers[i].error = errors[graph_.outputs.size() + i];
    }
    return {};
  }

  Graph graph_;
  const QuantizeOptions& options_;
  SampleRunner runner_;
  Statistics statistics_;
};

}  // namespace inlay::detail
