// Named options for a backend. docs/armnn.md lists those of Arm NN's that have an effect here.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "armnn/BackendId.hpp"

namespace armnn {

class BackendOptions {
 public:
  class Var {
   public:
    template <class T>
    explicit Var(T value) : value_(std::move(value)) {}

    [[nodiscard]] bool IsBool() const { return std::holds_alternative<bool>(value_); }
    [[nodiscard]] bool IsInt() const { return std::holds_alternative<int>(value_); }
    [[nodiscard]] bool IsUnsignedInt() const { return std::holds_alternative<unsigned int>(value_); }
    [[nodiscard]] bool IsFloat() const { return std::holds_alternative<float>(value_); }
    [[nodiscard]] bool IsString() const { return std::holds_alternative<std::string>(value_); }
    [[nodiscard]] bool AsBool() const { return std::get<bool>(value_); }
    [[nodiscard]] int AsInt() const { return std::get<int>(value_); }
    [[nodiscard]] unsigned int AsUnsignedInt() const { return std::get<unsigned int>(value_); }
    [[nodiscard]] float AsFloat() const { return std::get<float>(value_); }
    [[nodiscard]] std::string AsString() const { return std::get<std::string>(value_); }

   private:
    std::variant<bool, int, unsigned int, float, std::string> value_;
  };

  class BackendOption {
   public:
    template <class T>
    BackendOption(std::string name, T value) : name_(std::move(name)), value_(std::move(value)) {}

    [[nodiscard]] std::string GetName() const { return name_; }
    [[nodiscard]] Var GetValue() const { return value_; }

   private:
    std::string name_;
    Var value_;
  };

  explicit BackendOptions(BackendId backend) : backend_(std::move(backend)) {}
  BackendOptions(BackendId backend, std::initializer_list<BackendOption> options)
      : backend_(std::move(backend)), options_(options) {}

  void AddOption(const BackendOption& option) { options_.push_back(option); }
  [[nodiscard]] const BackendId& GetBackendId() const { return backend_; }
  [[nodiscard]] std::size_t GetOptionCount() const { return options_.size(); }
  [[nodiscard]] const BackendOption& GetOption(std::size_t index) const { return options_.at(index); }

 private:
  BackendId backend_;
  std::vector<BackendOption> options_;
};

using NetworkOptions = std::vector<BackendOptions>;
using ModelOptions = std::vector<BackendOptions>;

/// Calls `visit` with the name and the value of each option for that backend.
template <class Visitor>
void ParseOptions(const std::vector<BackendOptions>& groups, const BackendId& backend, Visitor visit) {
  for (const BackendOptions& group : groups) {
    for (std::size_t i = 0; group.GetBackendId() == backend && i < group.GetOptionCount(); ++i) {
      visit(group.GetOption(i).GetName(), group.GetOption(i).GetValue());
    }
  }
}

inline bool ParseBooleanBackendOption(const BackendOptions::Var& value, bool fallback) {
  return value.IsBool() ? value.AsBool() : fallback;
}

inline int ParseIntBackendOption(const BackendOptions::Var& value, int fallback) {
  return value.IsInt() ? value.AsInt() : fallback;
}

inline std::string ParseStringBackendOption(const BackendOptions::Var& value, const std::string& fallback) {
  return value.IsString() ? value.AsString() : fallback;
}

}  // namespace armnn
