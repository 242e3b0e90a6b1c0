// inlay bench
#include <algorithm>
#include <chrono>
#include <iomanip>

#include "inlay/runtime/profile.hpp"
#include "inputs/files.hpp"
#include "inputs/inputs.hpp"
#include "reports/output.hpp"
#include "reports/trace.hpp"
#include "session.hpp"

namespace inlay::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// Fixed, so that the difference between two instruction counts is that of the timed runs.
constexpr std::size_t warm_up_runs = 3;

/// Enough to see how runs vary, in a file that a viewer opens at once.
constexpr std::size_t most_traced_runs = 10;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

std::vector<double> sorted_times(Context& context, std::size_t runs) {
  Progress progress("timing", warm_up_runs + runs);
  for (std::size_t i = 0; i < warm_up_runs; ++i) {
    context.run().value();
    progress.advance();
  }
  std::vector<double> times(runs);
  for (double& time : times) {
    const Clock::time_point start = Clock::now();
    context.run().value();
    time = milliseconds_since(start);
    progress.advance();
  }
  std::sort(times.begin(), times.end());
  return times;
}

/// Means over runs of their own, so that reading the clock does not slow the timed ones.
Json profile_steps(Context& context, std::size_t runs) {
  Profile profile;
  context.observe(&profile);
  Progress progress("profiling", runs);
  for (std::size_t i = 0; i < runs; ++i) {
    context.run().value();
    progress.advance();
  }
  context.observe(nullptr);
  double total = 0;
  for (const StepProfile& step : profile.steps()) {
    total += step.seconds;
  }
  const auto ratio = [](double part, double whole) { return whole > 0 ? part / whole : 0; };
  const auto per_run = [&](double sum) { return sum / static_cast<double>(runs); };
  Json rows = Json::array();
  for (const StepProfile& step : profile.steps()) {
    rows.push_back({{"name", step.node},
                    {"layer", step.layer},
                    {"kernel", step.kernel},
                    {"output", to_string(step.output)},
                    {"depth", step.depth},
                    {"calls", per_run(static_cast<double>(step.calls))},
                    {"ms", per_run(step.seconds * 1e3)},
                    {"share", ratio(step.seconds, total)},
                    {"macs", per_run(step.macs)},
                    {"gflops", ratio(step.macs * 2e-9, step.seconds)}});
  }
  return rows;
}

/// Three numbers, which line up on the right, and then words.
using ProfileLine = std::array<std::string, 7>;

void print_profile(const Json& rows) {
  std::vector<ProfileLine> lines{{"ms", "share", "GFLOP/s", "layer", "kernel", "output", "name"}};
  for (const Json& row : rows) {
    const auto number = [&](const char* key) { return row[key].get<double>(); };
    const auto text = [&](const char* key) { return printable(row[key].get<std::string>()); };
    lines.push_back({with_decimals(number("ms"), 4), with_decimals(100 * number("share"), 1) + "%",
                     number("macs") > 0 ? with_decimals(number("gflops"), 1) : "",
                     std::string(2 * row["depth"].get<std::size_t>(), ' ') + text("layer"), text("kernel"),
                     text("output"), text("name")});
  }
  std::array<int, 6> widths{};
  for (const ProfileLine& line : lines) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::max(widths[i], static_cast<int>(line[i].size()));
    }
  }
  std::cout << '\n';
  for (const ProfileLine& line : lines) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      std::cout << (i < 3 ? std::right : std::left) << std::setw(widths[i]) << line[i] << "  ";
    }
    std::cout << line.back() << '\n';
  }
}

}  // namespace

void bench(const Arguments& arguments) {
  spare_model(arguments, arguments.trace);
  const Clock::time_point opened = Clock::now();
  ModelAndInputs given = open_with_inputs(arguments);
  if (given.series) {
    throw UsageError("bench takes one file for each input");
  }
  fit_model(given, arguments);
  Session session(std::move(given.model), arguments, arguments.backend, arguments.target);
  Context& context = session.context();
  const double load_ms = milliseconds_since(opened);

  session.fill(given.inputs, !given.inputs.empty());
  const std::vector<double> times = sorted_times(context, arguments.runs);
  const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  const double p99 = times[detail::divide_up(times.size() * 99, 100) - 1];

  const Json profile = arguments.profile ? profile_steps(context, arguments.runs) : Json();
  if (!arguments.trace.empty()) {
    write_text(arguments.trace, trace_runs(context, std::min(arguments.runs, most_traced_runs)));
    notice("wrote '{}', which ui.perfetto.dev and chrome://tracing open", arguments.trace);
  }

  if (arguments.json) {
    Json report{{"backend", arguments.backend},
                {"target", context.target()},
                {"precision", to_string(context.precision())},
                {"threads", session.threads()},
                {"runs", arguments.runs},
                {"median_ms", median},
                {"min_ms", times[0]},
                {"p99_ms", p99},
                {"load_ms", load_ms},
                {"arena_bytes", context.arena_bytes()},
                {"weight_bytes", context.weight_bytes()}};
    if (arguments.profile) {
      report["profile"] = profile;
    }
    report.update(session.placement());
    print_json(report);
  } else {
    print_line("backend {}, {}, {}, target {}, {}", arguments.backend, counted(session.threads(), "thread"),
               counted(arguments.runs, "run"), context.target(), context.precision());
    print_line("median {} ms, min {} ms, p99 {} ms", median, times[0], p99);
    print_line("load {} ms, arena {} bytes, weights {} bytes", load_ms, context.arena_bytes(), context.weight_bytes());
    if (arguments.profile) {
      print_profile(profile);
    }
  }
}

}  // namespace inlay::cli
