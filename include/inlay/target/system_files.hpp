// Reads the short text files in which Linux describes the machine.
#pragma once

#include <cstdio>
#include <string>

#include "inlay/core/text.hpp"

namespace inlay::detail {

/// Its first 4 KB, or nothing if it cannot be read.
[[gnu::cold]] inline std::string read_system_file(const std::string& path) {
  std::string text;
  if (std::FILE* file = std::fopen(path.c_str(), "re")) {
    text.resize(4096);
    text.resize(std::fread(text.data(), 1, text.size(), file));
    std::fclose(file);
  }
  return text;
}

}  // namespace inlay::detail
