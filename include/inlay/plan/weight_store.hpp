// What loading asks of a WeightCache. Behind this interface, that costs a program no code unless it makes one.
#pragma once

#include <span>
#include <string>

#include "inlay/core/layer.hpp"
#include "inlay/core/limits.hpp"
#include "inlay/graph/graph.hpp"

namespace inlay {
namespace detail {
struct Program;
}

/// The type of NetworkOptions::weight_cache. Only WeightCache derives from it.
class WeightStore {
 public:
  /// Reads an .inlay file without copying its large weights.
  virtual Result<Graph> read(const std::string& path, std::span<const detail::LayerType* const> layers,
                             const Allocator& allocator, const Limits& limits) const = 0;
  virtual Status pack(detail::Program& program) const = 0;

 protected:
  ~WeightStore() = default;
};

}  // namespace inlay
