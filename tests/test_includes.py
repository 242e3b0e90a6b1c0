"""Each folder of the library includes only the folders below it."""

import re
from pathlib import Path

import pytest

LIBRARY = Path(__file__).parent.parent / "include" / "inlay"
PARSERS = ["formats/onnx", "formats/caffe", "formats/tflite", "formats/armnn"]

# What each part may include directly; what those may include is allowed too.
BELOW = {
    "core": [],
    "layers": ["core"],
    "target": ["core"],
    "isa": ["target"],
    "micro": ["isa", "layers"],
    "kernels": ["micro"],
    "graph": ["core"],
    "passes": ["graph", "layers"],
    "formats/common": ["graph", "layers"],
    **{name: ["formats/common"] for name in ["formats/native", *PARSERS]},
    "plan": ["kernels", "passes"],
    "backends": ["kernels"],
    "runtime": ["plan", "backends", "formats/native"],
    "codegen": ["runtime"],
    "quantize": ["runtime"],
    "streaming": ["runtime"],
    "join": ["graph", "layers"],
    "interop": ["core", "formats/common"],
    "inlay": ["runtime"],
    "compiled": ["runtime"],
    "devices": ["inlay"],
    "backends/opencl": ["devices"],
    "compat": ["inlay", "backends/opencl", *PARSERS],
}
PACKAGE_USERS = {
    "xsimd/": {"isa"},
    "flatbuffers/": {"formats/common", "formats/native", "formats/tflite", "formats/armnn"},
    "google/protobuf/": {"formats/common", "formats/onnx", "formats/caffe"},
    "onnx/": {"formats/onnx"},
    "CL/": {"devices"},
    "Eigen/": {"backends", "interop"},
    "unsupported/Eigen/": {"interop"},
}
SLOW_TO_COMPILE = {"filesystem", "regex", "sstream", "fstream", "iostream", "ranges", "Eigen/Core"}


def part_of(header: str) -> str:
    folders = header.removesuffix(".hpp").split("/")
    return "/".join(folders[:2]) if folders[0] == "formats" or folders[:2] == ["backends", "opencl"] else folders[0]


def reachable(part: str) -> set[str]:
    return {part}.union(*(reachable(lower) for lower in BELOW[part]))


def includes_of(header: str) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*[<"]([^>"]+)', (LIBRARY / header).read_text(), re.MULTILINE)


MOVED = {str(path.relative_to(LIBRARY)) for path in LIBRARY.rglob("*.hpp") if path.read_text().startswith("// Moved.")}
HEADERS = sorted({str(path.relative_to(LIBRARY)) for path in LIBRARY.rglob("*.hpp")} - MOVED)


@pytest.mark.parametrize("part", sorted({part_of(header) for header in HEADERS}))
def test_includes_point_down(part):
    wrong = []
    for header in (header for header in HEADERS if part_of(header) == part):
        for included in includes_of(header):
            users = next((users for prefix, users in PACKAGE_USERS.items() if included.startswith(prefix)), {part})
            upward = included.startswith("inlay/") and part_of(included.removeprefix("inlay/")) not in reachable(part)
            if upward or part not in users or ".." in included or included.removeprefix("inlay/") in MOVED:
                wrong.append(f"{header} includes {included}")
    assert not wrong


def test_the_main_header_stays_quick_to_compile():
    seen, pending = set(), ["inlay/inlay.hpp"]
    while pending:
        header = pending.pop()
        if header not in seen and header.startswith("inlay/"):
            pending += includes_of(header.removeprefix("inlay/"))
        seen.add(header)
    assert not seen & SLOW_TO_COMPILE
