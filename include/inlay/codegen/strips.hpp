// Depth-first strips: a run of sliding-window layers is computed a few rows at a time, so that the tensors between
// them never exist whole. Channels-last rows are contiguous, so a strip is the same layer on a part of its input.
#pragma once

#include <optional>

#include "inlay/codegen/static_plan.hpp"
#include "inlay/layers/unary.hpp"
#include "inlay/passes/rows.hpp"
#include "inlay/plan/macs.hpp"

namespace inlay::detail {

/// A node from one image to another, each of whose rows depends on a few rows of its input.
struct RowMap {
  WindowAxis height;
  WindowAxis width;
  std::size_t input_row_bytes;
  std::size_t output_row_bytes;
  /// Roughly the multiply-adds of one output row.
  std::uint64_t row_cost;

  [[gnu::cold]] static std::optional<RowMap> of(const Graph& graph, const Node& node) {
    Op op = node.op;
    const Window* window = window_of(op);
    const auto fixed = [&](ValueId id) { return id == no_value || graph.values[id].constant; };
    if ((window == nullptr && !op.is<Unary>() && !op.is<Lookup>()) || fixed(node.inputs[0]) ||
        !std::all_of(node.inputs.begin() + 1, node.inputs.end(), fixed) ||
        (op.is<Conv>() && node.input(3) != no_value)) {
      return {};
    }
    const TensorInfo& x = graph.values[node.inputs[0]].info;
    const TensorInfo& y = graph.values[node.outputs[0]].info;
    if (x.shape.rank() != 4 || x.shape[0] != 1 || x.count() == 0 || y.count() == 0) {
      return {};
    }
    const Pool* pool = pool_of(op);
    if (pool != nullptr && pool->overhang != Overhang::Drop && window->padding != Padding::Explicit) {
      return {};
    }
    const Shape weights = pool != nullptr     ? Shape{1, pool->kernel[0], pool->kernel[1], 1}
                          : window != nullptr ? graph.values[node.inputs[1]].info.shape
                                              : Shape{1, 1, 1, 1};
    const auto axis = [&](std::size_t i) {
      return slide_window(window != nullptr ? *window : Window{}, i, x.shape[i + 1], weights[i + 1]);
    };
    const std::int64_t macs =
        count_macs(node, [&](std::size_t i) { return graph.values[node.inputs[i]].info.shape; }, y.shape);
    const std::int64_t row_cost = macs != 0 ? macs / y.shape[1] : extent_product(y.shape.product(2), weights.product());
    return RowMap{axis(0), axis(1), x.bytes() / x.shape.count(1, 2), y.bytes() / y.shape.count(1, 2),
                  static_cast<std::uint64_t>(row_cost)};
  }
};

/// Nodes [first, last], each of which is the only reader of the one before, in `count` strips.
class Strips {
 public:
  /// Those that most lower the step which needs the most memory, if any do.
  [[gnu::cold]] static std::optional<Strips> choose(const StaticGraph& source, const StaticPlan& plan) {
    constexpr std::size_t longest = 8;
    const std::size_t nodes = source.graph.nodes.size();
    std::size_t peak = 0;
    for (std::size_t index = 1; index < nodes; ++index) {
      peak = plan.live_bytes(index) > plan.live_bytes(peak) ? index : peak;
    }
    std::optional<Strips> best;
    std::uint64_t least = nodes != 0 ? plan.live_bytes(peak) : 0;
    for (const std::int64_t count : {2, 3, 4, 6, 8, 12, 16}) {
      for (std::size_t first = peak - std::min(peak, longest - 1); first <= peak; ++first) {
        Strips strips(first, count);
        while (strips.maps_.size() < longest && strips.extend(source)) {
          if (strips.maps_.size() > 1 && strips.last() >= peak) {
            if (const auto bytes = strips.estimate(source.graph, plan); bytes && worth_it(*bytes, least)) {
              least = *bytes;
              best = strips;
            }
          }
        }
      }
    }
    return best;
  }

  /// Strips cost code and time, so they must save a sixteenth.
  static constexpr bool worth_it(std::uint64_t bytes, std::uint64_t before) { return bytes < before - before / 16; }

  [[gnu::cold]] void apply(StaticGraph& target) const {
    Graph& graph = target.graph;
    const auto add_rows = [&](ValueId whole, const Rows& rows, bool shares_memory) {
      TensorInfo info = graph.values[whole].info;
      const std::size_t row_bytes = info.bytes() / info.shape.count(1, 2);
      info.shape[1] = rows.last - rows.first;
      const ValueId id = add_value(graph, info);
      graph.values[id].name = graph.values[whole].name;
      if (shares_memory) {
        target.parts[id] = {whole, static_cast<std::size_t>(rows.first) * row_bytes};
      }
      return id;
    };
    std::vector<Node> nodes;
    for (std::int64_t strip = 0; strip < count_; ++strip) {
      const std::vector<Rows> rows = rows_of(graph, strip);
      ValueId value = add_rows(graph.nodes[first_].inputs[0], rows[0], true);
      for (std::size_t i = 0; i < maps_.size(); ++i) {
        Node& node = nodes.emplace_back(graph.nodes[first_ + i]);
        if (Window* window = window_of(node.op)) {
          const RowMap& map = maps_[i];
          const Rows reach = rows[i + 1].reach(map.height);
          window->padding = Padding::Explicit;
          window->pads_begin = {rows[i].first - reach.first, map.width.pad_begin};
          window->pads_end = {std::min(reach.last - rows[i].last, map.height.pad_end), map.width.pad_end};
        }
        node.inputs[0] = value;
        node.outputs[0] = value = add_rows(node.outputs[0], rows[i + 1], i + 1 == maps_.size());
      }
    }
    const auto start = graph.nodes.begin() + static_cast<std::ptrdiff_t>(first_);
    graph.nodes.insert(graph.nodes.erase(start, start + std::ssize(maps_)), nodes.begin(), nodes.end());
  }

