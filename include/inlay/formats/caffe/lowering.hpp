// Lowering: what the rule for one Caffe layer works with.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "inlay/formats/caffe/net.hpp"
#include "inlay/graph/builder.hpp"
#include "inlay/layers/binary.hpp"
#include "inlay/layers/cast.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/reduce.hpp"
#include "inlay/layers/shape_of.hpp"
#include "inlay/layers/slice.hpp"
#include "inlay/layers/transpose.hpp"
#include "inlay/layers/views.hpp"

namespace inlay::detail::caffe {

/// Reads each blob once, however many layers share it.
class BlobCache {
 public:
  explicit BlobCache(const Limits& limits) : limits_(limits) {}

  Result<Tensor> get(const Extent& blob) {
    Tensor& tensor = tensors_[{blob.source, blob.begin}];
    if (!tensor) {
      INLAY_TRY_ASSIGN(tensor, read_blob(blob, limits_));
    }
    return tensor;
  }

 private:
  Limits limits_;
  std::map<std::pair<const ByteSource*, std::uint64_t>, Tensor> tensors_;
};

/// Tensors keep Caffe's layout between rules. Extents may be dynamic; a rule that cannot allow that calls
/// need_static().
struct Lowering {
  GraphBuilder& graph;
  BlobCache& cache;
  const NetLayer& layer;
  /// The layer's own parameters, such as its convolution_param.
  Settings settings;
  std::vector<ValueId> bottoms;
  std::vector<ValueId> tops{};
  std::size_t blobs_taken = 0;

  [[nodiscard]] ValueId x() const { return bottoms[0]; }
  [[nodiscard]] Shape shape(std::size_t bottom = 0) const { return graph.shape(bottoms[bottom]); }
  [[nodiscard]] std::size_t rank() const { return shape().rank(); }

  Status yield(ValueId top) {
    tops.push_back(top);
    return {};
  }

  Result<std::size_t> axis(const char* name, std::int64_t fallback) const {
    return resolve_axis(settings.integer(name, fallback), rank());
  }

  Result<std::int64_t> positive(const char* name, std::int64_t fallback = 0) const {
    const std::int64_t number = settings.integer(name, fallback);
    if (number < 1) {
      return malformed("{} is {}, expected at least 1", name, settings.has(name) ? std::to_string(number) : "missing");
    }
    return number;
  }

  Status need_rank(std::size_t least, std::size_t most = max_rank, std::size_t bottom = 0) const {
    if (const Shape found = shape(bottom); found.rank() < least || found.rank() > most) {
      return malformed("bottom {} has the shape {}, expected {} to {} axes", bottom, found, least, most);
    }
    return {};
  }

  Status need_static(const Shape& extents) const {
    return extents.is_static() ? Status() : unsupported("it needs fixed extents, but its bottom is {}", shape());
  }

  /// For a constant that a rule makes up.
  Status need_room(const Shape& shape) const {
    INLAY_TRY(check_shape(shape));
    return check_bytes({DType::Float32, shape}, graph.limits().tensor_bytes);
  }

  /// The layer's next blob. Older files pad shapes to four axes with leading ones.
  Result<Tensor> take_blob(const char* role, const Shape& expected) {
    if (blobs_taken >= layer.weights.size()) {
      return malformed("its {} are missing: {}", role,
                       layer.weights.empty() ? "a prototxt needs the caffemodel that has a layer of this name"
                                             : "the stored layer has too few blobs");
    }
    Result<Tensor> blob = cache.get(layer.weights[blobs_taken++]);
    if (!blob) {
      return located(format("the blob of its {}", role), blob.error());
    }
    const Shape& stored = blob->shape();
    const std::size_t extra = stored.rank() - std::min(stored.rank(), expected.rank());
    Shape shape = Dims::filled(expected.rank() - (stored.rank() - extra), 1);
    shape.append(stored, extra);
    if (stored.rank() <= 1 &&
        (expected.rank() == 1 || (expected.is_static() && expected.product() == stored.product()))) {
      shape = expected.is_static() ? expected : Shape{stored.product()};
    }
    if (!shape.agrees_with(expected) || shape.product() != stored.product()) {
      return malformed("its {} have the shape {}, but its settings and bottom need {}", role, stored, expected);
    }
    return blob->reshaped(shape);
  }

  Result<ValueId> take_weights(const char* role, const Shape& expected) {
    INLAY_TRY_ASSIGN(Tensor blob, take_blob(role, expected));
    return graph.constant(std::move(blob));
  }

  /// no_value if bias_term says that there are none.
  Result<ValueId> take_biases(const Shape& expected, bool by_default = true) {
    return settings.flag("bias_term", by_default) ? take_weights("biases", expected) : no_value;
  }

  ValueId unary(UnaryOp op, ValueId a, float alpha = 0, float beta = 0) {
    return graph.add(Unary{op, alpha, beta}, {a});
  }
  ValueId affine(ValueId a, float scale, float shift) {
    return scale == 1 && shift == 0 ? a : unary(UnaryOp::Affine, a, scale, shift);
  }
  ValueId binary(BinaryOp op, ValueId a, ValueId b) { return graph.add(Binary{.op = op}, {a, b}); }
  ValueId cast(ValueId a, DType to) { return graph.add(Cast{.to = to}, {a}); }
  ValueId transpose(ValueId a, const Dims& order) { return graph.add(Transpose{order}, {a}); }
  ValueId channels_last(ValueId a) { return graph.add(Transpose::to_channels_last(rank()), {a}); }
  ValueId channels_first(ValueId a) { return graph.add(Transpose::to_channels_first(rank()), {a}); }

  /// An extent of 0 is copied, and -1 is inferred.
  ValueId reshape(ValueId a, const Dims& extents) {
    return graph.add(Reshape{.zero_copies = true}, {a, graph.ints(extents)});
  }

  ValueId concat(std::size_t along, const std::vector<ValueId>& parts) {
    return parts.size() == 1 ? parts[0] : graph.add(Concat{static_cast<std::int64_t>(along)}, parts);
  }

  ValueId slice(ValueId a, std::size_t along, std::int64_t start, std::int64_t end, std::int64_t step = 1) {
    return graph.add(Slice{}, {a, graph.ints({start}), graph.ints({end}),
                               graph.ints({static_cast<std::int64_t>(along)}), graph.ints({step})});
  }

  ValueId reduce(ReduceOp op, ValueId a, const Dims& axes, bool keep_dims = true) {
    return graph.add(Reduce{.op = op, .keep_dims = keep_dims, .empty_means_all = false}, {a, graph.ints(axes)});
  }

  /// Extents [first, last) as an int64 list, which is a constant where they are static.
  ValueId extents(ValueId a, std::size_t first, std::size_t last) {
    return graph.add(ShapeOf{static_cast<std::int64_t>(first), static_cast<std::int64_t>(last)}, {a});
  }

  /// Caffe lines an operand up with the bottom from an axis on, where Binary lines it up from the end.
  ValueId aligned(ValueId operand, std::size_t from_axis) {
    const std::size_t own = graph.shape(operand).rank();
    if (own == 0 || from_axis + own >= rank()) {
      return operand;
    }
    return graph.add(Unsqueeze{}, {operand, graph.ints(axis_range(own, rank() - from_axis))});
  }
};

/// How one type of layer is read.
struct Rule {
  const char* type;
  /// The field that holds its settings.
  const char* settings;
  Arity bottoms;
  Status (*lower)(Lowering&);
};

}  // namespace inlay::detail::caffe
