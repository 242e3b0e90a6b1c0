// inlay run
#include <set>

#include "inlay/interop/npy.hpp"
#include "inputs/files.hpp"
#include "inputs/inputs.hpp"
#include "inputs/labels.hpp"
#include "reports/dump.hpp"
#include "session.hpp"

namespace inlay::cli {
namespace {

std::string first_elements(const Tensor& tensor) {
  constexpr std::size_t shown = 10;
  std::string items;
  for (std::size_t i = 0; i < std::min(tensor.size(), shown); ++i) {
    const bool real = is_float(tensor.type()) || tensor.type() == DType::UInt64;
    detail::append_item(items, real ? detail::format("{}", tensor.real(i)) : std::to_string(tensor.integer(i)));
  }
  return tensor.size() > shown ? items + ", ..." : items;
}

/// Saves and prints the outputs of runs.
class Reporter {
 public:
  explicit Reporter(const Arguments& arguments) : arguments_(arguments) {
    if (!arguments.labels.empty() || arguments.top != 0) {
      labels_.emplace(arguments.labels);
    }
  }

  /// Reports the first `count` outputs. In a series, `source` is the file, and each result is one line after its name.
  Json report(Context& context, std::size_t count, const std::string& folder, const std::string& source = "") const {
    if (labels_) {
      labels_->check(context.outputs().first(count));
    }
    if (!folder.empty()) {
      make_folder(folder);
    }
    Json outputs = Json::array();
    for (std::size_t i = 0; i < count; ++i) {
      const Binding& output = context.outputs()[i];
      const Tensor tensor = context.output_tensor(i).value();
      outputs.push_back(to_json(output.name, output.info));
      if (!folder.empty()) {
        const std::string file = path_in(folder, detail::format("output_{}.npy", i));
        save_npy(tensor, file).value();
        outputs.back()["file"] = file;
      }
      const std::string heading = source.empty() ? output.name : count == 1 ? source : source + ": " + output.name;
      if (labels_ && labels_->fit(output)) {
        outputs.back()["top"] = report_best(output, tensor, heading, !source.empty());
      } else {
        print("{}: {} = {}", heading, output.info, first_elements(tensor));
      }
    }
    return outputs;
  }

 private:
  template <class... Values>
  void print(const char* pattern, const Values&... values) const {
    if (!arguments_.json) {
      print_line(pattern, values...);
    }
  }

  [[nodiscard]] Json report_best(const Binding& output, const Tensor& scores, const std::string& heading,
                                 bool in_one_line) const {
    constexpr std::size_t default_top = 5;
    const auto rows = labels_->best(output, scores, arguments_.top != 0 ? arguments_.top : default_top);
    Json top = Json::array();
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::string title = rows.size() == 1 ? heading : detail::format("{}[{}]", heading, row);
      if (!in_one_line) {
        print("{}:", title);
      }
      std::string line;
      for (const RankedClass& best : rows[row]) {
        top.push_back({{"row", row}, {"index", best.index}, {"label", best.label}, {"score", best.score}});
        const std::string score = with_decimals(best.score, 4);
        detail::append_item(line, best.label + " " + score);
        if (!in_one_line) {
          print("{}{}  {}", std::string(9 - std::min<std::size_t>(score.size(), 8), ' '), score, best.label);
        }
      }
      if (in_one_line) {
        print("{}: {}", title, line);
      }
    }
    return top;
  }

  const Arguments& arguments_;
  std::optional<Labels> labels_;
};

/// Files of several folders may share a name, and a file system may ignore case.
std::string unused_name(const std::string& wanted, std::set<std::string>& used) {
  std::string name = wanted;
  for (std::size_t copy = 2; !used.insert(lower_case(name)).second; ++copy) {
    name = detail::format("{}~{}", wanted, copy);
  }
  return name;
}

/// Returns how many files failed. A file's own error does not stop the others.
std::size_t run_series(const Series& series, NamedTensors inputs, Session& session, const Reporter& reporter,
                       const std::string& destination, Json& results) {
  Context& context = session.context();
  std::set<std::string> folders;
  std::size_t failures = 0;
  Progress progress("running", series.files.size());
  for (const std::string& path : series.files) {
    Json& result = results.emplace_back(Json{{"input", path}});
    std::string where;
    try {
      NamedTensors given = inputs;
      given[series.input] = series.read(path);
      where = path + ": ";
      // The other inputs are settled by the first file, so that their notes are not repeated.
      inputs = session.fill(given, true);
      context.reset();
      context.run().value();
    } catch (const Error& error) {
      result["error"] = where + error.message();
      print_message(where + error.message());
      ++failures;
    }
    if (!result.contains("error")) {
      const std::string folder = destination.empty() ? "" : path_in(destination, unused_name(file_name(path), folders));
      result["outputs"] = reporter.report(context, context.outputs().size(), folder, path);
    }
    progress.advance();
  }
  return failures;
}

}  // namespace

void run(const Arguments& arguments) {
  const Reporter reporter(arguments);
  ModelAndInputs opened = open_with_inputs(arguments);
  if (opened.series && !arguments.dump.empty()) {
    throw UsageError("--dump is for one inference, so it takes one file for each input");
  }
  fit_model(opened, arguments);
  std::optional<InnerTensors> tensors;
  if (!arguments.dump.empty()) {
    if (opened.model.format == nullptr) {
      notice("an .inlay file has lost the tensors that were fused or transposed; dump the original model for those");
    }
    tensors.emplace(opened.model);
    opened.model = tensors->layer_by_layer(std::move(opened.model));
  }
  Session session(std::move(opened.model), arguments, arguments.backend, arguments.target);
  Context& context = session.context();

  Json report{{"backend", arguments.backend}};
  std::size_t failures = 0;
  if (opened.series) {
    failures = run_series(*opened.series, opened.inputs, session, reporter, arguments.destination, report["results"]);
    report["skipped"] = opened.series->skipped;
  } else {
    const NamedTensors inputs = session.fill(opened.inputs, true);
    if (tensors) {
      dump_run(*tensors, context, inputs, arguments.dump);
    } else {
      context.run().value();
    }
    const std::size_t count = tensors ? tensors->outputs().size() : context.outputs().size();
    report["outputs"] = reporter.report(context, count, arguments.destination);
  }
  if (arguments.json) {
    report["precision"] = to_string(session.context().precision());
    report.update(session.placement());
    print_json(report);
  }
  if (failures != 0) {
    throw Error(ErrorCode::WrongArgument,
                detail::format("{} of {} failed", failures, counted(opened.series->files.size(), "file")));
  }
}

}  // namespace inlay::cli
