#include "reports/arena_svg.hpp"

#include "reports/output.hpp"

namespace inlay::cli {
namespace {

/// "1.5 MiB"
std::string size_text(std::uint64_t bytes) {
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024 && unit < 3; ++unit) {
    size /= 1024;
  }
  return detail::format("{} {}", size < 100 ? std::round(size * 100) / 100 : std::round(size),
                        detail::word_at("B KiB MiB GiB", unit));
}

class ArenaDrawing {
 public:
  explicit ArenaDrawing(const ArenaPlan& plan)
      : plan_(plan),
        steps_(static_cast<double>(std::max<std::size_t>(plan.steps.size(), 1))),
        column_(std::max(least_width / steps_, 20.0)),
        live_(std::max<std::size_t>(plan.steps.size(), 1)) {
    for (const ArenaPlan::Block& block : plan.blocks) {
      for (std::size_t step = block.place.first; step <= block.place.last; ++step) {
        live_[step] += block.place.bytes;
      }
    }
    peak_ = static_cast<std::size_t>(std::max_element(live_.begin(), live_.end()) - live_.begin());
  }

  void print(const std::string& title) const {
    const double width = right() + 70;
    const double height = bottom + 130;
    print_line(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" font-family="sans-serif" font-size="11">)",
        width, height);
    print_line(
        "<style>.tensor{fill:#bcd7f0;stroke:#3d6d99}.scratch{fill:#fbdcae;stroke:#b47a1f}"
        ".tensor,.scratch{stroke-width:.6;fill-opacity:.85}.tensor:hover,.scratch:hover{stroke-width:2}"
        ".label{pointer-events:none;text-anchor:middle;font-size:10px}</style>");
    print_line(R"(<rect width="100%" height="100%" fill="white"/>)");
    print_heading(title);
    print_offsets();
    print_steps();
    if (!plan_.blocks.empty()) {
      print_peak();
    }
    for (const ArenaPlan::Block& block : plan_.blocks) {
      print_box(block);
    }
    print_line("</svg>");
  }

 private:
  static constexpr double left = 80;
  static constexpr double top = 92;
  static constexpr double bottom = top + 520;
  static constexpr double least_width = 1100;
  /// A generous mean, for a font of 10 pixels.
  static constexpr double letter_width = 6.2;

  [[nodiscard]] double right() const { return left + steps_ * column_; }
  [[nodiscard]] double x_of(std::size_t step) const { return left + static_cast<double>(step) * column_; }
  [[nodiscard]] double y_of(std::uint64_t offset) const {
    return bottom -
           (bottom - top) * static_cast<double>(offset) / static_cast<double>(std::max<std::uint64_t>(plan_.bytes, 1));
  }

  void print_heading(const std::string& title) const {
    print_line(R"(<text x="{}" y="26" font-size="16" font-weight="bold">{}: an arena of {} over {}</text>)", left,
               xml_text(shortened(title, 60)), size_text(plan_.bytes), counted(plan_.steps.size(), "step"));
    double x = left;
    for (const char* kind : {"tensor", "scratch"}) {
      print_line(R"(<rect class="{}" x="{}" y="39" width="12" height="12"/><text x="{}" y="49">{}</text>)", kind, x,
                 x + 17, kind);
      x += 75;
    }
    print_line(
        R"(<text x="{}" y="49" fill="#555">A context holds {} in all, with its inputs, its state and any If or Loop )"
        "body. Point at a box or a step for more.</text>",
        x + 10, size_text(plan_.context_bytes));
  }

  void print_offsets() const {
    std::uint64_t tick = 64;
    while (tick * 10 < plan_.bytes) {
      tick *= 2;
    }
    for (std::uint64_t offset = 0; offset <= plan_.bytes; offset += tick) {
      print_line(R"(<path d="M{} {}H{}" stroke="#ddd"/><text x="{}" y="{}" text-anchor="end">{}</text>)", left - 4,
                 y_of(offset), right(), left - 8, y_of(offset) + 4, size_text(offset));
    }
  }

  void print_steps() const {
    for (std::size_t i = 0; i < plan_.steps.size(); ++i) {
      const ArenaPlan::Step& step = plan_.steps[i];
      print_line(
          R"svg(<text transform="translate({} {}) rotate(60)" font-size="10"><title>{}&#10;{}, kernel {}&#10;{} alive</title>{} {}</text>)svg",
          x_of(i) + column_ / 2 - 3, bottom + 10, xml_text(step.name), step.layers, step.kernel, size_text(live_[i]), i,
          step.layers);
    }
  }

  void print_box(const ArenaPlan::Block& block) const {
    const detail::ArenaBlock& place = block.place;
    const double width = x_of(place.last + 1) - x_of(place.first);
    const double height = std::max(y_of(place.offset) - y_of(place.end()), 1.0);
    const double x = x_of(place.first);
    const double y = y_of(place.offset) - height;
    std::string tip;
    for (const std::string& content : block.contents) {
      tip += xml_text(content) + "&#10;";
    }
    print_line(
        R"(<rect class="{}" x="{}" y="{}" width="{}" height="{}" data-offset="{}" data-bytes="{}" data-first="{}" data-last="{}">)"
        "<title>{}{} bytes at offset {}, steps {} to {}</title></rect>",
        block.is_scratch ? "scratch" : "tensor", x, y, width, height, place.offset, place.bytes, place.first,
        place.last, tip, place.bytes, place.offset, place.first, place.last);

    // A label runs across if it fits, and else along the longer side.
    const bool across = width >= height || static_cast<double>(block.name.size()) * letter_width + 6 <= width;
    const double letters = ((across ? width : height) - 6) / letter_width;
    const double room = across ? height : width;
    if (letters < static_cast<double>(std::min<std::size_t>(block.name.size(), 7)) || room < 11) {
      return;
    }
    const std::string size = size_text(place.bytes);
    const bool with_size = room >= 25 && static_cast<double>(size.size()) <= letters;
    print_line(R"svg(<g class="label" transform="translate({} {}) rotate({})"><text y="{}">{}</text>{}</g>)svg",
               x + width / 2, y + height / 2, across ? 0 : -90, with_size ? -2 : 3.5,
               xml_text(shortened(block.name, static_cast<std::size_t>(letters))),
               with_size ? R"(<text y="10" fill="#555">)" + size + "</text>" : "");
  }

  void print_peak() const {
    const double middle = x_of(peak_) + column_ / 2;
    const bool to_the_left = middle > (left + right()) / 2;
    print_line(R"(<rect x="{}" y="{}" width="{}" height="{}" fill="#f8cfcf"/><path d="M{} {}l-5 -8h10z" fill="#c22"/>)",
               x_of(peak_), top - 12, column_, bottom - top + 18, middle, top - 2);
    print_line(R"(<text id="peak" x="{}" y="{}" fill="#c22" text-anchor="{}">peak: {} alive at step {}, {}</text>)",
               x_of(to_the_left ? peak_ + 1 : peak_), top - 17, to_the_left ? "end" : "start", size_text(live_[peak_]),
               peak_, xml_text(shortened(plan_.steps[peak_].name, 50)));
  }

  const ArenaPlan& plan_;
  double steps_;
  double column_;
  /// By step, in bytes.
  std::vector<std::uint64_t> live_;
  std::size_t peak_ = 0;
};

}  // namespace

void print_arena_svg(const ArenaPlan& plan, const std::string& title) { ArenaDrawing(plan).print(title); }

}  // namespace inlay::cli
