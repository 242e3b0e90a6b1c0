// CpuRef's layers that only move elements. Each says which element of the input an element of the output is.
#pragma once

#include "inlay/backends/reference/elements.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/expand.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/transpose.hpp"

namespace inlay {
namespace detail::reference {

/// y[at] = x[source(at)]
template <class L, class Mapping>
void move_elements(const Call<L>& c, Mapping source) {
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    c.y.copy(i, c.input(0), Dims(source(c.y.coordinates(i))));
  }
}

inline void transpose(const Call<Transpose>& c) {
  const Dims undo = inverse_permutation(*resolve_order(c.layer.order, c.shape(0).rank()));
  move_elements(c, [&](const Dims& at) { return permute(at, undo); });
}

inline void slice(const Call<Slice>& c) {
  const SliceBox box = *c.read(slice_box);
  move_elements(c, [&](Dims at) {
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      at[axis] = box.starts[axis] + at[axis] * box.steps[axis];
    }
    return at;
  });
}

inline void expand(const Call<Expand>& c) {
  move_elements(c, [](const Dims& at) { return at; });
}

inline void tile(const Call<Tile>& c) {
  move_elements(c, [&](Dims at) {
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      at[axis] %= c.shape(0)[axis];
    }
    return at;
  });
}

inline void depth_to_space(const Call<DepthToSpace>& c) {
  const std::int64_t block = c.layer.block;
  move_elements(c, [&](const Dims& at) {
    const std::int64_t within = at[1] % block * block + at[2] % block;
    const std::int64_t channel =
        c.layer.channels_outer ? at[3] * block * block + within : within * c.y.info.shape[3] + at[3];
    return Dims{at[0], at[1] / block, at[2] / block, channel};
  });
}

inline void space_to_depth(const Call<SpaceToDepth>& c) {
  const std::int64_t block = c.layer.block;
  const std::int64_t channels = c.shape(0)[3];
  move_elements(c, [&](const Dims& at) {
    const std::int64_t within = at[3] / channels;
    return Dims{at[0], at[1] * block + within / block, at[2] * block + within % block, at[3] % channels};
  });
}

/// Which of `count` cells a cell repeats, counted from the first of them.
inline std::int64_t repeated_cell(PadMode mode, std::int64_t cell, std::int64_t count) {
  const auto wrapped = [cell](std::int64_t period) { return (cell % period + period) % period; };
  switch (mode) {
    case PadMode::Wrap: return wrapped(count);
    case PadMode::Symmetric: return std::min(wrapped(2 * count), 2 * count - 1 - wrapped(2 * count));
    case PadMode::Reflect: return count == 1 ? 0 : count - 1 - std::abs(wrapped(2 * count - 2) - (count - 1));
    default: return std::clamp<std::int64_t>(cell, 0, count - 1);
  }
}

inline void pad(const Call<Pad>& c) {
  const Border border = *c.read(pad_border);
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    Dims at = c.y.coordinates(i);
    bool inside = true;
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      const std::int64_t cropped = std::max<std::int64_t>(-border.begin[axis], 0);
      const std::int64_t kept = c.shape(0)[axis] - cropped + std::min<std::int64_t>(border.end[axis], 0);
      const std::int64_t cell = at[axis] - std::max<std::int64_t>(border.begin[axis], 0);
      inside = inside && cell >= 0 && cell < kept;
      at[axis] = cropped + (c.layer.mode == PadMode::Constant ? cell : repeated_cell(c.layer.mode, cell, kept));
    }
    if (inside || c.layer.mode != PadMode::Constant) {
      c.y.copy(i, c.input(0), at);
    } else if (c.input(2)) {
      c.y.copy(i, c.input(2), std::size_t{0});
    } else {
      c.y.set(i, 0.0);
    }
  }
}

/// Reads index i of a gather, which counts from the end if it is negative.
inline Fault read_index(const Source& indices, std::size_t i, std::int64_t extent, std::int64_t& coordinate) {
  const auto index = indices.get<std::int64_t>(i);
  if (index >= extent || index < (indices.info.type == DType::UInt64 ? 0 : -extent)) {
    return {"index {} is out of range for an axis of {} elements", index, extent};
  }
  coordinate = index < 0 ? index + extent : index;
  return {};
}

/// y[batch..., outer..., index..., inner...] = x[batch..., outer..., indices[batch..., index...], inner...]
inline Fault gather(const Call<Gather>& c) {
  const std::size_t axis = wrap_axis(c.layer.axis, c.shape(0).rank());
  const auto batch_axes = static_cast<std::size_t>(c.layer.batch_dims);
  const std::size_t first_inner = axis + c.shape(1).rank() - batch_axes;
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    const Dims at = c.y.coordinates(i);
    Dims in_indices;
    in_indices.append(at, 0, batch_axes);
    in_indices.append(at, axis, first_inner);
    Dims in_x;
    in_x.append(at, 0, axis);
    in_x.push_back(0);
    in_x.append(at, first_inner);
    if (const Fault fault = read_index(c.input(1), index_of(in_indices, c.shape(1)), c.shape(0)[axis], in_x[axis])) {
      return fault;
    }
    c.y.copy(i, c.input(0), in_x);
  }
  return {};
}

