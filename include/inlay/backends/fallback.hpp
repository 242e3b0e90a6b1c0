// Fallback: a backend made of two.
#pragma once

namespace inlay {

/// `Preferred` runs the layers that it can, and `Other` the rest: `Network<Fallback<GpuCl, CpuNative>>`.
template <class Preferred, class Other>
struct Fallback {};

}  // namespace inlay
