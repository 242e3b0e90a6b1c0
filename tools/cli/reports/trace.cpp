#include "reports/trace.hpp"

#include <chrono>
#include <deque>

#include "reports/output.hpp"

namespace inlay::cli {
namespace {

/// Keeps little during a run, so that the gaps between steps stay small.
class Tracer final : public Observer {
 public:
  void before(const StepView& step) override {
    open_.push_back(&events_.emplace_back(Event{&step.node(), step.name(), step.kernel()}));
    open_.back()->start = microseconds();
  }

  void after(const StepView& step) override {
    open_.back()->end = microseconds();
    open_.back()->output = step.output().info;
    open_.pop_back();
  }

  [[nodiscard]] double microseconds() const {
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - origin_).count();
  }

  template <class Visitor>
  void for_each_event(Visitor visit) const {
    for (const Event& event : events_) {
      visit(event.node->op.traits().name, event.start, event.end,
            {{"node", event.name},
             {"layer", to_string(event.node->op)},
             {"kernel", event.kernel},
             {"output", to_string(event.output)}});
    }
  }

 private:
  struct Event {
    const Node* node;
    std::string_view name;
    const char* kernel;
    double start = 0;
    double end = 0;
    TensorInfo output{};
  };

  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  std::deque<Event> events_;
  /// The steps under way: a Loop, say, and one inside it.
  std::vector<Event*> open_;
};

}  // namespace

std::string trace_runs(Context& context, std::size_t runs) {
  Tracer tracer;
  context.observe(&tracer);
  std::vector<double> borders{tracer.microseconds()};
  while (borders.size() <= runs) {
    context.run().value();
    borders.push_back(tracer.microseconds());
  }
  context.observe(nullptr);

  std::string events;
  const auto add = [&](const char* name, double start, double end, const Json& details) {
    events += events.empty() ? "\n" : ",\n";
    events += json_text(
        {{"name", name}, {"ph", "X"}, {"ts", start}, {"dur", end - start}, {"pid", 1}, {"tid", 1}, {"args", details}});
  };
  for (std::size_t i = 0; i < runs; ++i) {
    add("run", borders[i], borders[i + 1], {{"run", i}});
  }
  tracer.for_each_event(add);
  return "{\"traceEvents\": [" + events + "\n]}\n";
}

}  // namespace inlay::cli
