#include "reports/compare_report.hpp"

#include "reports/output.hpp"

namespace inlay::cli {
namespace {

/// With all the digits of a float32, so that two values that differ look different.
std::string exact_text(double number) {
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), "%.9g", number);
  return std::isnan(number) ? "nan" : digits.data();
}

/// JSON has no NaN or infinity, so those are strings.
Json json_number(double number) { return std::isfinite(number) ? Json(number) : Json(exact_text(number)); }

Json finding_json(const Finding& finding) {
  const Difference& d = finding.difference;
  Json object = to_json(finding.tensor.name, d.found_info);
  const Json expected = to_json("", d.expected_info);
  object.update({{"node", finding.tensor.node},
                 {"layer", finding.tensor.layer},
                 {"trip", finding.trip},
                 {"kind", d.kind},
                 {"expected_type", expected["type"]},
                 {"expected_shape", expected["shape"]}});
  if (d.count != 0) {
    object.update({{"count", d.count},
                   {"element", std::vector<std::int64_t>(d.element.begin(), d.element.end())},
                   {"found", json_number(d.found)},
                   {"expected", json_number(d.expected)},
                   {"error", json_number(d.error)},
                   {"allowed", d.allowed}});
  }
  return object;
}

void print_finding(const Finding& finding, const Comparison& comparison) {
  const InnerTensor& tensor = finding.tensor;
  const Difference& d = finding.difference;
  print_line("first difference: {} '{}'{}", tensor.is_input() ? "input" : "tensor", tensor.name,
             finding.trip == 0 ? "" : detail::format(", in trip {} of its loop", finding.trip));
  if (!tensor.is_input()) {
    print_line("  from node '{}': {}", tensor.node, tensor.layer);
  }
  if (d.count == 0) {
    print_line("  the {} differs: {} from {}, but {} from {}", d.kind, d.found_info, comparison.backend,
               d.expected_info, comparison.against);
    const Shape& a = d.found_info.shape;
    const Shape& b = d.expected_info.shape;
    if (a != b && std::is_permutation(a.begin(), a.end(), b.begin(), b.end())) {
      print_line("  the axes seem to be in another order; save tensors in the model file's own layout");
    }
    return;
  }
  print_line("  out of tolerance: {} of the {} elements of {}", d.count, d.found_info.count(), d.found_info);
  print_line("  worst element: {} is {} from {}, but {} from {}", Shape(d.element), exact_text(d.found),
             comparison.backend, exact_text(d.expected), comparison.against);
  print_line("  error: {}, where {} is allowed", d.error, d.allowed);
}

}  // namespace

void print_comparison(const Comparison& comparison, bool json) {
  const std::vector<Finding>& findings = comparison.findings;
  if (json) {
    Json differences = Json::array();
    for (const Finding& finding : findings) {
      differences.push_back(finding_json(finding));
    }
    print_json({{"backend", comparison.backend},
                {"against", comparison.against},
                {"agree", findings.empty()},
                {"compared", comparison.compared},
                {"only_when_optimized", comparison.only_when_optimized},
                {"differences", differences},
                {"unmatched_files", comparison.unmatched_files}});
    return;
  }
  const std::string what = detail::format("{} against {}: compared {}", comparison.backend, comparison.against,
                                          counted(comparison.compared, "tensor"));
  if (findings.empty()) {
    print_line("{}, and all agree; so do the outputs of the fully optimised plan", what);
    return;
  }
  if (comparison.only_when_optimized) {
    print_line("{}, and all agree layer by layer, but the fully optimised plan's outputs do not", what);
  } else {
    print_line("{}, and {} differ{}", what, findings.size(), findings.size() == 1 ? "s" : "");
  }
  print_finding(findings[0], comparison);
}

}  // namespace inlay::cli
