// Arm NN's exceptions.
#pragma once

#include <exception>
#include <string>
#include <utility>

#include "inlay/core/result.hpp"

namespace armnn {

struct CheckLocation {
  const char* m_Function;
  const char* m_File;
  unsigned int m_Line;

  [[nodiscard]] std::string FileLine() const { return inlay::detail::format(" [{}:{}]", m_File, m_Line); }
  [[nodiscard]] std::string AsString() const { return " at function " + (m_Function + FileLine()); }
};

#define CHECK_LOCATION() (::armnn::CheckLocation{__func__, __FILE__, __LINE__})

class Exception : public std::exception {
 public:
  explicit Exception(std::string message) : message_(std::move(message)) {}
  Exception(const std::string& message, const CheckLocation& location) : message_(message + location.AsString()) {}
  Exception(const Exception& cause, const std::string& message, const CheckLocation& location)
      : message_(cause.message_ + "\n" + message + location.AsString()) {}
  [[nodiscard]] const char* what() const noexcept override { return message_.c_str(); }

 private:
  std::string message_;
};

// clang-format off
struct BackendCapabilityException : Exception { using Exception::Exception; };
struct BackendUnavailableException : Exception { using Exception::Exception; };
struct BadOptionalAccessException : Exception { using Exception::Exception; };
struct ClRuntimeUnavailableException : Exception { using Exception::Exception; };
struct FileNotFoundException : Exception { using Exception::Exception; };
struct GraphValidationException : Exception { using Exception::Exception; };
struct InvalidArgumentException : Exception { using Exception::Exception; };
struct LayerValidationException : Exception { using Exception::Exception; };
struct MemoryExportException : Exception { using Exception::Exception; };
struct MemoryImportException : Exception { using Exception::Exception; };
struct MemoryValidationException : Exception { using Exception::Exception; };
struct NullPointerException : Exception { using Exception::Exception; };
struct ParseException : Exception { using Exception::Exception; };
struct PolymorphicDowncastException : Exception { using Exception::Exception; };
struct RuntimeException : Exception { using Exception::Exception; };
struct TimeoutException : Exception { using Exception::Exception; };
// clang-format on

struct UnimplementedException : Exception {
  using Exception::Exception;
  explicit UnimplementedException(std::string message = "not implemented") : Exception(std::move(message)) {}
};

namespace detail {

template <class Thrown = InvalidArgumentException, class... Arguments>
void Require(bool condition, const char* pattern, const Arguments&... arguments) {
  if (!condition) {
    throw Thrown(inlay::detail::format(pattern, arguments...));
  }
}

/// The value, or else the error as a `Thrown`.
template <class Thrown, class T>
T Unwrap(inlay::Result<T> result) {  // NOLINT(performance-unnecessary-value-param): only a Status has nothing to move
  if (!result && result.error().code() == inlay::ErrorCode::Io) {
    throw FileNotFoundException(result.error().message());
  }
  if (!result) {
    throw Thrown(result.error().message());
  }
  return std::move(result).value();
}

}  // namespace detail
}  // namespace armnn
