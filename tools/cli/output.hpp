// How the commands print.
#pragma once

#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

#include "inlay/core/tensor_info.hpp"
#include "printable.hpp"

namespace inlay::cli {

using Json = nlohmann::ordered_json;

template <class... Values>
void print_line(const char* pattern, const Values&... values) {
  std::cout << printable(detail::format(pattern, values...)) << '\n';
}

template <class... Values>
void notice(const char* pattern, const Values&... values) {
  std::cerr << "inlay: note: " << printable(detail::format(pattern, values...)) << '\n';
}

inline void print_json(const Json& object) {
  std::cout << object.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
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
