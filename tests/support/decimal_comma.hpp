// Makes the C library write and read 1,5 for 1.5, as it does for half the world.
#pragma once

#include <clocale>
#include <cstdlib>

#include "support/scratch_folder.hpp"

namespace inlay::test {

/// Few machines have such a locale installed, so this compiles one.
class DecimalComma {
 public:
  DecimalComma() {
    const std::string source =
        folder_.write("source", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
    const std::string characters = folder_.write("map", "CHARMAP\n<U002C> \\x2c\n<U002E> \\x2e\nEND CHARMAP\n");
    // It complains of the missing categories, and still writes this one.
    const std::string call = "localedef -c -f " + characters + " -i " + source + " " + folder_.path("comma");
    std::ignore = std::system((call + " 2>/dev/null").c_str());
    setenv("LOCPATH", folder_.path("").c_str(), 1);
    std::setlocale(LC_NUMERIC, "comma");
    unsetenv("LOCPATH");
  }
  DecimalComma(const DecimalComma&) = delete;
  DecimalComma& operator=(const DecimalComma&) = delete;
  ~DecimalComma() { std::setlocale(LC_NUMERIC, "C"); }

  [[nodiscard]] static bool in_force() { return *std::localeconv()->decimal_point == ','; }

 private:
  ScratchFolder folder_;
};

}  // namespace inlay::test
