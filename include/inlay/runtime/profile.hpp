// Profile: the time that each step takes. It needs a clock, so inlay.hpp leaves it out.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "inlay/plan/macs.hpp"
#include "inlay/runtime/observer.hpp"

namespace inlay {

struct StepProfile {
  std::string node;
  const char* layer = "";
  /// These two are the latest call's.
  const char* kernel = "";
  TensorInfo output{};
  /// How many If and Loop steps enclose this one.
  std::size_t depth = 0;
  std::uint64_t calls = 0;
  /// These two are sums over the calls. The time of an If or a Loop leaves out that of the steps inside it.
  double seconds = 0;
  /// Multiply-accumulates of the direct method, however few the kernel needs.
  double macs = 0;
};

/// Adds up the runs of one context: `Profile profile; net.observe(&profile);`
class Profile final : public Observer {
 public:
  /// In the order in which they first ran.
  [[nodiscard]] const std::vector<StepProfile>& steps() const { return steps_; }

  void before(const StepView& step) override {
    const auto [place, is_new] = positions_.try_emplace(&step.node(), steps_.size());
    if (is_new) {
      steps_.push_back(
          {.node = std::string(step.name()), .layer = step.node().op.traits().name, .depth = step.depth()});
    }
    open_.resize(step.depth() + 1);
    open_.back() = {.position = place->second, .start = Clock::now()};
  }

  void after(const StepView& step) override {
    const Open& call = open_[step.depth()];
    const Clock::duration elapsed = Clock::now() - call.start;
    if (step.depth() > 0) {
      open_[step.depth() - 1].inside += elapsed;
    }
    StepProfile& row = steps_[call.position];
    row.kernel = step.kernel();
    row.output = step.output().info;
    row.calls += 1;
    row.seconds += std::chrono::duration<double>(elapsed - call.inside).count();
    for (const Node& node : step.nodes()) {
      const auto input = [&](std::size_t i) { return step.tensor(node.input(i)).info.shape; };
      row.macs += static_cast<double>(detail::count_macs(node, input, step.tensor(node.outputs[0]).info.shape));
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Open {
    std::size_t position = 0;
    Clock::time_point start{};
    Clock::duration inside{};
  };

  std::vector<StepProfile> steps_;
  std::map<const Node*, std::size_t> positions_;
  /// The calls under way, by depth.
  std::vector<Open> open_;
};

}  // namespace inlay
