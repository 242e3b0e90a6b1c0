// Refuses a processor that this build cannot run on.
#include <cstdio>
#include <cstdlib>

#include "backends/kernel_sets.hpp"

namespace inlay::cli {
namespace {

/// Before all other constructors. The whole program is compiled with the backend's flags, and at the wrong SVE length
/// it would crash long before it loaded a network.
[[gnu::constructor(101)]] void refuse_other_processors() {
  const detail::KernelSet& kernels = tools::native_kernels();
  if (const char* missing = kernels.missing_feature()) {
    std::fprintf(stderr, "inlay: this build of the %s backend needs %s, which this processor lacks\n", kernels.backend,
                 missing);
    std::_Exit(1);
  }
}

}  // namespace
}  // namespace inlay::cli
