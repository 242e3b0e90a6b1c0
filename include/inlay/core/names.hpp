// Lists of things that have a `name`: ports, values and bindings.
#pragma once

#include <string>
#include <string_view>

#include "inlay/core/text.hpp"

namespace inlay::detail {

/// "'a', 'b'"
template <class Named>
[[gnu::cold]] std::string quoted_names(const Named& items) {
  std::string names;
  for (const auto& item : items) {
    append_item(names, format("'{}'", item.name));
  }
  return names.empty() ? "none" : names;
}

/// The index of the first item of that name, or the number of items.
template <class Named>
std::size_t index_of_name(const Named& items, std::string_view name) {
  std::size_t index = 0;
  while (index < items.size() && items[index].name != name) {
    ++index;
  }
  return index;
}

}  // namespace inlay::detail
