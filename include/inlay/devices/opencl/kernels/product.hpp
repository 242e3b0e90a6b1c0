// One kernel for every product with constant weights: convolution, depthwise, transposed and dense, in any type.
//
// A work-item sums a tile of pixels by one block of output channels. It reads the input in place: a tap in the padding
// points at a row of zeros, so the inner loop has no tests.
#pragma once

#include "inlay/devices/opencl/kernels/tile.hpp"
#include "inlay/devices/opencl/kernels/window.hpp"
#include "inlay/layers/conv.hpp"

namespace inlay::detail::opencl {

/// How weights of [O, kernel..., C / groups] are packed: [blocks / neighbours, taps, channels, neighbours, width], so
/// that neighbouring work-items read neighbouring memory.
struct ProductLayout {
  /// Each lane reads an input channel of its own, and all the channels count as one group.
  bool depthwise;
  std::int64_t outputs;
  std::int64_t taps;
  /// Of one group.
  std::int64_t channels;
  std::int64_t columns;
  std::int64_t width = 1;
  std::int64_t group_blocks = 1;
  std::int64_t blocks = 1;
  std::int64_t neighbours = 1;

  ProductLayout(const Site& site, std::int64_t groups)
      : depthwise(groups > 1 && site.shape(1)[0] == groups && site.shape(1).back() == 1),
        outputs(site.shape(1)[0]),
        taps(site.shape(1).product(1, site.shape(1).rank() - 1)),
        channels(site.shape(1).back()),
        columns(depthwise ? outputs : outputs / groups) {
    width = !depthwise ? tile_width(site.device, columns)
                       : (!site.device.is_gpu && columns % 8 == 0 ? 8 : width_for(columns));
    group_blocks = divide_up(columns, width);
    blocks = outputs / columns * group_blocks;
    neighbours = depthwise ? blocks : tile_neighbours(blocks, width);
  }

  [[nodiscard]] bool ragged() const { return columns % width != 0; }
  [[nodiscard]] std::int64_t padded_weights() const { return blocks * width * taps * channels; }

