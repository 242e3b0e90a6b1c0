// The hook through which kernels use more than one thread.
#pragma once

#include <cstddef>

namespace inlay {

/// Implement this to run inlay on threads of your own; ThreadPool is the ready-made one.
class Executor {
 public:
  using Task = void (*)(const void* work, std::size_t index, std::size_t worker);

  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// How many tasks may run at once. It must not change.
  [[nodiscard]] virtual std::size_t workers() const = 0;

  /// Calls task(work, index, worker) once for each index below `count`, and returns when all have finished.
  /// Calls that overlap in time get different values of `worker`, all below workers().
  virtual void run(std::size_t count, Task task, const void* work) = 0;
};

}  // namespace inlay
