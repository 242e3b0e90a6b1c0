// Error, and Result<T>: what every call that can fail returns.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <exception>
#include <new>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "inlay/core/macros.hpp"
#include "inlay/core/text.hpp"

namespace inlay {

enum class ErrorCode : std::uint8_t {
  Malformed,       ///< The model or file contradicts itself or its format.
  Unsupported,     ///< It is valid, but uses something that inlay does not implement.
  NotInLayerList,  ///< It uses a layer that the Network's layer list leaves out.
  OverLimit,       ///< It needs more than a limit or the allocator allows.
  WrongArgument,   ///< The call, or the data given to it, is wrong.
  Device,          ///< The processor or accelerator cannot do the work.
  Io,              ///< A file or stream could not be read or written.
  Cancelled,       ///< The caller stopped the run.
};

class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message) : code_(code), message_(std::move(message)) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  [[nodiscard]] const std::string& message() const noexcept { return message_; }
  [[nodiscard]] const char* what() const noexcept override { return message_.c_str(); }

 private:
  ErrorCode code_;
  std::string message_;
};

namespace detail {

/// An owned Error or nothing. One pointer wide, with its slow paths out of line, to keep callers small.
class [[nodiscard]] Failure {
 public:
  Failure() = default;
  [[gnu::cold, gnu::noinline]] explicit Failure(const Error& error) : error_(new Error(error)) {}
  Failure(const Failure& other) : Failure(other ? Failure(*other.error_) : Failure()) {}
  Failure(Failure&& other) noexcept : error_(std::exchange(other.error_, nullptr)) {}
  Failure& operator=(Failure other) noexcept {
    std::swap(error_, other.error_);
    return *this;
  }
  ~Failure() {
    if (error_ != nullptr) {
      destroy(error_);
    }
  }

  explicit operator bool() const noexcept { return error_ != nullptr; }
  [[nodiscard]] const Error& error() const noexcept { return *error_; }

  void raise_if_set() const {
    if (error_ != nullptr) {
#ifdef __cpp_exceptions
      throw *error_;
#else
      std::abort();
#endif
    }
  }

 private:
  [[gnu::cold, gnu::noinline]] static void destroy(const Error* error) noexcept { delete error; }

  const Error* error_ = nullptr;
};

[[gnu::cold, gnu::noinline]] inline Failure fail_list(ErrorCode code, const char* pattern,
                                                      std::initializer_list<Printable> arguments) {
  return Failure(Error(code, format_list(pattern, arguments)));
}

template <class... Arguments>
[[gnu::cold]] Failure fail(ErrorCode code, const char* pattern, const Arguments&... arguments) {
  return fail_list(code, pattern, {Printable(arguments)...});
}

template <class... Arguments>
[[gnu::cold]] Failure malformed(const char* pattern, const Arguments&... arguments) {
  return fail_list(ErrorCode::Malformed, pattern, {Printable(arguments)...});
}

template <class... Arguments>
[[gnu::cold]] Failure unsupported(const char* pattern, const Arguments&... arguments) {
  return fail_list(ErrorCode::Unsupported, pattern, {Printable(arguments)...});
}

template <class... Arguments>
[[gnu::cold]] Failure over_limit(const char* pattern, const Arguments&... arguments) {
  return fail_list(ErrorCode::OverLimit, pattern, {Printable(arguments)...});
}

template <class... Arguments>
[[gnu::cold]] Failure wrong_argument(const char* pattern, const Arguments&... arguments) {
  return fail_list(ErrorCode::WrongArgument, pattern, {Printable(arguments)...});
}

/// The same error, with the place where it happened in front.
[[gnu::cold]] inline Failure located(std::string_view place, const Error& error) {
  return fail(error.code(), "{}: {}", place, error.message());
}

class ResultBase {
 public:
  ResultBase() = default;
  ResultBase(Failure failure) noexcept : failure_(std::move(failure)) {}
  ResultBase(const Error& error) : failure_(error) {}

  [[nodiscard]] bool ok() const noexcept { return !failure_; }
  explicit operator bool() const noexcept { return ok(); }

  /// Only when !ok().
  [[nodiscard]] const Error& error() const noexcept { return failure_.error(); }

  /// The error, in a form that converts to any Result without a copy.
  Failure failure() && noexcept { return std::move(failure_); }

 protected:
  void raise_if_failed() const { failure_.raise_if_set(); }

 private:
  Failure failure_;
};

}  // namespace detail

/// A value or an Error. On an error, value() throws it, or aborts where exceptions are off: test ok() first there.
template <class T>
class [[nodiscard]] Result : public detail::ResultBase {
 public:
  Result(detail::Failure failure) noexcept : ResultBase(std::move(failure)) {}
  Result(const Error& error) : ResultBase(error) {}
  Result(const T& value) : value_(value), holds_value_(true) {}
  Result(T&& value) : value_(std::move(value)), holds_value_(true) {}

  Result(const Result& other)
    requires std::is_copy_constructible_v<T>
      : ResultBase(other) {
    if (other.holds_value_) {
      hold(other.value_);
    }
  }
  Result(Result&& other) noexcept(std::is_nothrow_move_constructible_v<T>)
      : ResultBase(static_cast<ResultBase&&>(other)) {
    if (other.holds_value_) {
      hold(std::move(other.value_));
    }
  }
  Result& operator=(Result other) noexcept(std::is_nothrow_move_constructible_v<T>) {
    drop();
    if (other.holds_value_) {
      hold(std::move(other.value_));
    }
    ResultBase::operator=(static_cast<ResultBase&&>(other));
    return *this;
  }
  ~Result() { drop(); }

  T& value() & { return raise_if_failed(), value_; }
  const T& value() const& { return raise_if_failed(), value_; }
  T value() && { return raise_if_failed(), std::move(value_); }

  /// These do not check.
  T& operator*() & noexcept { return value_; }
  const T& operator*() const& noexcept { return value_; }
  T&& operator*() && noexcept { return std::move(value_); }
  T* operator->() noexcept { return &value_; }
  const T* operator->() const noexcept { return &value_; }

 private:
  template <class Source>
  void hold(Source&& source) {
    new (&value_) T(std::forward<Source>(source));
    holds_value_ = true;
  }

  void drop() {
    if (std::exchange(holds_value_, false)) {
      value_.~T();
    }
  }

  // A std::optional for each T would add several per cent to the time that a program takes to compile.
  union {
    T value_;
  };
  bool holds_value_ = false;
};

template <>
class [[nodiscard]] Result<void> : public detail::ResultBase {
 public:
  using ResultBase::ResultBase;

  void value() const { raise_if_failed(); }
};

using Status = Result<void>;

}  // namespace inlay
