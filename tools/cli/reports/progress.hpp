// A progress bar on standard error, if that is a terminal and the work lasts long enough to wonder.
#pragma once

#include <chrono>
#include <string>

namespace inlay::cli {

class Progress {
 public:
  Progress(std::string title, std::size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  void advance();

  /// Makes way for other text. The next advance() draws the bar again.
  static void erase();

 private:
  std::string title_;
  std::size_t total_;
  std::size_t done_ = 0;
  bool on_terminal_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point drawn_at_ = start_;
};

}  // namespace inlay::cli
