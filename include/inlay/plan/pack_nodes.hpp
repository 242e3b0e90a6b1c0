// Has each node pack its weights, unless an earlier one has the same bytes.
#pragma once

#include <map>

#include "inlay/plan/program.hpp"

namespace inlay::detail {

/// Nodes that repeat one layer with the same weights share the packed bytes: those of an unrolled loop, or of both
/// branches of a merged decoder. A constant is known by its address. All exist before the first is freed, so no address
/// comes up twice.
class NodePacker : public PackedStore {
 public:
  explicit NodePacker(Program& whole) : whole_(whole) {}

  Status pack() { return pack(whole_); }

  [[nodiscard, gnu::cold]] const std::byte* find(const PackedLayout& layout) override {
    const Use& earlier = uses_[first_source(layout)];
    const bool same =
        earlier.packed != nullptr && earlier.packed->layout == layout && earlier.sources == sources_of(layout);
    return same ? earlier.packed->data : nullptr;
  }

 protected:
  /// After the node has packed, while it still has its constants.
  virtual Status finish_node() { return {}; }
  /// For each constant that is left after packing.
  virtual Status finish_constant(Tensor& /*constant*/) { return {}; }

  [[nodiscard]] Program& whole() const { return whole_; }
  /// The node that is being packed, and the program or subprogram that it is in.
  [[nodiscard]] const Node& node() const { return program_->graph.nodes[index_]; }
  [[nodiscard]] PackedNode& packed_node() const { return program_->nodes[index_]; }
  [[nodiscard]] const Target& target() const { return program_->target_of(index_); }
  [[nodiscard]] const Value& input(std::size_t i) const { return program_->graph.values[node().inputs[i]]; }

  [[nodiscard]] bool is_source(const PackedLayout& layout, std::size_t i) const {
    return ((layout.sources >> i) & 1U) != 0 && node().input(i) != no_value;
  }

  /// What the packed bytes take from the node, beside its sources. The input's type decides how its zero point enters
  /// the bias.
  [[nodiscard, gnu::cold]] std::string layer_of(const PackedLayout& layout) const {
    return layout.serves_any_layer() ? "" : format("{} {}", layer_text(node().op), input(0).info.type);
  }

 private:
  /// What became of one constant.
  struct Use {
    /// From the last node that packed it as its first source.
    const PackedWeights* packed = nullptr;
    std::string sources;
    bool counted = false;
  };

  [[nodiscard]] const void* first_source(const PackedLayout& layout) const {
    return input(static_cast<std::size_t>(std::countr_zero(layout.sources))).constant.data();
  }

  /// All that the packed bytes depend on, beside the layout.
  [[nodiscard, gnu::cold]] std::string sources_of(const PackedLayout& layout) const {
    std::string text = layer_of(layout);
    for (std::size_t i = 0; i < 32; ++i) {
      if (is_source(layout, i)) {
        text += format(" {} {} {}", i, input(i).info, reinterpret_cast<std::uintptr_t>(input(i).constant.data()));
      }
    }
    return text;
  }

  /// Frees each constant as soon as its last reader has packed it, so that the weights are never held twice.
  [[gnu::cold]] Status pack(Program& program) {
    Graph& graph = program.graph;
    std::vector<std::uint8_t> still_read(graph.values.size());
    for (const State& state : graph.states) {
      still_read[state.initial] = 1;
    }
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      for (Program& subprogram : program.nodes[index].subprograms) {
        INLAY_TRY(pack(subprogram));
      }
      program_ = &program;
      index_ = index;
      INLAY_TRY(pack_node(still_read));
      for (const ValueId id : graph.nodes[index].inputs) {
        if (id != no_value && still_read[id] == 0 && program.schedule.last_use[id] == index) {
          graph.values[id].constant = {};
        }
      }
    }
    for (Value& value : graph.values) {
      if (value.constant) {
        whole_.weight_bytes += std::exchange(uses_[value.constant.data()].counted, true) ? 0 : value.info.bytes();
        INLAY_TRY(finish_constant(value.constant));
      }
    }
    return {};
  }

  /// Marks the inputs that runs will read.
  [[gnu::cold]] Status pack_node(std::vector<std::uint8_t>& still_read) {
    const Environment& environment = whole_.environment;
    PackedNode& packed = packed_node();
    const std::vector<Operand> operands = operands_of(program_->graph, node());
    Packing packing(operands, {packed.packed_memory, environment.allocator, environment.limits.weight_bytes}, target(),
                    environment.winograd, this);
    const auto pack_weights = packed.kernel->pack;
    if (const Status status = pack_weights != nullptr ? pack_weights(node().op.layer(), packing) : Status(); !status) {
      return located(describe(program_->graph, node()), status.error());
    }
    packed.packed = packing.result();
    if (const PackedLayout& layout = packed.packed.layout; layout.sources != 0) {
      Use& use = uses_[first_source(layout)];
      use.packed = &packed.packed;
      use.sources = sources_of(layout);
    }
    for (std::size_t i = 0; i < node().inputs.size(); ++i) {
      if (node().inputs[i] != no_value && (i >= 32 || ((packing.consumed() >> i) & 1U) == 0)) {
        still_read[node().inputs[i]] = 1;
      }
    }
    whole_.weight_bytes += packed.packed_memory.size();
    INLAY_TRY(finish_node());
    return GraphSize{0, whole_.weight_bytes}.check(environment.limits);
  }

  Program& whole_;
  Program* program_ = nullptr;
  std::size_t index_ = 0;
  std::map<const void*, Use> uses_;
};

}  // namespace inlay::detail
