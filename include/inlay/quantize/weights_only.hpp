// Quantizes the weights of dense layers and of embedding tables, which needs no samples.
#pragma once

#include <set>

#include "inlay/layers/block_weights.hpp"
#include "inlay/quantize/float_graph.hpp"
#include "inlay/quantize/options.hpp"
#include "inlay/runtime/optimize.hpp"

namespace inlay::detail {

/// A matrix as signed integers, with a scale for each block of a row.
struct RoundedMatrix {
  Tensor integers;
  Tensor scales;
  /// As LayerError has it.
  double error = 0;

  [[gnu::cold]] static Result<RoundedMatrix> of(const Tensor& stored, std::int64_t block, int bits) {
    INLAY_TRY_ASSIGN(const Tensor matrix, stored.converted(DType::Float32));
    const std::span all(matrix.data<float>(), matrix.size());
    if (!std::all_of(all.begin(), all.end(), [](float weight) { return std::isfinite(weight); })) {
      return malformed("its weights are not all finite");
    }
    const Shape& shape = matrix.shape();
    RoundedMatrix result;
    INLAY_TRY_ASSIGN(result.integers, Tensor::allocate({DType::Int8, shape}));
    INLAY_TRY_ASSIGN(result.scales, Tensor::allocate({DType::Float32, {shape[0], divide_up(shape[1], block)}}));
    const std::size_t depth = shape.count(1);
    float* scale = result.scales.mutable_data<float>();
    double squares = 0;
    for (std::size_t first = 0; first < all.size(); ++scale) {
      const std::span weights = all.subspan(first, std::min(static_cast<std::size_t>(block), depth - first % depth));
      *scale = bits == 4 ? best_nibble_scale(weights) : std::abs(extreme_of(weights)) / 127;
      for (const float weight : weights) {
        result.integers.mutable_data<std::int8_t>()[first++] = static_cast<std::int8_t>(steps(weight, *scale, bits));
        squares += double{weight} * weight;
      }
      result.error += squared_error(weights, *scale, bits);
    }
    result.error = squares > 0 ? std::sqrt(result.error / squares) : 0;
    return result;
  }

 private:
  static float extreme_of(std::span<const float> weights) {
    return *std::max_element(weights.begin(), weights.end(),
                             [](float a, float b) { return std::abs(a) < std::abs(b); });
  }

  static float steps(float weight, float scale, int bits) {
    const auto half_range = static_cast<float>(1 << (bits - 1));
    return scale == 0 ? 0 : std::clamp(std::nearbyint(weight / scale), -half_range, half_range - 1);
  }

  static double squared_error(std::span<const float> weights, float scale, int bits) {
    double sum = 0;
    for (const float weight : weights) {
      const double error = double{steps(weight, scale, bits)} * scale - weight;
      sum += error * error;
    }
    return sum;
  }

  /// Nibbles reach -8 but only 7, so the scale's sign puts the extreme on the longer side. Each scale that is tried
  /// fits 16 bits, and is then saved in that size.
  static float best_nibble_scale(std::span<const float> weights) {
    const float extreme = extreme_of(weights);
    std::pair best(std::numeric_limits<double>::infinity(), 0.0F);
    for (const float reach : {7.0F, 7.5F, 8.0F, 8.5F}) {
      const auto scale = static_cast<float>(BFloat16(-extreme / reach));
      best = std::min(best, std::pair(squared_error(weights, scale, 4), scale));
    }
    return best.second;
  }
};

class WeightQuantizer {
 public:
  [[gnu::cold]] static Result<QuantizedModel> run(Graph source, const KernelSet& kernels,
                                                  const WeightOptions& options) {
    if (options.block < 32 || options.block > 1024 || options.block % 32 != 0) {
      return wrong_argument("a block has {} weights, but must have a multiple of 32, up to 1024", options.block);
    }
    NetworkOptions network = options.network;
    network.optimize = true;
    INLAY_TRY_ASSIGN(Graph graph, optimize(std::move(source), kernels, network));
    WeightQuantizer quantizer(options);
    QuantizedModel& result = quantizer.result_;
    result.float_weight_bytes = constant_bytes_of(graph);
    INLAY_TRY(quantizer.rewrite(graph));
    if (!quantizer.unseen_names_.empty()) {
      return wrong_argument("the model has no layer named '{}' (optimising merges some into others)",
                            *quantizer.unseen_names_.begin());
    }
    if (result.layers.empty()) {
      return unsupported("the model has no float dense layer or embedding of {} weights or more",
                         QuantizedRows::least_elements);
    }
    network.outputs.clear();
    INLAY_TRY_ASSIGN(result.graph, optimize(std::move(graph), kernels, network));
    result.weight_bytes = constant_bytes_of(result.graph);
    return std::move(result);
  }

 private:
  explicit WeightQuantizer(const WeightOptions& options)
      : options_(options), unseen_names_(options.float_layers.begin(), options.float_layers.end()) {}

