// A model made ready to run: its threads started and its inputs filled.
#pragma once

#include <optional>

#include "inlay/runtime/context.hpp"
#include "inlay/runtime/thread_pool.hpp"
#include "inputs/model.hpp"
#include "reports/output.hpp"

namespace inlay::cli {

class Session {
 public:
  Session(Model model, const Arguments& arguments, const std::string& backend, const std::string& target);

  /// Inputs that are not among `inputs` get seeded values. Returns what each input now holds.
  NamedTensors fill(const NamedTensors& inputs, bool announce_seeded);

  Context& context() { return *context_; }
  [[nodiscard]] std::size_t threads() const { return pool_.workers(); }

  /// The device and where each layer runs, as members for a report. A CPU backend has none.
  [[nodiscard]] const Json& placement() const { return placement_; }

 private:
  ThreadPool pool_;
  std::optional<Context> context_;
  Json placement_ = Json::object();
};

}  // namespace inlay::cli
