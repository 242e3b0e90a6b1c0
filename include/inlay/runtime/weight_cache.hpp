// WeightCache: a network's weights in mapped files, packed once and shared by processes. It needs POSIX.
#pragma once

#include "inlay/formats/native/reader.hpp"
#include "inlay/plan/pack_nodes.hpp"
#include "inlay/plan/weight_store.hpp"
#include "inlay/runtime/weight_folder.hpp"

namespace inlay {
namespace detail {

/// Smaller blocks are packed sooner than a file is opened.
inline constexpr std::size_t least_cached_bytes = 16 << 10;

class CachingPacker final : public NodePacker {
 public:
  CachingPacker(Program& program, const std::string& folder)
      : NodePacker(program), folder_(std::make_shared<WeightFolder>(folder)) {
    program.mapped_weights = folder_;
  }

  [[nodiscard, gnu::cold]] const std::byte* find(const PackedLayout& layout) override {
    if (layout.bytes < least_cached_bytes) {
      return NodePacker::find(layout);
    }
    recipe_ = recipe_of(layout);
    const bool counted = folder_->has_mapped(recipe_);
    const FileBytes block = folder_->find(recipe_, layout.bytes);
    whole().weight_bytes += counted ? 0 : block.bytes.size();
    return block.bytes.data();
  }

 private:
  [[nodiscard, gnu::cold]] std::string recipe_of(const PackedLayout& layout) const {
    std::string recipe =
        format("{} {} {} {} {} {}", target().name, layer_of(layout), static_cast<int>(layout.format),
               static_cast<int>(layout.version), layout.sources, native::checksum(layout.description, 0));
    for (std::size_t i = 0; i < 32; ++i) {
      if (is_source(layout, i)) {
        recipe += format(" {} {} {}", i, input(i).info, native::checksum(input(i).constant.bytes(), 0));
      }
    }
    return recipe;
  }

  /// Bytes that the node had to pack go to a file, so that the first process shares them too.
  [[gnu::cold]] Status finish_node() override {
    PackedNode& packed = packed_node();
    if (packed.packed.layout.bytes >= least_cached_bytes && packed.packed_memory.size() != 0) {
      INLAY_TRY_ASSIGN(const FileBytes block, folder_->add(recipe_, {packed.packed.data, packed.packed.bytes}));
      packed.packed.data = block.bytes.data();
      packed.packed_memory = {};
    }
    return {};
  }

  /// No constant stays in the model's own file, since copying a new model over that would change it under the network.
  [[gnu::cold]] Status finish_constant(Tensor& constant) override {
    const std::span<const std::byte> bytes = constant.bytes();
    if (bytes.size() < least_cached_bytes) {
      return {};
    }
    const std::string recipe = format("constant {} {}", bytes.size(), native::checksum(bytes, 0));
    FileBytes block = folder_->find(recipe, bytes.size());
    if (block.bytes.empty()) {
      INLAY_TRY_ASSIGN(block, folder_->add(recipe, bytes));
    }
    INLAY_TRY_ASSIGN(constant, Tensor::borrow(constant.info(), block.bytes, block.owner));
    return {};
  }

  std::shared_ptr<WeightFolder> folder_;
  /// Of the node that is being packed.
  std::string recipe_;
};

/// Copies the small constants that lie in the file, and has the large ones keep it mapped.
[[gnu::cold]] inline Status hold_constants(Graph& graph, const FileBytes& file, const Allocator& allocator) {
  for (Value& value : graph.values) {
    const auto* data = value.constant.data<std::byte>();
    if (std::less_equal()(file.bytes.data(), data) && std::less()(data, file.bytes.data() + file.bytes.size())) {
      const TensorInfo info = value.constant.info();
      const std::span bytes(data, info.bytes());
      INLAY_TRY_ASSIGN(value.constant, bytes.size() < least_cached_bytes ? Tensor::copy(info, bytes, allocator)
                                                                         : Tensor::borrow(info, bytes, file.owner));
    }
  }
  for (Node& node : graph.nodes) {
    for (Graph& subgraph : node.subgraphs) {
      INLAY_TRY(hold_constants(subgraph, file, allocator));
    }
  }
  return {};
}

}  // namespace detail

/// Give it to NetworkOptions::weight_cache. Any number of models, threads and processes may use one folder.
class WeightCache final : public WeightStore {
 public:
  /// The folder is made when it is first written to.
  explicit WeightCache(std::string folder) : folder_(std::move(folder)) {}

 private:
  [[gnu::cold]] Result<Graph> read(const std::string& path, std::span<const detail::LayerType* const> layers,
                                   const Allocator& allocator, const Limits& limits) const override {
    INLAY_TRY_ASSIGN(const detail::FileBytes file, detail::map_file(path));
    const detail::native::Source source{.memory = file.bytes, .size = file.bytes.size(), .may_continue = false};
    INLAY_TRY_ASSIGN(Graph graph,
                     detail::in_file(path, detail::native::Reader(source, allocator, limits).read(layers)));
    INLAY_TRY(detail::hold_constants(graph, file, allocator));
    return graph;
  }

  [[gnu::cold]] Status pack(detail::Program& program) const override {
    if (folder_.empty()) {
      return detail::wrong_argument("the weight cache needs the name of a folder");
    }
    return detail::CachingPacker(program, folder_).pack();
  }

  std::string folder_;
};

}  // namespace inlay