  /// Notes the names that it meets.
  bool stays_float(const Graph& graph, const Node& node) {
    bool stays = false;
    for (const std::string& name : options_.float_layers) {
      if (has_name(graph, node, name)) {
        unseen_names_.erase(name);
        stays = true;
      }
    }
    return stays;
  }

  static bool is_large_matrix(const Tensor& weights) {
    return weights && is_float(weights.type()) && size_of(weights.type()) <= sizeof(float) &&
           weights.shape().rank() == 2 && weights.size() >= QuantizedRows::least_elements;
  }

  static bool is_embedding(const Graph& graph, const Node& node) {
    const auto* lookup = node.op.get_if<Gather>();
    return lookup != nullptr && is_large_matrix(graph.values[node.inputs[0]].constant) &&
           wrap_axis(lookup->axis, 2) == 0 && lookup->batch_dims == 0;
  }

  [[gnu::cold]] Status rewrite(Graph& graph) {
    for (Node& node : std::exchange(graph.nodes, {})) {
      for (Graph& subgraph : node.subgraphs) {
        INLAY_TRY(rewrite(subgraph));
      }
      const bool stays = stays_float(graph, node);
      const bool is_dense =
          node.op.is<Dense>() && has_weights(graph, node) && is_large_matrix(graph.values[node.inputs[1]].constant);
      if (stays || (!is_dense && !is_embedding(graph, node))) {
        graph.nodes.push_back(std::move(node));
      } else if (const Status status = is_dense ? add_dense(graph, node) : add_embedding(graph, node); !status) {
        return located(describe(graph, node), status.error());
      }
    }
    return {};
  }

  Result<RoundedMatrix> round(const Node& node, const Tensor& weights, std::int64_t block, int bits) {
    INLAY_TRY_ASSIGN(RoundedMatrix rounded, RoundedMatrix::of(weights, block, bits));
    result_.layers.push_back({node.name, node.op.traits().name, DType::Int8, rounded.error});
    result_.error = std::max(result_.error, rounded.error);
    return rounded;
  }

  Status add_dense(Graph& graph, const Node& node) {
    const Tensor weights = graph.values[node.inputs[1]].constant;
    const std::int64_t depth = weights.shape()[1];
    const bool in_blocks = options_.mode == WeightMode::Int4;
    INLAY_TRY_ASSIGN(RoundedMatrix rounded,
                     round(node, weights, in_blocks ? options_.block : depth, in_blocks ? 4 : 8));
    if (in_blocks) {
      INLAY_TRY_ASSIGN(rounded.integers, pack_blocks(rounded.integers, options_.block, 4, 8));
    } else {
      INLAY_TRY_ASSIGN(rounded.scales, Tensor::copy({DType::Float32, {weights.shape()[0]}}, rounded.scales.bytes()));
    }
    // Neither layer takes a residual, and the activation comes after that.
    const ValueId residual = node.input(3);
    const Unary activation = node.op.get_if<Dense>()->activation;
    const Unary own = residual == no_value ? activation : Unary{};
    const ValueId product = residual == no_value ? node.outputs[0] : add_value(graph);
    const std::vector<ValueId> inputs{node.inputs[0], add_constant(graph, rounded.integers),
                                      add_constant(graph, rounded.scales), no_value, node.input(2)};
    const Op layer = in_blocks ? Op(BlockDense{depth, 4, true, own}) : Op(DynamicDense{true, own});
    INLAY_TRY(append(graph, {node.name, layer, inputs, {product}, {}}));
    return residual == no_value
               ? Status()
               : append(graph, {node.name, Binary{BinaryOp::Add, activation}, {product, residual}, node.outputs, {}});
  }

  /// A table keeps 8 bits in either mode: a row's error is not averaged out, as it is in a sum.
  Status add_embedding(Graph& graph, const Node& node) {
    const Tensor table = graph.values[node.inputs[0]].constant;
    const std::int64_t width = table.shape()[1];
    INLAY_TRY_ASSIGN(const RoundedMatrix rounded, round(node, table, width, 8));
    std::vector<ValueId> rows;
    for (const Tensor& part : {rounded.integers, rounded.scales}) {
      rows.push_back(add_value(graph));
      INLAY_TRY(append(graph, {node.name, node.op, {add_constant(graph, part), node.inputs[1]}, {rows.back()}, {}}));
    }
    const ValueId real = add_value(graph);
    INLAY_TRY(append(graph, {node.name, Dequantize{-1, width}, rows, {real}, {}}));
    return append(graph, {node.name, Cast{.to = table.type(), .may_stay_wide = true}, {real}, node.outputs, {}});
  }

  static Status append(Graph& graph, Node node) {
    INLAY_TRY(infer_node(graph, node));
    graph.nodes.push_back(std::move(node));
    return {};
  }

  const WeightOptions& options_;
  std::set<std::string> unseen_names_;
  QuantizedModel result_{.graph = {}};
};

}  // namespace inlay::detail
