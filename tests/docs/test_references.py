"""The manual's links lead somewhere, its command lines exist, and the README's figures are their pages'."""

import functools
import re
import subprocess

import pytest
from pages import PAGES, PROGRAM, ROOT, blocks_of, prose_of

LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
FLAG = re.compile(r"(?<![\w-])--?[a-z][\w-]*")
COMMAND_LINE = re.compile(r"(?:^| )(?:[^\s=]*/)?inlay +([a-z]\w*|(?=--))([^|&;#>\n]*)", re.MULTILINE)


def anchors_of(page) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def target_of(page: str, path: str):
    return (ROOT / page).parent / path if path else ROOT / page


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for path, anchor in LINK.findall(prose_of(page)):
        target = target_of(page, path)
        assert target.exists(), f"{page} links to {path}"
        assert not anchor or anchor in anchors_of(target), f"{page} links to {path}#{anchor}"


def test_the_indexes_are_whole():
    for index, pattern in [("README.md", "docs/*.md"), ("examples/README.md", "examples/*.cpp")]:
        linked = {target_of(index, path) for path, _ in LINK.findall(prose_of(index))}
        assert not set(ROOT.glob(pattern)) - linked


@functools.cache
def help_of(command: str) -> str:
    return subprocess.run([PROGRAM, *command.split(), "--help"], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("page", PAGES)
def test_command_lines_exist(page):
    scripts = [block.text.replace("\\\n", " ") for block in blocks_of(page) if block.language in {"sh", "console"}]
    quoted = [span.replace("\n", " ") for span in re.findall(r"`([^`]+)`", prose_of(page))]
    for text in scripts + quoted:
        for command, arguments in COMMAND_LINE.findall(re.sub(r"(^| )#.*", "", text)):
            assert re.search(rf"^  {command}\b", help_of(""), re.MULTILINE) or not command, f"inlay {command}"
            assert set(FLAG.findall(arguments)) <= set(FLAG.findall(help_of(command))), f"inlay {command}{arguments}"


def test_headline_figures_are_those_of_their_pages():
    section = re.search(r"## Figures\n\n(.*?)\n\n", prose_of("README.md"), re.DOTALL)[1]
    for item in section.split("\n- "):
        linked = "".join(prose_of(path) for path, _ in LINK.findall(item))
        number = re.compile(r"\d+(?:[.,]\d+)+")
        assert linked and set(number.findall(item)) <= set(number.findall(linked)), item
