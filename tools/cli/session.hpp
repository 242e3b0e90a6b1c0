// A model made ready to run: its shapes settled, its threads started and its inputs filled.
#pragma once

#include <optional>

#include "inlay/runtime/context.hpp"
#include "inlay/runtime/thread_pool.hpp"
#include "model.hpp"
#include "output.hpp"

namespace inlay::cli {

/// Adds a static shape to the model's options for each dynamic input: a file's, the model's initial one, or else
/// extents of 1.
void settle_shapes(Model& model, const NamedTensors& inputs);

class Session {
 public:
  Session(const Arguments& arguments, const NamedTensors& inputs);

  /// Inputs that are not among `inputs` get seeded values.
  void fill(const NamedTensors& inputs, bool announce_seeded);

  Context& context() { return *context_; }

  /// The device and where each layer runs, as members for a report. A CPU backend has none.
  [[nodiscard]] const Json& placement() const { return placement_; }

 private:
  ThreadPool pool_;
  std::optional<Context> context_;
  Json placement_ = Json::object();
};

}  // namespace inlay::cli
