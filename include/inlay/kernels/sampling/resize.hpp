// Resize, an axis at a time: each output cell of an axis blends whole input cells, and the later axes then resize that
// blend. Nothing larger than one cell is ever held, and channels-last data is blended a vector at a time.
#pragma once

#include "inlay/kernels/common/items.hpp"
#include "inlay/kernels/dispatch.hpp"
#include "inlay/kernels/sampling/resize_plan.hpp"

namespace inlay {
namespace detail {

inline void blend_doubles(const ResizeCells& cells, std::size_t count, const void* from, void* to) {
  const std::size_t size = cells.size;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t element = 0; element < size; ++element) {
      double sum = 0;
      for (std::size_t tap = 0; tap < cells.counts[i]; ++tap) {
        sum += cells.weights[i * cells.taps + tap] *
               static_cast<const double*>(from)[(cells.firsts[i] + tap) * size + element];
      }
      static_cast<double*>(to)[i * size + element] = sum;
    }
  }
}

struct Resizing {
  enum class Method : std::uint8_t { Copies, Floats, Doubles };

  ResizePlan plan{};
  Method method = Method::Copies;
  DType type = DType::Float32;
  std::size_t input_count = 0;
  std::size_t output_count = 0;
  /// In the type that the method computes in.
  std::uint64_t outside = 0;

  /// `floats` is the type that the Blender of run() takes.
  [[gnu::cold]] Status configure(const Resize& layer, Setup& setup, DType floats) {
    INLAY_TRY(plan.configure(layer, setup));
    type = setup.type(0);
    input_count = setup.input(0).count();
    output_count = setup.output().count();
    const bool copies = layer.interpolation == Interpolation::Nearest || plan.rank == 0;
    method = copies ? Method::Copies : (type == floats ? Method::Floats : Method::Doubles);
    const double extrapolation = layer.extrapolation;
    store_element(method == Method::Doubles ? DType::Float64 : type, &outside, 0, extrapolation);
    std::size_t blends = 0;
    for (std::size_t level = 0; !copies && level + 1 < plan.rank; ++level) {
      blends += plan.axes[level].input_cell * element_bytes();
    }
    setup.request_scratch(method == Method::Doubles ? (input_count + output_count) * sizeof(double) : 0, blends);
    setup.name_kernel(copies ? "nearest" : (method == Method::Floats ? "blend" : "plain"));
    return {};
  }

  [[gnu::noinline]] void run(const Operands& io, Blender floats) const {
    const auto* from = io.input<std::byte>(0);
    auto* to = io.output<std::byte>();
    if (plan.rank == 0) {
      std::memcpy(to, from, input_count * size_of(type));
      return;
    }
    if (method == Method::Doubles) {
      load_elements(type, from, 0, 1, input_count, io.scratch<double>());
      from = io.scratch<std::byte>();
      to = io.scratch<std::byte>() + input_count * sizeof(double);
    }
    const ResizeAxis& axis = plan.axes[0];
    const std::size_t bytes = element_bytes();
    const auto piece = [&](std::size_t first, std::size_t count, std::size_t worker) {
      const Pass pass{*this, io.table<std::byte>(), floats};
      while (count > 0) {
        const std::size_t size = std::min(count, axis.output - first % axis.output);
        pass.cells(0, first % axis.output, size, from + first / axis.output * axis.input * axis.input_cell * bytes,
                   to + first * axis.output_cell * bytes, io.worker_scratch<std::byte>(worker));
        first += size;
        count -= size;
      }
    };
    parallel_pieces(io, axis.repeats * axis.output, axis.output_cell * bytes, piece);
    if (method == Method::Doubles) {
      auto* results = reinterpret_cast<double*>(to);
      for (std::size_t i = 0; !is_float(type) && i < output_count; ++i) {
        results[i] = std::nearbyint(results[i]);
      }
      store_elements(type, io.output(), 0, 1, output_count, results);
    }
  }

 private:
  [[nodiscard]] std::size_t element_bytes() const { return method == Method::Doubles ? sizeof(double) : size_of(type); }

  struct Pass {
    const Resizing& p;
    const std::byte* table;
    Blender floats;

    /// Writes output cells [first, first + count) of one axis.
    void cells(std::size_t level, std::size_t first, std::size_t count, const std::byte* from, std::byte* to,
               std::byte* scratch) const {
      const ResizeAxis& axis = p.plan.axes[level];
      const std::size_t bytes = p.element_bytes();
      const auto* firsts = reinterpret_cast<const std::uint32_t*>(table + axis.table);
      const auto cells_from = [&](std::size_t i) {
        const auto* weights = reinterpret_cast<const float*>(firsts + 2 * axis.output);
        return ResizeCells{firsts + i, firsts + axis.output + i, weights + i * axis.taps, axis.taps, axis.input_cell};
      };

      const Blender blend = p.method == Method::Floats ? floats : blend_doubles;
      const bool innermost = level + 1 == p.plan.rank;
      if (innermost && p.method == Method::Copies) {
        gather_items(to, from, axis.input_cell * bytes, firsts + first, count);
      } else if (innermost) {
        blend(cells_from(first), count, from, to);
      }
      for (std::size_t i = 0; i < count && (!innermost || axis.extrapolates); ++i, to += axis.output_cell * bytes) {
        const ResizeCells cell = cells_from(first + i);
        if (*cell.counts == 0) {
          repeat_item(to, reinterpret_cast<const std::byte*>(&p.outside), bytes, axis.output_cell);
        } else if (innermost) {
          continue;
        } else if (p.method != Method::Copies) {
          blend(cell, 1, from, scratch);
          later_axes(level + 1, scratch, to, scratch + axis.input_cell * bytes);
        } else if (i > 0 && cell.firsts[-1] == cell.firsts[0] && cell.counts[-1] != 0) {
          std::memcpy(to, to - axis.output_cell * bytes, axis.output_cell * bytes);
        } else {
          later_axes(level + 1, from + *cell.firsts * axis.input_cell * bytes, to, scratch);
        }
      }
    }

    void later_axes(std::size_t level, const std::byte* from, std::byte* to, std::byte* scratch) const {
      const ResizeAxis& axis = p.plan.axes[level];
      for (std::size_t i = 0; i < axis.repeats; ++i) {
        cells(level, 0, axis.output, from + i * axis.input * axis.input_cell * p.element_bytes(),
              to + i * axis.output * axis.output_cell * p.element_bytes(), scratch);
      }
    }
  };
};

}  // namespace detail

template <class Backend>
struct Kernel<Resize, Backend> {
  using Params = detail::Resizing;

  [[gnu::cold]] static Status configure(const Resize& layer, Setup& setup, Params& p) {
    return p.configure(layer, setup, dtype_of<detail::ScalarOf<Backend>>);
  }

  static void run(const Params& p, const Operands& io) { p.run(io, detail::micro_kernels<Backend>(io).blend); }
};

}  // namespace inlay
