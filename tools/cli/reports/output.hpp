// How the commands print.
#pragma once

#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

#include "inlay/core/tensor_info.hpp"
#include "reports/printable.hpp"
#include "reports/progress.hpp"

namespace inlay::cli {

using Json = nlohmann::ordered_json;

template <class... Values>
void print_line(const char* pattern, const Values&... values) {
  Progress::erase();
  std::cout << printable(detail::format(pattern, values...)) << '\n';
}

inline void print_message(const std::string& message) {
  Progress::erase();
  std::cerr << "inlay: " << printable(message) << '\n';
}

template <class... Values>
void notice(const char* pattern, const Values&... values) {
  print_message("note: " + detail::format(pattern, values...));
}

inline std::string with_decimals(double number, int decimals) {
  std::array<char, 512> digits{};
  std::snprintf(digits.data(), digits.size(), "%.*f", decimals, number);
  return digits.data();
}

/// "1 file", "2 files"
inline std::string counted(std::size_t count, const char* noun) {
  return detail::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// The first few items, and how many more there are.
inline std::string abridged(const std::vector<std::string>& items) {
  constexpr std::size_t shown = 8;
  std::string list;
  for (std::size_t i = 0; i < std::min(items.size(), shown); ++i) {
    detail::append_item(list, items[i]);
  }
  return items.size() > shown ? detail::format("{} and {} more", list, items.size() - shown) : list;
}

/// Replaces what is not UTF-8.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// Text from a model as XML's character data, which must be UTF-8 without control characters, U+FFFE or U+FFFF.
inline std::string xml_text(const std::string& raw) {
  const std::string text = Json::parse(json_text(printable(raw))).get<std::string>();
  std::string escaped;
  for (const char c : text) {
    escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
    if (escaped.ends_with("\xef\xbf\xbe") || escaped.ends_with("\xef\xbf\xbf")) {
      escaped.back() = '\xbd';
    }
  }
  return escaped;
}

inline void print_json(const Json& object) {
  Progress::erase();
  std::cout << json_text(object, 2) << '\n';
}

/// A dynamic extent is -1, and the shape of an unknown rank is null.
inline Json to_json(const std::string& name, const TensorInfo& info) {
  Json object{{"name", name}, {"type", std::string(to_string(info.type))}, {"shape", nullptr}};
  if (info.shape.ranked()) {
    object["shape"] = std::vector<std::int64_t>(info.shape.begin(), info.shape.end());
  }
  if (info.quantization) {
    object["scale"] = info.quantization.scale;
    object["zero_point"] = info.quantization.zero_point;
  }
  return object;
}

}  // namespace inlay::cli
