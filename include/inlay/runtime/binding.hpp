// How callers list and name a network's inputs and outputs.
#pragma once

#include <concepts>
#include <span>
#include <string>
#include <string_view>

#include "inlay/core/names.hpp"
#include "inlay/core/tensor_info.hpp"

namespace inlay {

struct Binding {
  std::string name;
  /// The file's binding id where its format has them, and else the position.
  std::int32_t id = 0;
  /// With the present shape: an extent is dynamic until reshape() or, where the data decides, run() settles it.
  TensorInfo info;
};

/// A binding's name, or its position.
class Key {
 public:
  template <std::integral Index>
  Key(Index index) : index_(static_cast<std::int64_t>(index)), by_name_(false) {}
  Key(const char* name) : name_(name) {}
  Key(std::string_view name) : name_(name) {}
  Key(const std::string& name) : name_(name) {}

 private:
  friend class Context;

  [[nodiscard, gnu::noinline]] Result<std::size_t> find(std::span<const Binding> bindings, const char* kind) const {
    const std::uint64_t index = by_name_ ? detail::index_of_name(bindings, name_) : static_cast<std::uint64_t>(index_);
    if (index < bindings.size()) {
      return static_cast<std::size_t>(index);
    }
    const std::string asked = by_name_ ? detail::format("named '{}'", name_) : detail::format("number {}", index_);
    return detail::wrong_argument("there is no {} {}; the {}s are {}", kind, asked, kind,
                                  detail::quoted_names(bindings));
  }

  std::string_view name_;
  std::int64_t index_ = 0;
  bool by_name_ = true;
};

/// One layer that a run executes.
struct StepInfo {
  std::string node;
  const char* layer = "";
  /// The code path chosen for the present shapes.
  const char* kernel = "";
};

}  // namespace inlay
