// ARMNN_LOG, for the program's own messages. inlay writes none: it reports through exceptions and Optimize's messages.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <iostream>
#include <sstream>
#include <string>

#include "armnn/Exceptions.hpp"
#include "armnn/Version.hpp"

namespace armnn {

enum class LogSeverity : unsigned char { Trace, Debug, Info, Warning, Error, Fatal };

inline std::string LevelToString(LogSeverity level) {
  return std::array{"Trace", "Debug", "Info", "Warning", "Error", "Fatal"}.at(static_cast<std::size_t>(level));
}

/// Capitals do not matter.
inline LogSeverity StringToLogLevel(const std::string& name) {
  const auto same_letter = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  for (int level = 0; level <= static_cast<int>(LogSeverity::Fatal); ++level) {
    if (std::ranges::equal(name, LevelToString(static_cast<LogSeverity>(level)), same_letter)) {
      return static_cast<LogSeverity>(level);
    }
  }
  throw Exception("'" + name + "' is none of trace, debug, info, warning, error and fatal");
}

namespace detail {

/// The severities as the macro spells them.
enum class LogName : unsigned char { trace, debug, info, warning, error, fatal };

inline std::atomic<bool> logs_to_standard_output = false;
inline std::atomic<LogSeverity> least_logged = LogSeverity::Info;

class LogLine {
 public:
  explicit LogLine(LogName name) : level_(static_cast<LogSeverity>(name)) {}
  LogLine(const LogLine&) = delete;
  LogLine& operator=(const LogLine&) = delete;
  ~LogLine() {
    if (logs_to_standard_output && level_ >= least_logged.load()) {
      std::cout << LevelToString(level_) + ": " + text_.str() + "\n";
    }
  }

  template <class T>
  LogLine& operator<<(const T& value) {
    text_ << value;
    return *this;
  }

 private:
  LogSeverity level_;
  std::ostringstream text_;
};

}  // namespace detail

inline void SetLogFilter(LogSeverity level) { detail::least_logged = level; }

/// The debug output is Windows's and Android's, and is not written.
inline void SetAllLoggingSinks(bool standardOut, bool /*debugOut*/, bool /*coloured*/) {
  detail::logs_to_standard_output = standardOut;
}

inline void ConfigureLogging(bool toStandardOutput, bool toDebugOutput, LogSeverity severity) {
  SetAllLoggingSinks(toStandardOutput, toDebugOutput, false);
  SetLogFilter(severity);
}

inline std::string GetVersion() { return ARMNN_VERSION; }

}  // namespace armnn

#define ARMNN_LOG(severity) ::armnn::detail::LogLine(::armnn::detail::LogName::severity)
