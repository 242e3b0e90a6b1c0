// inlay bench
#include <algorithm>
#include <chrono>

#include "output.hpp"
#include "session.hpp"

namespace inlay::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// Fixed, so that the difference between two instruction counts is that of the timed runs.
constexpr int warm_up_runs = 3;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

}  // namespace

void bench(const Arguments& arguments) {
  const Clock::time_point opened = Clock::now();
  Session session(arguments, {});
  Context& context = session.context();
  const double load_ms = milliseconds_since(opened);

  session.fill({}, false);
  for (int i = 0; i < warm_up_runs; ++i) {
    context.run().value();
  }
  std::vector<double> times(arguments.runs);
  for (double& time : times) {
    const Clock::time_point start = Clock::now();
    context.run().value();
    time = milliseconds_since(start);
  }
  std::sort(times.begin(), times.end());
  const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  const double p99 = times[detail::divide_up(times.size() * 99, 100) - 1];

  if (arguments.json) {
    print_json({{"backend", arguments.backend},
                {"threads", arguments.threads},
                {"runs", arguments.runs},
                {"median_ms", median},
                {"min_ms", times[0]},
                {"p99_ms", p99},
                {"load_ms", load_ms},
                {"arena_bytes", context.arena_bytes()},
                {"weight_bytes", context.weight_bytes()}});
  } else {
    print_line("backend {}, {} thread(s), {} runs", arguments.backend, arguments.threads, arguments.runs);
    print_line("median {} ms, min {} ms, p99 {} ms", median, times[0], p99);
    print_line("load {} ms, arena {} bytes, weights {} bytes", load_ms, context.arena_bytes(), context.weight_bytes());
  }
}

}  // namespace inlay::cli
