#include "inputs/labels.hpp"

#include <numeric>

#include "inputs/files.hpp"
#include "reports/output.hpp"

namespace inlay::cli {
namespace {

/// The last extent that is not 1, if only a batch comes before it. Otherwise 0.
std::size_t class_count(const Shape& shape) {
  std::size_t axis = shape.rank();
  while (axis > 1 && shape[axis - 1] == 1) {
    --axis;
  }
  if (axis == 0 || shape[axis - 1] < 2 || (axis > 2 && shape.product(1, axis - 1) != 1)) {
    return 0;
  }
  return static_cast<std::size_t>(shape[axis - 1]);
}

}  // namespace

Labels::Labels(std::string path) : path_(std::move(path)) {
  if (path_.empty()) {
    return;
  }
  const std::string file = read_text(path_);
  if (file.find('\0') != std::string::npos) {
    throw Error(ErrorCode::Malformed, path_ + ": the file is UTF-16, or not text; save the labels as UTF-8");
  }
  std::string_view rest = file;
  rest.remove_prefix(rest.starts_with("\xef\xbb\xbf") ? 3 : 0);
  const char line_end = rest.find('\n') == std::string_view::npos ? '\r' : '\n';
  while (!rest.empty()) {
    constexpr std::string_view blanks = " \t\r\x1a";
    std::string_view line = rest.substr(0, rest.find(line_end));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
    lines_.emplace_back(line.substr(0, line.find_last_not_of(blanks) + 1));
    if (!line.empty()) {
      names_.push_back(lines_.back());
    }
  }
  while (!lines_.empty() && lines_.back().empty()) {
    lines_.pop_back();
  }
  if (lines_.empty()) {
    throw Error(ErrorCode::Malformed, path_ + ": the file holds no labels");
  }
}

bool Labels::fit(const Binding& output) const {
  const std::size_t classes = class_count(output.info.shape);
  return classes != 0 && (path_.empty() || classes == names_.size() || classes == lines_.size());
}

void Labels::check(std::span<const Binding> outputs) const {
  std::vector<std::string> found;
  const char* hint = "";
  for (const Binding& output : outputs) {
    if (fit(output)) {
      return;
    }
    const std::size_t classes = class_count(output.info.shape);
    found.push_back(classes != 0 ? detail::format("output '{}' has {} classes", output.name, classes)
                                 : detail::format("output '{}' is {}, not a row of scores", output.name, output.info));
    if (classes != 0 && classes == names_.size() + 1) {
      hint = "; if the model's class 0 is the background, add a first line for it";
    } else if (classes != 0 && classes + 1 == names_.size()) {
      hint = "; if the first line is the background or a heading, remove it";
    }
  }
  const std::string wanted = path_.empty()
                                 ? "--top ranks classes"
                                 : detail::format("'{}' has {}, one a line", path_, counted(names_.size(), "label"));
  throw Error(ErrorCode::WrongArgument, detail::format("{}, but {}{}", wanted, abridged(found), hint));
}

std::vector<std::vector<RankedClass>> Labels::best(const Binding& output, const Tensor& scores,
                                                   std::size_t count) const {
  const std::size_t classes = class_count(output.info.shape);
  const std::vector<std::string>& labels = classes == names_.size() ? names_ : lines_;
  std::vector<std::vector<RankedClass>> rows(scores.size() / classes);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto score = [&](std::size_t i) {
      const std::size_t at = row * classes + i;
      return output.info.quantization ? dequantize(scores.integer(at), output.info) : scores.real(at);
    };
    // A NaN comes first, where it is seen.
    const auto rank = [&](std::size_t i) { return std::pair(std::isnan(score(i)) ? -HUGE_VAL : -score(i), i); };
    std::vector<std::size_t> order(classes);
    std::iota(order.begin(), order.end(), 0);
    const auto end = order.begin() + static_cast<std::ptrdiff_t>(std::min(count, classes));
    std::partial_sort(order.begin(), end, order.end(), [&](std::size_t a, std::size_t b) { return rank(a) < rank(b); });
    order.erase(end, order.end());
    for (const std::size_t i : order) {
      rows[row].push_back(
          {i, labels.empty() || labels[i].empty() ? detail::format("class {}", i) : labels[i], score(i)});
    }
  }
  return rows;
}

}  // namespace inlay::cli