  /// `element(o, k)` gives entry k of `depth` for output o. The lanes past a group's end hold zeros.
  template <class T, class Element>
  Result<Tensor> pack(std::int64_t depth, Element element) const {
    INLAY_TRY_ASSIGN(Tensor tensor, Tensor::allocate({dtype_of<T>, {blocks, depth, width}}));
    T* packed = tensor.mutable_data<T>();
    const std::int64_t pitch = neighbours * width;
    for (std::int64_t block = 0; block < blocks; ++block) {
      const std::int64_t column = block % group_blocks * width;
      const std::int64_t first = block / group_blocks * columns + column;
      T* next = packed + block / neighbours * depth * pitch + block % neighbours * width;
      for (std::int64_t k = 0; k < depth; ++k) {
        for (std::int64_t j = 0; j < width; ++j) {
          next[k * pitch + j] =
              column + j < columns ? element(static_cast<std::size_t>(first + j), static_cast<std::size_t>(k)) : T{};
        }
      }
    }
    return tensor;
  }
};

inline std::string refuse_product(const Site& site, const Window& window, std::int64_t groups) {
  if (site.shape(1).product() == 0) {
    return "its weights are empty";
  }
  const std::int64_t padded = ProductLayout(site, groups).padded_weights();
  if (!fits_device(site.device, {site.type(1), {padded}})) {
    return format("its {} packed weights exceed the device's largest buffer", padded);
  }
  return refuse_window(window, site.shape(1).rank() > 2 ? kernel_extents(site.shape(1)) : Dims());
}

/// A dense layer is a convolution with one tap, along one line.
inline Geometry line_of_pixels(const Site& site) {
  const Shape& x = site.shape(0);
  const std::int64_t pixels = x.product(0, x.rank() - 1);
  return {.channels = x.count(x.rank() - 1), .width = {.input = pixels, .output = pixels}};
}

inline Geometry sliding_geometry(const Site& site, const Window& window) {
  const Geometry g = Geometry::sliding(window, site.shape(0), kernel_extents(site.shape(1)));
  return g.is_pointwise() ? line_of_pixels(site) : g;
}

inline constexpr const char* product_body = R"(
const int block = id / (NEIGHBOURS * TILES) * NEIGHBOURS + id % NEIGHBOURS;
const int first = id / NEIGHBOURS % TILES * TILE;
const int column = block % GROUP_BLOCKS * WIDTH, left = COLUMNS - column, group = block / GROUP_BLOCKS;
const int line@ = LINE(@), ox@ = OUT_COLUMN(@);
SUM sum@ = read_bias(block * WIDTH);
int k = (block / NEIGHBOURS * TAPS * CHANNELS * NEIGHBOURS + block % NEIGHBOURS) * WIDTH;
for (int kz = 0; kz < TAPS_Z; ++kz)
for (int ky = 0; ky < TAPS_Y; ++ky) {
{}
for (int kx = 0; kx < TAPS_X; ++kx, k += CHANNELS * NEIGHBOURS * WIDTH) {
  const int iz@ = SOURCE(Z, line@ / OUT_Y % OUT_Z, kz), iy@ = SOURCE(Y, line@ % OUT_Y, ky), ix@ = SOURCE(X, ox@, kx);
  const int inside@ = INSIDE_Z(iz@) & INSIDE_Y(iy@) & INSIDE_X(ix@);
#if SKIPS
  int any_inside = 0;
  any_inside |= inside@;
  if (!any_inside) continue;
#endif
  global const STORED* row@ = inside@ ? x + (PIXEL(line@, iz@, iy@, ix@) * IN_CHANNELS + FIRST_CHANNEL) : padding;
  for (int c = 0; c < CHANNELS; c += DEEP) {
    const INPUT in@ = INPUT_AT(row@ + c);
{}  }
}
}
if (EXISTS(@) && ox@ < OUT_X) { FINISH(sum@, (line@ * OUT_X + ox@) * OUTPUTS + group * COLUMNS + column) })";

/// Says which pixels a tile holds, and which input pixel each of their taps reads. `pitch` is the places in a line.
inline void define_pixels(KernelSource& kernel, const Geometry& g, bool transposed, bool in_line, std::int64_t pitch) {
  define_window(kernel, g);
  const std::int64_t places = static_cast<std::int64_t>(g.lines()) * pitch;
  const std::string place = format("min(first + m, {})", places - 1);
  kernel.define("EXISTS(m)", format("(first + m < {})", places));
  kernel.define("LINE(m)", format("({} / {})", in_line ? "first" : place, pitch));
  kernel.define("PIXEL(line, z, y, x)", "(((line / (OUT_Y * OUT_Z) * IN_Z + z) * IN_Y + y) * IN_X + x)");
  kernel.define("SKIPS", transposed ? 1 : 0);
  if (transposed) {
    // A tile's pixels are a stride apart, so that they share their taps, and skip the others together.
    const std::int64_t phase = pitch / g.width.stride;
    kernel.define("OUT_COLUMN(m)", format("((first % {} + m) * STRIDE_X + first / {} % STRIDE_X)", phase, phase));
    kernel.define("REACH(axis, o, k)", "((o) + BEFORE_##axis - k * DILATION_##axis)");
    kernel.define("SOURCE(axis, o, k)",
                  "(REACH(axis, o, k) % STRIDE_##axis == 0 ? REACH(axis, o, k) / STRIDE_##axis : -1)");
  } else {
    kernel.define("OUT_COLUMN(m)", in_line ? format("(first % {} + m)", pitch) : format("({} % {})", place, pitch));
    kernel.define("SOURCE(axis, o, k)", "((o) * STRIDE_##axis + k * DILATION_##axis - BEFORE_##axis)");
  }
  const auto define_inside = [&](const char* name, const WindowAxis& a, std::int64_t outputs) {
    const bool always = !transposed && a.pad_begin == 0 && (outputs - 1) * a.stride + a.span() <= a.input;
    kernel.define(format("INSIDE_{}(i)", name), always ? "1" : format("((uint)i < {}u)", a.input));
  };
  define_inside("X", g.width, pitch);
  define_inside("Y", g.height, g.height.output);
  define_inside("Z", g.depth, g.depth.output);
}