inline Fault gather_elements(const Call<GatherElements>& c) {
  const std::size_t axis = wrap_axis(c.layer.axis, c.shape(0).rank());
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    Dims at = c.y.coordinates(i);
    if (const Fault fault = read_index(c.input(1), i, c.shape(0)[axis], at[axis])) {
      return fault;
    }
    c.y.copy(i, c.input(0), at);
  }
  return {};
}

/// y[batch..., tuple..., inner...] = x[batch..., indices[batch..., tuple..., :], inner...]
inline Fault gather_nd(const Call<GatherNd>& c) {
  const std::size_t first_inner = c.shape(1).rank() - 1;
  const std::size_t length = c.shape(1).count(first_inner);
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    const Dims at = c.y.coordinates(i);
    const std::size_t tuple = i / c.y.info.shape.count(first_inner);
    Dims in_x;
    in_x.append(at, 0, static_cast<std::size_t>(c.layer.batch_dims));
    for (std::size_t entry = 0; entry < length; ++entry) {
      const std::int64_t extent = c.shape(0)[in_x.size()];
      in_x.push_back(0);
      if (const Fault fault = read_index(c.input(1), tuple * length + entry, extent, in_x.back())) {
        return fault;
      }
    }
    in_x.append(at, first_inner);
    c.y.copy(i, c.input(0), in_x);
  }
  return {};
}

/// Concat and Split. The table holds each part's extent along the axis.
template <class L>
struct Parts {
  static constexpr bool joins = std::same_as<L, Concat>;

  struct Params {
    TensorInfo whole;
    std::size_t axis;
    std::size_t count;
  };

  static Status configure(const L& layer, Setup& setup, Params& p) {
    const TensorInfo& whole = joins ? setup.output() : setup.input(0);
    p = {whole, wrap_axis(layer.axis, whole.shape.rank()), joins ? setup.input_count() : setup.output_count()};
    INLAY_TRY_ASSIGN(std::int64_t* extents, setup.allocate_table<std::int64_t>(p.count));
    for (std::size_t i = 0; i < p.count; ++i) {
      extents[i] = (joins ? setup.shape(i) : setup.output(i).shape)[p.axis];
    }
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    std::int64_t start = 0;
    for (std::size_t which = 0; which < p.count; start += io.table<std::int64_t>()[which++]) {
      TensorInfo part = p.whole;
      part.shape[p.axis] = io.table<std::int64_t>()[which];
      for (std::size_t i = 0, count = part.count(); i < count; ++i) {
        Dims at = coordinates_of(i, part.shape);
        at[p.axis] += start;
        if constexpr (joins) {
          Sink{p.whole, io.output()}.copy(index_of(at, p.whole.shape), {part, io.input(which)}, i);
        } else {
          Sink{part, io.output(which)}.copy(i, {p.whole, io.input(0)}, at);
        }
      }
    }
  }
};

}  // namespace detail::reference

template <>
struct Kernel<Transpose, CpuRef> : detail::reference::Definition<Transpose, detail::reference::transpose> {};

template <>
struct Kernel<Slice, CpuRef> : detail::reference::Definition<Slice, detail::reference::slice> {};

template <>
struct Kernel<Expand, CpuRef> : detail::reference::Definition<Expand, detail::reference::expand> {};

template <>
struct Kernel<Tile, CpuRef> : detail::reference::Definition<Tile, detail::reference::tile> {};

template <>
struct Kernel<DepthToSpace, CpuRef> : detail::reference::Definition<DepthToSpace, detail::reference::depth_to_space> {};

template <>
struct Kernel<SpaceToDepth, CpuRef> : detail::reference::Definition<SpaceToDepth, detail::reference::space_to_depth> {};

template <>
struct Kernel<Pad, CpuRef> : detail::reference::Definition<Pad, detail::reference::pad> {};

template <>
struct Kernel<Gather, CpuRef> : detail::reference::Definition<Gather, detail::reference::gather> {};

template <>
struct Kernel<GatherElements, CpuRef>
    : detail::reference::Definition<GatherElements, detail::reference::gather_elements> {};

template <>
struct Kernel<GatherNd, CpuRef> : detail::reference::Definition<GatherNd, detail::reference::gather_nd> {};

template <>
struct Kernel<Concat, CpuRef> : detail::reference::Parts<Concat> {};

template <>
struct Kernel<Split, CpuRef> : detail::reference::Parts<Split> {};

}  // namespace inlay
