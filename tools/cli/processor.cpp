// Refuses a processor that lacks what the compiler's flags assume.
#include "inlay/target/processor.hpp"

#include <cstdio>
#include <cstdlib>

#include "inlay/target/build_flags.hpp"

namespace inlay::cli {
namespace {

/// Before all other constructors. The compiler may use those instructions anywhere, long before a network loads.
[[gnu::constructor(101)]] void refuse_other_processors() {
  using namespace detail;
  if (const Features missing = assumed_features & ~processor_features(assumed_features); missing != 0) {
    std::fprintf(stderr, "inlay: this build needs %s, which this processor lacks\n", feature_name(missing));
    std::_Exit(1);
  }
}

}  // namespace
}  // namespace inlay::cli
