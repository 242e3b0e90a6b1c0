// inlay compare
#include <set>

#include "inlay/interop/npy.hpp"
#include "inputs/inputs.hpp"
#include "inputs/saved.hpp"
#include "reports/compare_report.hpp"
#include "session.hpp"

namespace inlay::cli {
namespace {

Tensor owned_copy(const Tensor& tensor) { return Tensor::copy(tensor.info(), tensor.bytes()).value(); }

/// Seeded values would make every tensor differ, so an input must be given or saved.
void add_saved_inputs(ModelAndInputs& opened, const std::string& folder) {
  Model model = opened.model;
  const InnerTensors tensors(model);
  const SavedTensors saved = match_saved(folder, tensors);
  for (std::size_t i = 0; i < model.graph.inputs.size(); ++i) {
    const std::string& name = model.graph.inputs[i].name;
    if (opened.inputs.contains(name)) {
      continue;
    }
    const auto path = saved.paths.find({i, 0});
    if (path == saved.paths.end()) {
      throw Error(
          ErrorCode::WrongArgument,
          detail::format("'{}' has no file for input '{}': save it there, or give it with --input", folder, name));
    }
    opened.inputs[name] = load_npy(path->second).value();
  }
}

/// The level to check. Float16 is emulated where the backend's own level lacks it.
std::string level_to_check(const Arguments& arguments) {
  if (arguments.precision != Precision::Float16 || !arguments.target.empty() || arguments.backend == "ref" ||
      arguments.backend == "opencl" || has_half_arithmetic()) {
    return arguments.target;
  }
  notice("this processor has no float16 arithmetic, so it is emulated");
  return "emulated-half";
}

class Comparer {
 public:
  Comparer(ModelAndInputs opened, const Arguments& arguments)
      : arguments_(arguments),
        target_(level_to_check(arguments)),
        backend_(target_ == arguments.target ? arguments.backend : backend_of(target_)),
        model_(std::move(opened.model)),
        tensors_(model_),
        inputs_(std::move(opened.inputs)),
        tolerances_(arguments.tolerances) {
    if (arguments.opencl.half_storage && !tolerances_.relative) {
      tolerances_.relative = default_relative_tolerance(true);
    }
    if (arguments.precision == Precision::Float16) {
      tolerances_.relative = tolerances_.relative.value_or(half_arithmetic_tolerance);
      tolerances_.of_largest = true;
    }
  }

  Comparison compare() {
    Comparison comparison{backend_, arguments_.saved.empty() ? arguments_.against : "the saved tensors"};
    if (arguments_.saved.empty()) {
      Model exact = tensors_.layer_by_layer(model_);
      exact.options.precision = Precision::Float32;
      run(std::move(exact), arguments_.against, "",
          [&](const Write& write, const Tensor& tensor) { expected_[write] = owned_copy(tensor); });
    } else {
      saved_ = match_saved(arguments_.saved, tensors_);
    }

    comparison.findings = check(tensors_.layer_by_layer(model_));
    comparison.compared =
        static_cast<std::size_t>(std::count_if(checked_.begin(), checked_.end(), [&](const Write& write) {
          return !tensors_.list()[write.tensor].is_input();
        }));
    comparison.unmatched_files = saved_.unmatched;
    for (const auto& [write, path] : saved_.paths) {
      if (!checked_.contains(write)) {
        comparison.unmatched_files.push_back(path);
      }
    }
    if (!comparison.findings.empty() || comparison.compared == 0) {
      return comparison;
    }

    // Fusing rounds differently, which matters only if it reaches an output. The inner tensors then say where it began.
    std::vector<Finding> findings = check(model_);
    comparison.only_when_optimized = std::any_of(findings.begin(), findings.end(), [&](const Finding& finding) {
      return tensors_.is_output(*tensors_.find(finding.tensor.name));
    });
    if (comparison.only_when_optimized) {
      comparison.findings = std::move(findings);
    }
    return comparison;
  }

 private:
  void run(Model model, const std::string& backend, const std::string& target, const WriteHandler& handle) {
    Session session(std::move(model), arguments_, backend, target);
    inputs_ = session.fill(inputs_, true);
    Progress progress("running on " + backend, tensors_.list().size());
    tensors_.run(session.context(), inputs_, [&](const Write& write, const Tensor& tensor) {
      handle(write, tensor);
      progress.advance();
    });
  }

  /// An output that nothing is expected of is expected to be the same in the next run.
  std::vector<Finding> check(Model model) {
    std::multimap<std::size_t, Finding> by_place;
    run(std::move(model), backend_, target_, [&](const Write& write, const Tensor& found) {
      const auto path = saved_.paths.find(write);
      const auto held = expected_.find(write);
      if (path == saved_.paths.end() && held == expected_.end()) {
        if (tensors_.is_output(write.tensor)) {
          expected_[write] = owned_copy(found);
        }
        return;
      }
      checked_.insert(write);
      const InnerTensor& tensor = tensors_.list()[write.tensor];
      const Tensor expected = held != expected_.end() ? held->second : load_npy(path->second).value();
      if (const auto difference = find_difference(found, expected, tensor.step, tolerances_)) {
        by_place.emplace(tensor.place, Finding{tensor, write.trip, *difference});
      }
    });
    std::vector<Finding> findings;
    for (auto& [place, finding] : by_place) {
      findings.push_back(std::move(finding));
    }
    return findings;
  }

  const Arguments& arguments_;
  std::string target_;
  std::string backend_;
  Model model_;
  InnerTensors tensors_;
  NamedTensors inputs_;
  Tolerances tolerances_;
  SavedTensors saved_;
  std::map<Write, Tensor> expected_;
  std::set<Write> checked_;
};

}  // namespace

void compare(const Arguments& arguments) {
  ModelAndInputs opened = open_with_inputs(arguments);
  if (opened.series) {
    throw UsageError("compare takes one file for each input; for a folder of saved tensors, use --saved");
  }
  if (!arguments.saved.empty()) {
    add_saved_inputs(opened, arguments.saved);
  }
  fit_model(opened, arguments);
  const Comparison comparison = Comparer(std::move(opened), arguments).compare();

  if (!comparison.unmatched_files.empty()) {
    notice("{} matched no tensor that the model computes from its inputs: {}",
           counted(comparison.unmatched_files.size(), "saved file"), abridged(comparison.unmatched_files));
  }
  if (comparison.compared == 0) {
    throw Error(
        ErrorCode::WrongArgument,
        arguments.saved.empty()
            ? "nothing was compared, since the model computes nothing"
            : "nothing was compared: name each .npy file after its tensor ('inlay run --dump' lists the names)");
  }
  print_comparison(comparison, arguments.json);
  if (!comparison.findings.empty()) {
    throw Error(ErrorCode::WrongArgument,
                detail::format("the results differ, first at '{}'", comparison.findings[0].tensor.name));
  }
}

}  // namespace inlay::cli
