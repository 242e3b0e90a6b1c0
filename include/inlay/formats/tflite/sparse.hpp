// Expands a sparse constant. It is stored as a tree with one level for each axis and each axis of a block; a level
// lists all of its indices, or, compressed, only some for each parent.
#pragma once

#include <vector>

#include "inlay/core/tensor.hpp"
#include "inlay/formats/common/flat_table.hpp"
#include "inlay/formats/tflite/schema.hpp"

namespace inlay::detail::tflite {

class SparseTensor {
 public:
  [[gnu::cold]] static Result<Tensor> expand(const FlatTable& sparsity, const TensorInfo& info,
                                             std::span<const std::byte> values) {
    INLAY_TRY_ASSIGN(Tensor dense, Tensor::allocate(info));
    std::memset(dense.mutable_data(), 0, info.bytes());
    SparseTensor tree(dense, values);
    if (!tree.read_levels(sparsity) || (info.count() > 0 && !tree.place(0, 0, 0))) {
      return malformed("its sparse indices do not fit {}", info);
    }
    return dense;
  }

 private:
  struct Level {
    std::size_t extent = 0;
    /// In elements of the dense tensor.
    std::size_t step = 0;
    bool compressed = false;
    std::vector<std::size_t> segments{};
    std::vector<std::size_t> indices{};
  };

  SparseTensor(Tensor& dense, std::span<const std::byte> values) : dense_(dense), values_(values) {}

  static std::vector<std::size_t> index_list(const FlatTable& level, int type_id) {
    const FlatTable list = level.table(type_id + 1);
    switch (level.scalar<std::uint8_t>(type_id)) {
      case 1: return list.vector<std::uint32_t>(0).to_vector<std::size_t>();
      case 2: return list.vector<std::uint16_t>(0).to_vector<std::size_t>();
      case 3: return list.vector<std::uint8_t>(0).to_vector<std::size_t>();
      default: return {};
    }
  }

  bool read_levels(const FlatTable& sparsity) {
    const Shape& shape = dense_.shape();
    const auto order = sparsity.vector<std::uint32_t>(SparsityField::TraversalOrder);
    const auto blocked = sparsity.vector<std::uint32_t>(SparsityField::BlockMap);
    const auto tables = sparsity.tables(SparsityField::Levels);
    if (blocked.size() > shape.rank() || order.size() != shape.rank() + blocked.size() ||
        tables.size() != order.size()) {
      return false;
    }
    // The tensor's axes, counted in blocks, and then the axes of a block.
    std::vector<Level> axes(order.size());
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      axes[axis] = {shape.count(axis, axis + 1), shape.count(axis + 1)};
    }
    for (std::size_t i = order.size(); i-- > 0;) {
      if (order[i] >= axes.size() || (order[i] >= shape.rank()) != (i >= shape.rank())) {
        return false;
      }
      if (i >= shape.rank()) {
        const std::size_t axis = blocked[order[i] - shape.rank()];
        const std::size_t size = tables[i].scalar<std::uint32_t>(SparseLevelField::DenseSize);
        if (axis >= shape.rank() || size == 0 || axes[axis].extent % size != 0) {
          return false;
        }
        axes[order[i]] = {size, axes[axis].step};
        axes[axis] = {axes[axis].extent / size, axes[axis].step * size};
      }
    }
    for (std::size_t i = 0; i < order.size(); ++i) {
      // An axis that is listed twice is empty the second time.
      const Level axis = std::exchange(axes[order[i]], {});
      levels_.push_back({axis.extent, axis.step, tables[i].scalar<bool>(SparseLevelField::Compressed),
                         index_list(tables[i], SparseLevelField::SegmentsType),
                         index_list(tables[i], SparseLevelField::IndicesType)});
    }
    return true;
  }

  /// `node` counts the nodes of the level above.
  bool place(std::size_t depth, std::size_t node, std::size_t element) {
    if (depth == levels_.size()) {
      const std::size_t bytes = size_of(dense_.type());
      if (node >= values_.size() / bytes) {
        return false;
      }
      std::memcpy(dense_.mutable_data<std::byte>() + element * bytes, values_.data() + node * bytes, bytes);
      return true;
    }
    const Level& level = levels_[depth];
    if (level.compressed && node + 1 >= level.segments.size()) {
      return false;
    }
    const std::size_t first = level.compressed ? level.segments[node] : node * level.extent;
    const std::size_t last = level.compressed ? level.segments[node + 1] : first + level.extent;
    if (level.extent == 0 || last - first > level.extent || (level.compressed && last > level.indices.size())) {
      return false;
    }
    for (std::size_t child = first; child < last; ++child) {
      const std::size_t index = level.compressed ? level.indices[child] : child - first;
      if (index >= level.extent || !place(depth + 1, child, element + index * level.step)) {
        return false;
      }
    }
    return true;
  }

  Tensor& dense_;
  std::span<const std::byte> values_;
  std::vector<Level> levels_;
};

}  // namespace inlay::detail::tflite
