// Names come from the model, so they must not break a line or steer the terminal.
#pragma once

#include <algorithm>
#include <string>

namespace inlay::cli {

inline std::string printable(std::string text) {
  std::replace_if(text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return text;
}

/// At most `longest` characters. The middle goes, since names often differ only at their ends.
inline std::string shortened(const std::string& text, std::size_t longest) {
  if (text.size() <= longest) {
    return text;
  }
  const auto character_start = [&](std::size_t at) {
    while (at > 0 && at < text.size() && (static_cast<unsigned char>(text[at]) & 0xc0) == 0x80) {
      --at;
    }
    return at;
  };
  const std::size_t head = (longest - 1) / 3;
  return text.substr(0, character_start(head)) + "\xe2\x80\xa6" +
         text.substr(character_start(text.size() - (longest - 1 - head)));
}

}  // namespace inlay::cli
