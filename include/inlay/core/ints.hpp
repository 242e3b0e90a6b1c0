// Short integer lists that live inside their owner, so that layers and kernel parameters hold no pointers.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "inlay/core/text.hpp"

namespace inlay {

/// Adding past the capacity drops the element and sets overflowed(), which graph verification reports.
template <std::size_t Capacity>
class IntList {
 public:
  using value_type = std::int64_t;
  static constexpr std::size_t capacity = Capacity;

  constexpr IntList() = default;
  constexpr IntList(std::initializer_list<std::int64_t> items) : IntList(std::span(items.begin(), items.size())) {}
  [[gnu::noinline]] constexpr explicit IntList(std::span<const std::int64_t> items) {
    for (const std::int64_t item : items) {
      push_back(item);
    }
  }

  static constexpr IntList filled(std::size_t count, std::int64_t item) {
    IntList list;
    list.size_ = static_cast<std::uint8_t>(std::min(count, Capacity));
    list.overflowed_ = count > Capacity;
    std::fill_n(list.items_.begin(), list.size_, item);
    return list;
  }

  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  [[nodiscard]] constexpr bool empty() const { return size_ == 0; }
  [[nodiscard]] constexpr bool overflowed() const { return overflowed_; }
  constexpr std::int64_t* data() { return items_.data(); }
  [[nodiscard]] constexpr const std::int64_t* data() const { return items_.data(); }
  constexpr std::int64_t* begin() { return data(); }
  constexpr std::int64_t* end() { return data() + size_; }
  [[nodiscard]] constexpr const std::int64_t* begin() const { return data(); }
  [[nodiscard]] constexpr const std::int64_t* end() const { return data() + size_; }
  constexpr std::int64_t& operator[](std::size_t index) { return items_[index]; }
  constexpr std::int64_t operator[](std::size_t index) const { return items_[index]; }
  constexpr std::int64_t& back() { return items_[size_ - 1]; }
  [[nodiscard]] constexpr std::int64_t back() const { return items_[size_ - 1]; }

  /// The item, or `fallback` past the end: an empty list in a layer means "the default on every axis".
  [[nodiscard]] constexpr std::int64_t at_or(std::size_t index, std::int64_t fallback) const {
    return index < size_ ? items_[index] : fallback;
  }

  constexpr void push_back(std::int64_t item) {
    if (size_ < Capacity) {
      items_[size_++] = item;
    } else {
      overflowed_ = true;
    }
  }

  constexpr void pop_back() { items_[--size_] = 0; }

  /// Appends items [first, last) of another list.
  template <std::size_t Other>
  [[gnu::noinline]] constexpr void append(const IntList<Other>& other, std::size_t first = 0,
                                          std::size_t last = Other) {
    for (std::size_t i = first; i < std::min(last, other.size()); ++i) {
      push_back(other[i]);
    }
  }

  friend constexpr bool operator==(const IntList& a, const IntList& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<std::int64_t, Capacity> items_{};
  std::uint8_t size_ = 0;
  bool overflowed_ = false;
};

inline constexpr std::size_t max_rank = 8;

/// One number per axis.
using Dims = IntList<max_rank>;

/// Up to two numbers per axis.
using Ints = IntList<2 * max_rank>;

template <std::size_t Capacity>
[[gnu::cold]] std::string to_string(const IntList<Capacity>& list) {
  std::string items;
  for (const std::int64_t item : list) {
    detail::append_item(items, detail::decimal(item));
  }
  return detail::format("[{}]", items);
}

}  // namespace inlay