 private:
  Strips(std::size_t first, std::int64_t count) : first_(first), count_(count) {}

  [[nodiscard]] std::size_t last() const { return first_ + maps_.size() - 1; }

  static std::ptrdiff_t readers(const StaticGraph& source, ValueId id) {
    const Graph& graph = source.graph;
    auto count =
        std::count_if(graph.outputs.begin(), graph.outputs.end(), [&](auto& port) { return port.value == id; }) +
        std::count_if(graph.states.begin(), graph.states.end(), [&](auto& state) { return state.next == id; });
    for (const Node& node : graph.nodes) {
      count += std::count(node.inputs.begin(), node.inputs.end(), id);
    }
    for (const auto& [part, place] : source.parts) {
      count += part == id || place.whole == id ? 1 : 0;
    }
    return count;
  }

  bool extend(const StaticGraph& source) {
    const std::vector<Node>& nodes = source.graph.nodes;
    const std::size_t next = first_ + maps_.size();
    const auto map = next < nodes.size() ? RowMap::of(source.graph, nodes[next]) : std::nullopt;
    if (!map || (next != first_ && (nodes[next].inputs[0] != nodes[next - 1].outputs[0] ||
                                    readers(source, nodes[next].inputs[0]) != 1))) {
      return false;
    }
    maps_.push_back(*map);
    return true;
  }

  [[nodiscard]] std::int64_t output_height(const Graph& graph, std::size_t index) const {
    return graph.values[graph.nodes[index].outputs[0]].info.shape[1];
  }

  /// Entry i is the rows of node i's input, and the last entry those of the output.
  [[nodiscard]] std::vector<Rows> rows_of(const Graph& graph, std::int64_t strip) const {
    const std::int64_t height = output_height(graph, last());
    std::vector<Rows> rows(maps_.size() + 1, {strip * height / count_, (strip + 1) * height / count_});
    for (std::size_t i = maps_.size(); i-- > 0;) {
      const Rows reach = rows[i + 1].reach(maps_[i].height);
      rows[i] = {std::max<std::int64_t>(reach.first, 0), std::min(reach.last, maps_[i].height.input)};
    }
    return rows;
  }

  /// The memory that the strips would need. Nothing if one is empty, or if the rows that neighbours both compute add
  /// over an eighth to the work.
  [[nodiscard]] std::optional<std::uint64_t> estimate(const Graph& graph, const StaticPlan& plan) const {
    std::uint64_t largest = 0;
    std::uint64_t cost = 0;
    for (std::int64_t strip = 0; strip < count_; ++strip) {
      const std::vector<Rows> rows = rows_of(graph, strip);
      if (std::any_of(rows.begin(), rows.end(), [](const Rows& some) { return some.first >= some.last; })) {
        return {};
      }
      for (std::size_t i = 0; i < maps_.size(); ++i) {
        const KernelNeeds& needs = plan.step(first_ + i).needs;
        const std::uint64_t input = i != 0 ? rows[i].count() * maps_[i].input_row_bytes : 0;
        const std::uint64_t output = i + 1 != maps_.size() ? rows[i + 1].count() * maps_[i].output_row_bytes : 0;
        const bool shares = (needs.in_place & 1U) != 0 || needs.overlap_lead != KernelNeeds{}.overlap_lead;
        largest = std::max(largest, shares ? std::max(input, output) : input + output);
        cost += rows[i + 1].count() * maps_[i].row_cost;
      }
    }
    std::uint64_t plain_cost = 0;
    for (std::size_t i = 0; i < maps_.size(); ++i) {
      plain_cost += static_cast<std::uint64_t>(output_height(graph, first_ + i)) * maps_[i].row_cost;
    }
    if (cost > plain_cost + plain_cost / 8) {
      return {};
    }
    return plan.bytes_across(first_, last()) + largest;
  }

  std::size_t first_;
  std::int64_t count_;
  std::vector<RowMap> maps_;
};

/// One peak of several may have to fall before the arena does, so it goes on past rounds that save nothing.
[[gnu::cold]] inline Result<StaticPlan> plan_with_strips(StaticGraph source, const GenerationTarget& target,
                                                         const NetworkOptions& options, std::size_t rounds) {
  INLAY_TRY_ASSIGN(StaticPlan best, StaticPlan::make(source, target, options));
  std::optional<Strips> strips = Strips::choose(source, best);
  for (; strips && rounds > 0; --rounds) {
    strips->apply(source);
    INLAY_TRY_ASSIGN(StaticPlan plan, StaticPlan::make(source, target, options));
    strips = Strips::choose(source, plan);
    if (Strips::worth_it(plan.arena_bytes(), best.arena_bytes())) {
      best = std::move(plan);
    }
  }
  return best;
}

}  // namespace inlay::detail
