"""Draws ratios as an SVG bar chart. The scale is logarithmic, so a win and a loss of one size look alike."""

import math
from html import escape

ROW = 24
TOP = 56
PLOT_WIDTH = 440
CHARACTER_WIDTH = 7.5
AHEAD, BEHIND, INK, GRID = "#2a78b5", "#d9722e", "#24292f", "#d8dee4"


def text(x: float, y: float, anchor: str, words: str, extra: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{extra}>{escape(words)}</text>'


def bar_chart(ratios: list[tuple[str, float]], title: str, subtitle: str) -> str:
    octaves = [math.log2(ratio) for _, ratio in ratios]
    low, high = min(-0.5, *octaves) - 0.05, max(0.5, *octaves) + 0.05
    label_end = 16 + CHARACTER_WIDTH * max(len(name) for name, _ in ratios)
    left, bottom = label_end + 44, TOP + ROW * len(ratios)
    width = math.ceil(max(left + PLOT_WIDTH + 48, 24 + 6.5 * len(subtitle)))

    def place(ratio: float) -> float:
        return left + PLOT_WIDTH * (math.log2(ratio) - low) / (high - low)

    parts = [text(12, 22, "start", title, ' font-weight="bold"'), text(12, 40, "start", subtitle, ' font-size="11"')]
    for tick in (0.125, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 8):
        if low <= math.log2(tick) <= high:
            parts.append(f'<path d="M{place(tick):.1f} {TOP}V{bottom}" stroke="{INK if tick == 1 else GRID}"/>')
            parts.append(text(place(tick), bottom + 16, "middle", f"{tick:g}"))
    for row, (name, ratio) in enumerate(ratios):
        y, end, ahead = TOP + ROW * row, place(ratio), ratio >= 1
        parts += [
            text(label_end, y + 16, "end", name),
            f'<path d="M{place(1):.1f} {y + 12}H{end:.1f}" stroke="{AHEAD if ahead else BEHIND}" stroke-width="16"/>',
            text(end + (5 if ahead else -5), y + 16, "start" if ahead else "end", f"{ratio:.2f}"),
        ]
    size = f'width="{width}" height="{bottom + 28}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="{INK}">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
