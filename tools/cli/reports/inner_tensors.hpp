// The tensors inside a model, under the file's own names and in its own layout, for `run --dump` and `compare`.
#pragma once

#include <algorithm>
#include <functional>
#include <map>

#include "inlay/runtime/context.hpp"
#include "inputs/model.hpp"

namespace inlay::cli {

struct InnerTensor {
  std::string name;
  /// The node that computes it, and that node's layer. Both are empty for an input.
  std::string node{};
  std::string layer{};
  /// Those of its stored integers, where they are known.
  Quantization quantization{};
  /// What one step of quantization amounts to in its elements: 1 for stored integers, the scale for floats just before
  /// or after them, and otherwise 0.
  double step = 0;
  /// The place in the model of its node, or of the outermost If or Loop around that.
  std::size_t place = 0;

  [[nodiscard]] bool is_input() const { return layer.empty(); }
};

/// One write of an inner tensor. Only a Loop writes one more than once.
struct Write {
  /// An index into InnerTensors::list().
  std::size_t tensor;
  std::size_t trip;

  friend auto operator<=>(const Write&, const Write&) = default;
};

/// The tensor borrows its data for the length of the call.
using WriteHandler = std::function<void(const Write&, const Tensor&)>;

class InnerTensors {
 public:
  /// Lists the model's inputs and all that depends on them. Gives the graph's values names that are unique.
  explicit InnerTensors(Model& model);

  /// In the model's order.
  [[nodiscard]] const std::vector<InnerTensor>& list() const { return list_; }

  /// The index of the tensor of that name.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;

  /// The indices of the model's own outputs.
  [[nodiscard]] const std::vector<std::size_t>& outputs() const { return outputs_; }
  [[nodiscard]] bool is_output(std::size_t tensor) const { return std::ranges::count(outputs_, tensor) != 0; }

  /// The model with every tensor as an output. So the passes fuse none away and keep each one's layout, and yet the
  /// layers get the kernels of a real run, the integer ones included.
  [[nodiscard]] Model layer_by_layer(Model model) const;

  /// Runs once, and hands over each tensor that the context holds whole. `model_inputs` are handed over first.
  void run(Context& context, const NamedTensors& model_inputs, const WriteHandler& handle) const;

 private:
  void list_graph(Graph& graph, std::optional<std::size_t> enclosing_place, bool names_all);
  std::size_t add(InnerTensor tensor);

  std::vector<InnerTensor> list_;
  std::map<std::string, std::size_t, std::less<>> indices_;
  std::vector<std::size_t> outputs_;
  /// The main graph's tensors that are not outputs of the model.
  std::vector<Port> inner_ports_;
  bool is_quantized_ = false;
  bool has_subgraphs_ = false;
};

}  // namespace inlay::cli
