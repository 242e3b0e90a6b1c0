#include "reports/progress.hpp"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "inlay/core/text.hpp"

namespace inlay::cli {
namespace {

/// Spaces erase the bar, since not every terminal knows the escape for that.
std::size_t drawn_columns = 0;

}  // namespace

Progress::Progress(std::string title, std::size_t total)
    : title_(std::move(title)), total_(total), on_terminal_(::isatty(STDERR_FILENO) != 0) {}

void Progress::advance() {
  using namespace std::chrono_literals;
  done_ = std::min(done_ + 1, total_);
  if (!on_terminal_ || total_ == 0) {
    return;
  }
  const auto now = std::chrono::steady_clock::now();
  if (now - start_ < 400ms || (drawn_columns != 0 && now - drawn_at_ < 100ms)) {
    return;
  }
  drawn_at_ = now;
  constexpr std::size_t width = 24;
  const double share = static_cast<double>(done_) / static_cast<double>(total_);
  const double left = std::chrono::duration<double>(now - start_).count() * (1 - share) / share;
  std::string bar(static_cast<std::size_t>(share * width), '#');
  bar.resize(width, '.');
  std::string line =
      detail::format("{} [{}] {}/{}, {} s left", title_, bar, done_, total_, static_cast<long>(left) + 1);
  line.resize(std::max(line.size(), drawn_columns), ' ');
  drawn_columns = line.size();
  std::cerr << '\r' + line;
}

void Progress::erase() {
  if (drawn_columns != 0) {
    std::cerr << '\r' + std::string(std::exchange(drawn_columns, 0), ' ') + '\r';
  }
}

}  // namespace inlay::cli
