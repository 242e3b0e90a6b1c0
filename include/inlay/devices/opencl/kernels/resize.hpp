// Resize, from the same tables as on the CPU: one loop for each axis that changes.
#pragma once

#include "inlay/devices/opencl/kernels/movement.hpp"
#include "inlay/kernels/sampling/resize_plan.hpp"

namespace inlay::detail::opencl {

inline std::string refuse_resize(const Site& site) {
  const auto& layer = site.layer<Resize>();
  const bool copies = layer.interpolation == Interpolation::Nearest && layer.coordinates != Coordinates::CropAndResize;
  return copies ? only_narrow_types(site) : only_float32(site);
}

inline Status lower_resize(Lowering& at) {
  const auto& layer = at.layer<Resize>();
  ResizePlan plan;
  Buffer cells;
  INLAY_TRY(with_setup(at, cells, [&](Setup& setup) { return plan.configure(layer, setup); }));
  const bool blends = layer.interpolation != Interpolation::Nearest && plan.rank != 0;
  const std::int64_t inner =
      plan.rank == 0 ? at.output().shape.product() : static_cast<std::int64_t>(plan.axes[plan.rank - 1].output_cell);
  std::string setup = format("int from = i % {};\n", inner);
  std::string loops;
  std::string place = "from";
  std::string weight = "1.0f";
  std::string outside;
  for (std::size_t level = 0; level < plan.rank; ++level) {
    const ResizeAxis& a = plan.axes[level];
    const std::size_t firsts = a.table / sizeof(std::uint32_t);
    const std::string count = format("cells[{} + cell{}]", firsts + a.output, level);
    setup += format("const int cell{} = i / {} % {};\n", level, a.output_cell, a.output);
    setup += format("from += (i / {} % {} * {} + cells[{} + cell{}]) * {};\n", a.output * a.output_cell, a.repeats,
                    a.input, firsts, level, a.input_cell);
    loops += format("for (int t{} = 0; t{} < {}; ++t{})\n", level, level, count, level);
    place += format(" + t{} * {}", level, a.input_cell);
    weight += format(" * as_float(cells[{} + cell{} * {} + t{}])", firsts + 2 * a.output, level, a.taps, level);
    if (a.extrapolates) {
      outside += format("\nif ({} == 0) v = (VECTOR)({});", count, literal(layer.extrapolation));
    }
  }
  const std::string value =
      blends ? format("v = (VECTOR)(0.0f);\n{}v += {} * read_x({});", loops, weight, place) : "v = read_x(from);";
  KernelSource kernel = map_kernel(at, setup + value + outside, width_for(inner));
  kernel.reads("x", at.source(0), width_for(inner));
  const TensorInfo words{DType::Int32, {static_cast<std::int64_t>(cells.size() / sizeof(std::int32_t))}};
  INLAY_TRY_ASSIGN(const Memory table, at.table(Tensor::copy(words, {cells.data(), cells.size()})));
  kernel.takes("cells", table);
  return at.launch(std::move(kernel));
}

}  // namespace inlay::detail::opencl
