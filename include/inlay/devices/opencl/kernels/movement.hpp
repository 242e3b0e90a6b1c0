// The layers that move elements. A work-item writes one vector, and finds where its elements come from.
#pragma once

#include "inlay/devices/opencl/kernels/elementwise.hpp"
#include "inlay/kernels/movement/rearrange.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/pad.hpp"

namespace inlay::detail::opencl {

/// Calls `use` with a Setup for the site, so that the CPU kernels' plans serve here too. `table` receives theirs.
template <class User>
auto with_setup(const Site& site, Buffer& table, User use) {
  const std::vector<Operand> operands = operands_of(site.graph, site.node);
  const Allocator allocator;
  const PackedWeights none;
  Setup setup(operands, {&site.output(), 1}, none, {table, allocator}, portable_target);
  return use(setup);
}

inline Status copy_strided(Lowering& at, const Strides& walk, std::int64_t origin, std::size_t output = 0) {
  const std::int64_t width = width_for(walk.count());
  KernelSource kernel = map_kernel(at, "v = read_x(i);", width, output);
  walk.reads(kernel, "x", at.source(0), width, origin);
  return at.launch(std::move(kernel));
}

/// Transpose, Slice, Expand, Tile, DepthToSpace and SpaceToDepth.
template <class L>
Status lower_rearrangement(Lowering& at) {
  Buffer unused;
  const SourceView view = with_setup(at, unused, [&](Setup& setup) { return source_view(at.layer<L>(), setup); });
  return copy_strided(at, {view.extents, view.steps}, view.origin);
}

inline Status lower_split(Lowering& at) {
  const Shape& x = at.shape(0);
  const std::size_t axis = wrap_axis(at.layer<Split>().axis, x.rank());
  std::int64_t origin = 0;
  for (std::size_t i = 0; i < at.node.outputs.size(); ++i) {
    const Shape& part = at.output(i).shape;
    INLAY_TRY(part.product() != 0 ? copy_strided(at, {part, strides_of(x)}, origin, i) : Status());
    origin += part.product(axis);
  }
  return {};
}

/// Each launch joins a few parts, since a kernel's arguments are limited.
inline Status lower_concat(Lowering& at) {
  constexpr std::size_t most_parts = 16;
  const Shape& y = at.output().shape;
  const std::size_t axis = wrap_axis(at.layer<Concat>().axis, y.rank());
  std::vector<std::size_t> parts;
  std::int64_t width = 4;
  for (std::size_t i = 0; i < at.input_count(); ++i) {
    if (const std::int64_t length = at.shape(i).product(axis); length != 0) {
      parts.push_back(i);
      width = std::min(width, width_for(length));
    }
  }
  std::int64_t origin = 0;
  for (std::size_t first = 0; first < parts.size(); first += most_parts) {
    const std::size_t count = std::min(most_parts, parts.size() - first);
    std::string body = "const int row = id * WIDTH / LENGTH, i = id * WIDTH % LENGTH;\nVECTOR v;\n";
    std::int64_t length = 0;
    for (std::size_t j = 0; j < count; ++j) {
      const std::int64_t part = at.shape(parts[first + j]).product(axis);
      const std::string read = format("v = read_x{}(row * {} + i - {});\n", j, part, length);
      length += part;
      body += j + 1 < count ? format("if (i < {}) {}else ", length, read) : read;
    }
    body += format("write_y(v, row * {} + {} + i);", y.product(axis), origin);
    KernelSource kernel(body, y.product(0, axis) * length / width);
    kernel.define("LENGTH", length);
    kernel.writes(at.target(), width);
    for (std::size_t j = 0; j < count; ++j) {
      kernel.reads(format("x{}", j), at.source(parts[first + j]), width);
    }
    INLAY_TRY(at.launch(std::move(kernel)));
    origin += length;
  }
  return {};
}

/// Statements that bring c into [0, count).
inline std::string fold_into(PadMode mode, std::int64_t count) {
  if (mode == PadMode::Constant || mode == PadMode::Edge || count == 1) {
    const std::string test = mode == PadMode::Constant ? format("inside &= (uint)c < {}u;\n", count) : "";
    return format("{}c = clamp(c, 0, {});\n", test, count - 1);
  }
  const std::int64_t period = mode == PadMode::Wrap ? count : 2 * count - (mode == PadMode::Reflect ? 2 : 0);
  return format("c %= {};\nc += c < 0 ? {} : 0;\nc = c < {} ? c : {} - c;\n", period, period, count,
                period - (mode == PadMode::Symmetric ? 1 : 0));
}

inline Status lower_pad(Lowering& at) {
  INLAY_TRY_ASSIGN(const Border border, pad_border(at));
  const Shape& x = at.shape(0);
  const Shape& y = at.output().shape;
  std::size_t padded = x.rank();
  while (padded > 0 && border.begin[padded - 1] == 0 && border.end[padded - 1] == 0) {
    --padded;
  }
  std::string statements = format("int inside = 1, c = 0, from = i % {};\n", y.product(padded));
  bool reads = true;
  for (std::size_t axis = 0; axis < padded; ++axis) {
    const std::int64_t cropped = std::max<std::int64_t>(-border.begin[axis], 0);
    const std::int64_t kept = x[axis] - cropped + std::min<std::int64_t>(border.end[axis], 0);
    reads = reads && kept > 0;
    statements +=
        format("c = i / {} % {} - {};\n{}from += (c + {}) * {};\n", y.product(axis + 1), y[axis],
               border.begin[axis] + cropped, fold_into(at.layer<Pad>().mode, kept), cropped, x.product(axis + 1));
  }
  statements = reads ? statements + "if (inside) v = read_x(from);\nelse v = BORDER;" : "v = BORDER;";

  const std::int64_t width = width_for(y.product(padded));
  KernelSource kernel = map_kernel(at, statements, width);
  kernel.reads("x", at.source(0), width);
  const double value = at.has(2) ? at.real(2) : 0;
  const std::string border_value =
      is_float(at.type(0))
          ? literal(static_cast<float>(value))
          : format("({}){}u", stored_name(at.type(0)), static_cast<std::uint32_t>(static_cast<std::int64_t>(value)));
  kernel.define("BORDER", format("((VECTOR)({}))", border_value));
  return at.launch(std::move(kernel));
}

inline std::string refuse_gather(const Site& site) {
  return site.layer<Gather>().batch_dims != 0 ? "it has no kernel for batch axes" : only_narrow_types(site);
}

/// The indices are constants, so they are checked here.
inline Status lower_gather(Lowering& at) {
  const Shape& x = at.shape(0);
  const std::size_t axis = wrap_axis(at.layer<Gather>().axis, x.rank());
  std::vector<std::int32_t> places(at.input(1).count());
  for (std::size_t i = 0; i < places.size(); ++i) {
    const std::int64_t index = at.integer(1, i);
    if (index < -x[axis] || index >= x[axis] || (index < 0 && is_unsigned_integer(at.type(1)))) {
      return wrong_argument("index {} is outside an axis of {}", index, x[axis]);
    }
    places[i] = static_cast<std::int32_t>(index < 0 ? index + x[axis] : index);
  }
  const std::int64_t inner = x.product(axis + 1);
  const std::int64_t count = at.shape(1).product();
  KernelSource kernel = map_kernel(at,
                                   format("v = read_x((i / {} * {} + places[i / {} % {}]) * {} + i % {});",
                                          inner * count, x[axis], inner, count, inner, inner),
                                   width_for(inner));
  kernel.reads("x", at.source(0), width_for(inner));
  INLAY_TRY_ASSIGN(const Memory table, at.table(Tensor::of({count}, places)));
  kernel.takes("places", table);
  return at.launch(std::move(kernel));
}

}  // namespace inlay::detail::opencl
