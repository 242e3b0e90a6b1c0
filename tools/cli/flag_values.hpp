// Reads the values of flags. A bad one is a UsageError.
#pragma once

#include "arguments.hpp"

namespace inlay::cli {

/// Each is NAME=1x3x224x224.
std::map<std::string, Shape> parse_shapes(const std::vector<std::string>& items);

/// Each is NAME=1.
std::map<std::string, std::int64_t> parse_named_extents(const std::vector<std::string>& items);

/// Each is NAME=AXIS, which may be negative.
std::map<std::string, std::int64_t> parse_time_axes(const std::vector<std::string>& items);

/// Each is OPERATOR=FUNCTION.
std::map<std::string, std::string> parse_custom_functions(const std::vector<std::string>& items);

/// Each is NAME=PATH or PATH.
std::map<std::string, std::vector<std::string>> parse_inputs(const std::vector<std::string>& items);

/// Finite numbers or fractions, between commas: "1/255", "104,117,123".
std::vector<double> parse_numbers(const char* flag, const std::string& text);

/// One number that is not negative.
double parse_tolerance(const char* flag, const std::string& text);

/// From 1 to 256, or "auto", which gives 0.
std::size_t parse_threads(const std::string& text);

}  // namespace inlay::cli
