// Plans a run's tensors into a few buffers that they take turns to use.
//
// Whole buffers, unlike offsets into one, meet every device's alignment, keep each allocation as small as one tensor,
// and let kernels declare that their arguments do not overlap.
#pragma once

#include <map>
#include <numeric>
#include <vector>

#include "inlay/graph/graph.hpp"

namespace inlay::detail::opencl {

struct ArenaPlan {
  static constexpr std::size_t no_buffer = ~std::size_t{0};

  /// By value. A constant has no buffer here.
  std::vector<std::size_t> buffer_of;
  std::vector<DType> stored_as;
  std::vector<std::size_t> buffer_bytes;

  /// `graph` has static shapes. Its inputs and outputs keep their types under `half_storage`.
  ArenaPlan(const Graph& graph, bool half_storage) : buffer_of(graph.values.size(), no_buffer) {
    std::vector<ValueId> root(graph.values.size());
    std::iota(root.begin(), root.end(), ValueId{0});
    std::vector<std::size_t> last_use(graph.values.size());
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      const Node& node = graph.nodes[index];
      root[node.outputs[0]] = node.op.traits().view ? root[node.inputs[0]] : node.outputs[0];
      for_each_operand(node, [&](ValueId id) { last_use[root[id]] = index; });
    }
    for (const Port& port : graph.outputs) {
      last_use[root[port.value]] = graph.nodes.size();
    }
    for (const Value& value : graph.values) {
      stored_as.push_back(value.info.type);
    }

    const auto place = [&](ValueId id) {
      buffer_of[id] = take(graph.values[id].info.count() * size_of(stored_as[id]));
    };
    for (const Port& port : graph.inputs) {
      place(port.value);
    }
    std::vector<bool> released(graph.values.size());
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      for (const ValueId id : graph.nodes[index].outputs) {
        if (root[id] != id) {
          stored_as[id] = stored_as[root[id]];
          buffer_of[id] = buffer_of[root[id]];
          continue;
        }
        if (half_storage && stored_as[id] == DType::Float32 && last_use[id] < graph.nodes.size()) {
          stored_as[id] = DType::Float16;
        }
        place(id);
      }
      for_each_operand(graph.nodes[index], [&](ValueId id) {
        if (buffer_of[id] != no_buffer && last_use[root[id]] == index && !released[root[id]]) {
          released[root[id]] = true;
          free_.emplace(buffer_bytes[buffer_of[id]], buffer_of[id]);
        }
      });
    }
  }

  [[nodiscard]] std::uint64_t bytes() const {
    return std::accumulate(buffer_bytes.begin(), buffer_bytes.end(), std::uint64_t{0});
  }

 private:
  template <class Visitor>
  static void for_each_operand(const Node& node, Visitor visit) {
    for (const auto* ids : {&node.inputs, &node.outputs}) {
      for (const ValueId id : *ids) {
        if (id != no_value) {
          visit(id);
        }
      }
    }
  }

  /// The smallest free buffer that is large enough, else the largest one grown, else a new one.
  std::size_t take(std::size_t bytes) {
    if (free_.empty()) {
      buffer_bytes.push_back(bytes);
      return buffer_bytes.size() - 1;
    }
    const auto fitting = free_.lower_bound(bytes);
    const std::size_t buffer = free_.extract(fitting != free_.end() ? fitting : std::prev(fitting)).mapped();
    buffer_bytes[buffer] = std::max(buffer_bytes[buffer], bytes);
    return buffer;
  }

  /// Buffers by size.
  std::multimap<std::size_t, std::size_t> free_;
};

}  // namespace inlay::detail::opencl
