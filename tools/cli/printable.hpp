// Names come from the model, so they must not break a line or steer the terminal.
#pragma once

#include <algorithm>
#include <string>

namespace inlay::cli {

inline std::string printable(std::string text) {
  std::replace_if(text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return text;
}

}  // namespace inlay::cli
