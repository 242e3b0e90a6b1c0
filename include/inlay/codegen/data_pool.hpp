// The constant bytes of a header. Equal ones are stored once.
#pragma once

#include <map>
#include <vector>

#include "inlay/codegen/literals.hpp"

namespace inlay::detail {

class DataPool {
 public:
  /// The name of an array with these bytes, which must outlive the pool.
  std::string name_of(const void* bytes, std::size_t size) {
    const std::string_view contents(size != 0 ? static_cast<const char*>(bytes) : "", size);
    const auto [entry, fresh] = index_.emplace(contents, arrays_.size());
    if (fresh) {
      arrays_.push_back(contents);
      bytes_ += size;
    }
    return format("data_{}", entry->second);
  }

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

  /// In a section they are not inline, since GCC would put all inline ones there into the first one's group.
  [[nodiscard]] std::string definitions(std::size_t alignment, const std::string& section) const {
    const std::string kind = section.empty() ? "inline" : format("[[gnu::section(\"{}\")]] static", section);
    std::string text;
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      text += format("alignas({}) {} constexpr char data_{}[] ={};\n", alignment, kind, i, bytes_literal(arrays_[i]));
    }
    return text;
  }

 private:
  std::vector<std::string_view> arrays_;
  std::map<std::string_view, std::size_t> index_;
  std::uint64_t bytes_ = 0;
};

}  // namespace inlay::detail
