"""Writes single_include/ from include/, or with --check, fails if it is out of date."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
OWN_INCLUDE = re.compile(r'#include "(inlay/[^"]+)"')
XSIMD_CONDITION = re.compile(r"#if.*(__SSE[23]__|__AVX2__|__ARM_NEON|INLAY_HAS_(AVX|SVE))")
GENERATED_MODELS = [
    "inlay/codegen/static_model.hpp",
    "inlay/backends/cortex_m.hpp",
    "inlay/backends/cortex_m/helium.hpp",
    "inlay/kernels/half/half_layers.hpp",
]


def nested_lines(header: str) -> Iterator[tuple[int, str]]:
    """Each line with the number of conditionals around it. A conditional's own directives count as inside it."""
    depth = 0
    for line in (ROOT / "include" / header).read_text().splitlines():
        depth += line.startswith("#if")
        if line != "#pragma once":
            yield depth, line
        depth -= line.startswith("#endif")


def without_xsimd(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """What the preprocessor would keep on a processor that xsimd does not serve."""
    inside = skipping = False
    for depth, line in lines:
        if depth == 1 and XSIMD_CONDITION.match(line):
            inside = skipping = True
        elif inside and depth == 1 and line.startswith(("#else", "#endif")):
            inside, skipping = line.startswith("#else"), False
        elif not skipping:
            yield depth - inside, line


def amalgamate(headers: list[str], needs: str, xsimd: bool) -> str:
    written: set[str] = set()
    text = [f"// {line}".rstrip() for line in (ROOT / "LICENSE").read_text().splitlines()]
    text += ["//", f"// Written by tools/amalgamate.py: edit include/ instead. It needs {needs}."]
    text += ["#pragma once", "#define INLAY_AMALGAMATED"]

    def body(header: str) -> list[str]:
        """Writes what the header includes, except under a condition: that is pasted where it stands."""
        lines = ["", f"// ---- {header}"]
        whole = xsimd or not header.startswith("inlay/isa/")
        for depth, line in nested_lines(header) if whole else without_xsimd(nested_lines(header)):
            if not (included := OWN_INCLUDE.match(line)):
                lines.append(line)
            elif depth == 0:
                write(included[1])
            elif included[1] not in written:
                lines += body(included[1])
        return lines

    def write(header: str) -> None:
        if header not in written:
            written.add(header)
            text.extend(body(header))

    for header in headers:
        write(header)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(text)).rstrip() + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing")
    check = parser.parse_args().check
    firmware = [*GENERATED_MODELS, "inlay/backends/cpu.hpp", "inlay/kernels/all_layers.hpp"]
    files = {
        "inlay/inlay.hpp": amalgamate([*GENERATED_MODELS, "inlay/inlay.hpp"], "xsimd and flatbuffers", xsimd=True),
        "inlay/firmware.hpp": amalgamate(firmware, "only the standard library", xsimd=False),
    }
    for name, text in files.items():
        file = ROOT / "single_include" / name
        if not check:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        elif not file.exists() or file.read_text() != text:
            sys.exit(f"single_include/{name} is out of date: run python3 tools/amalgamate.py")


if __name__ == "__main__":
    main()
