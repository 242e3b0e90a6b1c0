// The tensors that the nodes of one graph or function can name.
#pragma once

#include <string>
#include <unordered_map>

#include "inlay/formats/onnx/call.hpp"

namespace inlay::detail::onnx {

/// Initializers are converted when first read.
class Scope {
 public:
  Scope(GraphBuilder& target, TensorReader& tensors, bool names_values = false)
      : builder(target), tensors_(tensors), names_values_(names_values) {}

  GraphBuilder& builder;

  [[gnu::cold]] Status add_initializers(const proto::GraphProto& graph) {
    for (const auto& tensor : graph.initializer()) {
      INLAY_TRY(
          insert(tensor.name(), {.operand = {{&builder}, find_narrow_type(tensor.data_type())}, .dense = &tensor}));
    }
    for (const auto& tensor : graph.sparse_initializer()) {
      INLAY_TRY(insert(tensor.values().name(), {.operand = {{&builder}}, .sparse = &tensor}));
    }
    return {};
  }

  [[nodiscard]] bool contains(std::string_view name) const { return entries_.contains(name); }

  Status define(std::string_view name, const Operand& operand) {
    label(operand.term.id, name);
    return name.empty() ? Status() : insert(name, {operand});
  }

  /// For what is handed to a subgraph or function. It may be absent.
  void bind(std::string_view name, ValueId id) { entries_[name] = {.operand = {{&builder, id}}}; }

  /// The empty name gives an absent term.
  [[gnu::cold]] Result<Operand> find_operand(std::string_view name) {
    if (name.empty()) {
      return Operand{{&builder}};
    }
    const auto found = entries_.find(name);
    if (found == entries_.end()) {
      return malformed("no node, input or initializer defines the tensor '{}'", name);
    }
    auto& [operand, dense, sparse] = found->second;
    if (!operand.term && (dense != nullptr || sparse != nullptr)) {
      INLAY_TRY_ASSIGN(Tensor data, operand.narrow != nullptr ? tensors_.read_narrow(*dense, *operand.narrow)
                                    : dense != nullptr        ? tensors_.read(*dense)
                                                              : tensors_.read(*sparse));
      operand.term.id = builder.constant(std::move(data));
      label(operand.term.id, name);
    }
    return operand;
  }

  /// An ordinary tensor.
  [[gnu::cold]] Result<Term> find(std::string_view name) {
    INLAY_TRY_ASSIGN(const Operand operand, find_operand(name));
    if (const Status plain = operand.expect_plain(); !plain) {
      return located(format("tensor '{}'", name), plain.error());
    }
    return operand.term;
  }

 private:
  struct Entry {
    Operand operand{};
    const proto::TensorProto* dense = nullptr;
    const proto::SparseTensorProto* sparse = nullptr;
  };

  Status insert(std::string_view name, const Entry& entry) {
    return entries_.emplace(name, entry).second ? Status() : malformed("tensor '{}' is defined twice", name);
  }

  void label(ValueId id, std::string_view name) {
    if (names_values_) {
      builder.name(id, std::string(name));
    }
  }

  TensorReader& tensors_;
  bool names_values_;
  std::unordered_map<std::string_view, Entry> entries_;
};

}  // namespace inlay::detail::onnx