/// Reads packed(0) as the weights and packed(1) as the bias, and multiplies them as the type `element`. `zero` is what
/// the padding holds. The caller defines the type SUM, WEIGHTS(v) and INPUTS(v) to subtract any zero points,
/// TIMES(w, v) and the statement FINISH(sum, i).
inline Result<KernelSource> product_kernel(Lowering& at, const ProductLayout& w, const Geometry& g, bool transposed,
                                           std::string_view element, std::int64_t zero = 0) {
  // Within one line, the compiler sees which loads of neighbouring pixels are the same.
  const bool in_line = w.depthwise || transposed;
  const std::int64_t phases = transposed ? g.width.stride : 1;
  const std::int64_t run = divide_up(g.width.output, phases);
  const auto pixels = static_cast<std::int64_t>(g.pixels());
  const std::int64_t rows = tile_rows(at.device, in_line ? run : pixels, pixels * w.blocks);
  const std::int64_t pitch = in_line ? round_up(run, rows) * phases : run;
  const std::int64_t tiles = divide_up(static_cast<std::int64_t>(g.lines()) * pitch, rows);
  if (tiles * rows > max_extent / 2 / w.blocks) {
    return over_limit("its output {} needs too many work-items", at.output());
  }
  const std::int64_t deep = tile_depth(at.device, w.channels);
  const std::int64_t loaded = w.depthwise ? w.width : deep;
  const char* unroll = w.depthwise && g.width.kernel <= 7 ? "#pragma unroll" : "";
  KernelSource kernel(format(product_body, unroll, multiply_tile(deep)), tiles * w.blocks);
  kernel.rows = rows;

  const Memory x = at.source(0);
  INLAY_TRY_ASSIGN(Tensor zeros, Tensor::allocate({x.type, {std::max(w.channels, loaded)}}));
  for (std::size_t i = 0; i < zeros.size(); ++i) {
    store_element(x.type, zeros.mutable_data(), i, zero);
  }
  INLAY_TRY_ASSIGN(const Memory padding, at.table(std::move(zeros)));
  kernel.takes("x", x);
  kernel.takes("padding", padding);
  kernel.reads("weights", at.packed(0), w.width);
  kernel.reads("bias", at.packed(1), w.width);
  define_put(kernel, at.target(), w.width, w.ragged());
  define_pixels(kernel, g, transposed, in_line, pitch);
  kernel.define("TILE", rows);
  kernel.define("TILES", tiles);
  kernel.define("NEIGHBOURS", w.neighbours);
  kernel.define("GROUP_BLOCKS", w.group_blocks);
  kernel.define("COLUMNS", w.columns);
  kernel.define("OUTPUTS", w.outputs);
  kernel.define("CHANNELS", w.channels);
  kernel.define("TAPS", w.taps);
  kernel.define("DEEP", deep);
  kernel.define("FIRST_CHANNEL", w.depthwise ? "column" : "group * CHANNELS");
  kernel.define("STORED", std::string(stored_name(x.type)));
  kernel.define("INPUT", widened(element, loaded));
  kernel.define("FACTOR", widened(element, w.width));
  kernel.define("INPUT_AT(p)", format("INPUTS(convert_{}({}))", widened(element, loaded), load(x.type, loaded, "p")));
  kernel.define("COLUMNS_AT(j)", format("WEIGHTS(convert_{}(read_weights(k + (c + j) * NEIGHBOURS * WIDTH)))",
                                        widened(element, w.width)));
  return kernel;
}

}  // namespace inlay::detail::opencl
