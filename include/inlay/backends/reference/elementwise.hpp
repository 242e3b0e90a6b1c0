// CpuRef's layers that map each element by itself.
#pragma once

#include <cmath>

#include "inlay/backends/reference/elements.hpp"
#include "inlay/kernels/elementwise/plain_binary.hpp"
#include "inlay/layers/cast.hpp"
#include "inlay/layers/integer_maps.hpp"
#include "inlay/layers/quantize.hpp"

namespace inlay {
namespace detail::reference {

/// y[i] = f(x[i]), where x may be y.
inline void map_element(const Unary& f, const Source& x, const Sink& y, std::size_t i) {
  if (y.info.type == DType::Bool && f.op == UnaryOp::Not) {
    y.set(i, 1 - x.get(i));
  } else {
    visit_wide(y.info.type, [&]<class Wide>(Wide) { y.set(i, apply_unary(f, x.get<Wide>(i))); });
  }
}

inline void unary(const Call<Unary>& c) {
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    map_element(c.layer, c.input(0), c.y, i);
  }
}

inline Fault binary(const Call<Binary>& c) {
  const Source stored{c.y.info, c.y.data};
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    const Dims at = c.y.coordinates(i);
    if (!is_float(c.input(1).info.type) && divides(c.layer.op) && c.input(1).get(at) == 0) {
      return {"integer division by zero"};
    }
    visit_wide(c.input(0).info.type, [&]<class Wide>(Wide) {
      c.y.set(i, apply_binary(c.layer.op, c.input(0).get<Wide>(at), c.input(1).get<Wide>(at)));
    });
    // Each of these sees the result as it was rounded to its type.
    if (c.layer.op == BinaryOp::FloorDiv) {
      map_element({UnaryOp::Floor}, stored, c.y, i);
    }
    map_element(c.layer.activation, stored, c.y, i);
  }
  return {};
}

inline void select(const Call<Select>& c) {
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    const Dims at = c.y.coordinates(i);
    c.y.copy(i, c.input(c.input(0).get(at) != 0 ? 1 : 2), at);
  }
}

inline void cast(const Call<Cast>& c) {
  const Source x = c.input(0);
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    if (c.layer.bitwise || x.info.type == c.layer.to) {
      c.y.copy(i, x, i);
    } else {
      visit_wide(x.info.type, [&]<class Wide>(Wide) { c.y.set(i, x.get<Wide>(i)); });
    }
  }
}

/// Which scale and zero point element i of a Quantize or a Dequantize has.
template <class L>
std::size_t scale_index(const Call<L>& c, std::size_t i) {
  if (c.layer.block == 0 && c.shape(1).count() == 1) {
    return 0;
  }
  Dims at = c.y.coordinates(i);
  std::int64_t& along = at[wrap_axis(c.layer.axis, at.size())];
  if (c.layer.block == 0) {
    return static_cast<std::size_t>(along);
  }
  along /= c.layer.block;
  return index_of(at, c.shape(1));
}

inline void quantize(const Call<Quantize>& c) {
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    const std::size_t which = scale_index(c, i);
    const float steps = static_cast<float>(c.input(0).get(i)) / static_cast<float>(c.input(1).get(which));
    const double whole = c.layer.rounding == Rounding::NearestEven ? std::nearbyint(steps) : std::round(steps);
    c.y.set(i, (std::isnan(steps) ? 0 : whole) + c.input(2).get_or(which, 0));
  }
}

inline void dequantize(const Call<Dequantize>& c) {
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    const std::size_t which = scale_index(c, i);
    const auto steps = static_cast<float>(c.input(0).get(i) - c.input(2).get_or(which, 0));
    c.y.set(i, double{steps * static_cast<float>(c.input(1).get(which))});
  }
}

inline void look_up(const Call<Lookup>& c) {
  const Source x = c.input(0);
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    c.y.copy(i, c.input(1), static_cast<std::size_t>(x.get<std::int64_t>(i) - lowest_stored(x.info.type)));
  }
}

}  // namespace detail::reference

template <>
struct Kernel<Unary, CpuRef> : detail::reference::Definition<Unary, detail::reference::unary> {};

template <>
struct Kernel<Binary, CpuRef> : detail::reference::Definition<Binary, detail::reference::binary> {};

template <>
struct Kernel<Select, CpuRef> : detail::reference::Definition<Select, detail::reference::select> {};

template <>
struct Kernel<Cast, CpuRef> : detail::reference::Definition<Cast, detail::reference::cast> {};

template <>
struct Kernel<Quantize, CpuRef> : detail::reference::Definition<Quantize, detail::reference::quantize> {};

template <>
struct Kernel<Dequantize, CpuRef> : detail::reference::Definition<Dequantize, detail::reference::dequantize> {};

template <>
struct Kernel<Lookup, CpuRef> : detail::reference::Definition<Lookup, detail::reference::look_up> {};

}  // namespace inlay
