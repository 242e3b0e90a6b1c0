"""The manual's pages, cut into prose and fenced blocks."""

import os
import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("INLAY", ROOT / "build/release/bin/inlay")).absolute()
PAGES = sorted(
    str(path.relative_to(ROOT))
    for pattern in ["README.md", "docs/*.md", "examples/**/*.md", "benchmarks/*.md"]
    for path in ROOT.glob(pattern)
)
FENCED = re.compile(r"^ *(```+|~~~+) *(.*)\n((?:.*\n)*?) *\1$", re.MULTILINE)


class Block(NamedTuple):
    language: str
    text: str
    line: int


def blocks_of(page: str) -> list[Block]:
    text = (ROOT / page).read_text()
    return [Block(found[2], found[3], text.count("\n", 0, found.start(3)) + 1) for found in FENCED.finditer(text)]


def prose_of(page: str) -> str:
    return FENCED.sub("", (ROOT / page).read_text())
