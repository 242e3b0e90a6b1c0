// Which nodes of a graph some outputs need, and an order in which they can run.
#pragma once

#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "inlay/formats/onnx/tensors.hpp"

namespace inlay::detail::onnx {

using Nodes = google::protobuf::RepeatedPtrField<proto::NodeProto>;
using Names = std::vector<std::string_view>;

/// Nodes need no name, but their outputs have one.
inline const std::string& label_of(const proto::NodeProto& node) {
  return node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name();
}

inline Names output_names(const proto::GraphProto& graph) {
  Names names;
  for (const auto& output : graph.output()) {
    names.emplace_back(output.name());
  }
  return names;
}

/// What a node's subgraphs read from outside, each name once. The parser bounds the depth of this recursion.
[[gnu::cold]] inline Names captured_names(const proto::NodeProto& node) {
  Names captured;
  std::unordered_set<std::string_view> seen;
  for (const auto& attribute : node.attribute()) {
    if (!attribute.has_g()) {
      continue;
    }
    const proto::GraphProto& graph = attribute.g();
    std::unordered_set<std::string_view> own{""};
    Names read = output_names(graph);
    for (const auto& input : graph.input()) {
      own.insert(input.name());
    }
    for (const auto& tensor : graph.initializer()) {
      own.insert(tensor.name());
    }
    for (const auto& tensor : graph.sparse_initializer()) {
      own.insert(tensor.values().name());
    }
    for (const proto::NodeProto& inner : graph.node()) {
      own.insert(inner.output().begin(), inner.output().end());
      const Names nested = captured_names(inner);
      read.insert(read.end(), inner.input().begin(), inner.input().end());
      read.insert(read.end(), nested.begin(), nested.end());
    }
    for (const std::string_view name : read) {
      if (!own.contains(name) && seen.insert(name).second) {
        captured.push_back(name);
      }
    }
  }
  return captured;
}

class Scheduler {
 public:
  /// The file's order is kept wherever it is valid. Names that no node produces are the caller's to check.
  [[gnu::cold]] static Result<std::vector<const proto::NodeProto*>> order(const Nodes& nodes, const Names& outputs) {
    Scheduler scheduler(nodes);
    INLAY_TRY(scheduler.index_producers());
    scheduler.mark_needed(outputs);
    for (Entry& entry : scheduler.entries_) {
      INLAY_TRY(scheduler.place(entry));
    }
    return std::move(scheduler.order_);
  }

 private:
  enum class Mark : std::uint8_t { Unneeded, Needed, Open, Placed };

  struct Entry {
    const proto::NodeProto* node = nullptr;
    Mark mark = Mark::Unneeded;
    /// Those that are not placed yet.
    std::vector<Entry*> sources{};
  };

  explicit Scheduler(const Nodes& nodes) {
    for (const proto::NodeProto& node : nodes) {
      entries_.push_back({&node});
    }
  }

  Status index_producers() {
    for (Entry& entry : entries_) {
      for (const std::string& name : entry.node->output()) {
        if (!name.empty() && !producers_.emplace(name, &entry).second) {
          return malformed("tensor '{}' is defined twice", name);
        }
      }
    }
    return {};
  }

  [[nodiscard]] std::vector<Entry*> producers_of(const Names& names) const {
    std::vector<Entry*> found;
    for (const std::string_view name : names) {
      if (const auto producer = producers_.find(name); producer != producers_.end()) {
        found.push_back(producer->second);
      }
    }
    return found;
  }

  void mark_needed(const Names& outputs) {
    std::vector<Entry*> pending = producers_of(outputs);
    while (!pending.empty()) {
      Entry& entry = *pending.back();
      pending.pop_back();
      if (std::exchange(entry.mark, Mark::Needed) == Mark::Unneeded) {
        Names read = captured_names(*entry.node);
        read.insert(read.end(), entry.node->input().begin(), entry.node->input().end());
        entry.sources = producers_of(read);
        pending.insert(pending.end(), entry.sources.begin(), entry.sources.end());
      }
    }
  }

  Status place(Entry& root) {
    std::vector<Entry*> path(root.mark == Mark::Needed ? 1 : 0, &root);
    while (!path.empty()) {
      Entry& entry = *path.back();
      entry.mark = Mark::Open;
      if (entry.sources.empty()) {
        entry.mark = Mark::Placed;
        order_.push_back(entry.node);
        path.pop_back();
        continue;
      }
      Entry* source = entry.sources.back();
      entry.sources.pop_back();
      if (source->mark == Mark::Open) {
        return malformed("the graph has a cycle through the nodes '{}' and '{}'", label_of(*source->node),
                         label_of(*entry.node));
      }
      if (source->mark == Mark::Needed) {
        path.push_back(source);
      }
    }
    return {};
  }

  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, Entry*> producers_;
  std::vector<const proto::NodeProto*> order_;
};

}  // namespace inlay::detail::onnx
