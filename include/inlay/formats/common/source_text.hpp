// Text as editors save it, made fit for protobuf's parser.
#pragma once

#include <string>
#include <string_view>

namespace inlay::detail {

/// Drops a byte-order mark. Only a line feed ends a comment, so a lone carriage return becomes one.
inline std::string plain_text(std::string_view source) {
  std::string text(source.substr(source.starts_with("\xef\xbb\xbf") ? 3 : 0));
  for (std::size_t i = 0; i < text.size(); ++i) {
    text[i] = text[i] == '\r' && text[i + 1] != '\n' ? '\n' : text[i];
  }
  return text;
}

}  // namespace inlay::detail
