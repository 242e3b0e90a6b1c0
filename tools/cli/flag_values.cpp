#include "flag_values.hpp"

#include <charconv>
#include <cmath>
#include <filesystem>

namespace inlay::cli {
namespace {

std::vector<std::string> split_at(char separator, const std::string& text) {
  std::vector<std::string> items;
  for (std::size_t start = 0; start <= text.size(); start += items.back().size() + 1) {
    items.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return items;
}

Shape parse_shape(const std::string& text) {
  Shape shape;
  for (const std::string& item : text.empty() ? std::vector<std::string>() : split_at('x', text)) {
    std::int64_t extent = dynamic;
    const auto [end, error] = std::from_chars(item.data(), item.data() + item.size(), extent);
    if (item != "?" && (error != std::errc() || *end != '\0' || extent < dynamic)) {
      throw UsageError(detail::format("--shape takes extents such as 1x3x224x224 or ?x10; found '{}'", text));
    }
    shape.push_back(extent);
  }
  return shape;
}

/// NaN if it is not one.
double parse_number(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return end != text.c_str() && *end == '\0' ? number : NAN;
}

/// Each is NAME=INTEGER.
std::map<std::string, std::int64_t> parse_named_integers(const char* flag, const char* form, std::int64_t least,
                                                         const std::vector<std::string>& items) {
  std::map<std::string, std::int64_t> integers;
  for (const std::string& item : items) {
    const std::size_t equals = item.rfind('=');
    const std::string number = equals != std::string::npos ? item.substr(equals + 1) : "";
    std::int64_t integer = 0;
    const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), integer);
    if (error != std::errc() || *end != '\0' || integer < least) {
      throw UsageError(detail::format("{} takes {}; found '{}'", flag, form, item));
    }
    if (!integers.emplace(item.substr(0, equals), integer).second) {
      throw UsageError(detail::format("{} names '{}' twice", flag, item.substr(0, equals)));
    }
  }
  return integers;
}

}  // namespace

std::map<std::string, Shape> parse_shapes(const std::vector<std::string>& items) {
  std::map<std::string, Shape> shapes;
  for (const std::string& item : items) {
    const std::size_t equals = item.rfind('=');
    if (equals == std::string::npos) {
      throw UsageError(detail::format(
          "--shape takes an input's name, then '=', then a shape; found '{}' ('inlay inspect' lists the inputs)",
          item));
    }
    if (!shapes.emplace(item.substr(0, equals), parse_shape(item.substr(equals + 1))).second) {
      throw UsageError(detail::format("--shape names '{}' twice", item.substr(0, equals)));
    }
  }
  return shapes;
}

std::map<std::string, std::int64_t> parse_named_extents(const std::vector<std::string>& items) {
  return parse_named_integers("--dim", "a name and an extent, such as batch=1", 0, items);
}

std::map<std::string, std::int64_t> parse_time_axes(const std::vector<std::string>& items) {
  return parse_named_integers("--stream", "an input's name and its time axis, such as features=1", -max_extent, items);
}

std::map<std::string, std::string> parse_custom_functions(const std::vector<std::string>& items) {
  std::map<std::string, std::string> functions;
  for (const std::string& item : items) {
    const std::size_t equals = item.rfind('=');
    if (equals == std::string::npos) {
      throw UsageError(
          detail::format("--custom takes an operator's name, then '=', then a function's; found '{}'", item));
    }
    if (!functions.emplace(item.substr(0, equals), item.substr(equals + 1)).second) {
      throw UsageError(detail::format("--custom names '{}' twice", item.substr(0, equals)));
    }
  }
  return functions;
}

std::map<std::string, std::vector<std::string>> parse_inputs(const std::vector<std::string>& items) {
  std::map<std::string, std::vector<std::string>> inputs;
  for (const std::string& item : items) {
    const std::size_t equals = item.find('=');
    // A path may hold '=' too.
    if (std::error_code missing; equals == std::string::npos || std::filesystem::exists(item, missing)) {
      inputs[""].push_back(item);
    } else if (!inputs.emplace(item.substr(0, equals), std::vector{item.substr(equals + 1)}).second) {
      throw UsageError(detail::format("--input names '{}' twice", item.substr(0, equals)));
    }
  }
  return inputs;
}

std::vector<double> parse_numbers(const char* flag, const std::string& text) {
  std::vector<double> numbers;
  for (const std::string& item : split_at(',', text)) {
    const std::size_t slash = item.find('/');
    const double divisor = slash == std::string::npos ? 1 : parse_number(item.substr(slash + 1));
    if (!std::isfinite(numbers.emplace_back(parse_number(item.substr(0, slash)) / divisor))) {
      throw UsageError(detail::format("{} takes numbers such as 127.5, 1/255 or 104,117,123; found '{}'", flag, text));
    }
  }
  return numbers;
}

double parse_tolerance(const char* flag, const std::string& text) {
  const double number = parse_number(text);
  if (!std::isfinite(number) || number < 0) {
    throw UsageError(detail::format("{} takes a number that is 0 or more; found '{}'", flag, text));
  }
  return number;
}

std::size_t parse_threads(const std::string& text) {
  constexpr std::size_t most = 256;
  std::size_t count = 0;
  const char* end = text.data() + text.size();
  if (text != "auto" && (std::from_chars(text.data(), end, count).ptr != end || count < 1 || count > most)) {
    throw UsageError(detail::format("--threads takes a number from 1 to {}, or 'auto', not '{}'", most, text));
  }
  return count;
}

}  // namespace inlay::cli
