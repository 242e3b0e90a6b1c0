"""Every block of C and C++ in the manual compiles.

A page is one source file, so a block may use the headers and types of those before it. Paragraphs that declare
something go to file scope, and the others into a function for each block.
"""

import re
import subprocess

import onnx
import pytest
from pages import PAGES, PROGRAM, ROOT, Block, blocks_of, prose_of

COMPILED = {"cpp", "c"}
# tests/python/test_manual.py runs the blocks of Python.
NOT_COMPILED = {"python", "sh", "console", "cmake", "text", "json", "fbs"}
DECLARATION = re.compile(r"(//.*\n)*(#|(struct|template|using|extern|namespace)\b|[\w:<>*& ]+ \w+\(.*\) \{)")

# What a page takes for granted, beyond inlay.hpp.
SCAFFOLDS = {
    "docs/api.md": "extern inlay::Context& net;",
    "docs/onnx.md": "#include <inlay/formats/onnx.hpp>\nusing inlay::detail::onnx::Call, inlay::detail::onnx::Term;",
}
CLANG = ["clang++-19", "-Wall", "-Wextra", "-Werror", "-Wno-unused-variable", "-I", ROOT / "include"]
CPP = [*CLANG, "-std=c++20", "-DONNX_ML=1", "-isystem", "/usr/include/eigen3", "-I", ROOT / "include/inlay/compat"]


def source_of(page: str, blocks: list[Block]) -> str:
    source = SCAFFOLDS.get(page, "") + "\n"
    for block in blocks:
        statements = ""
        for paragraph in re.finditer(r"(?s)\S.*?(?:\n\n(?=\S)|\Z)", block.text):
            line = block.line + block.text.count("\n", 0, paragraph.start())
            located = f'#line {line} "{page}"\n{paragraph[0]}\n'
            if block.language == "c" or DECLARATION.match(paragraph[0]):
                source += located
            else:
                statements += located
        source += f"void block_{block.line}(void) {{\n{statements}}}\n"
    return source


def write_keyword_model(path):
    """Stands in for firmware.md's keyword spotter: 490 bytes in, and bytes out."""

    text = '<ir_version: 8, opset_import: ["": 14]> kws (int8[1, 490] x) => (int8[1, 490] y) { y = Relu(x) }'
    onnx.save(onnx.parser.parse_model(text), path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds inlay.hpp with its kernels, compiled once, and the header that firmware.md generates."""
    folder = tmp_path_factory.mktemp("manual")
    (folder / "main.hpp").write_text(
        '#include <inlay/inlay.hpp>\ninline auto warm() { return inlay::Network<inlay::CpuNative>::load(""); }'
    )
    subprocess.run([*CPP, "-fpch-instantiate-templates", "main.hpp", "-o", "main.pch"], cwd=folder, check=True)
    write_keyword_model(folder / "kws.onnx")
    options = ["--name", "Kws", "--target", "cortex-m4", "--extern-c", "-o", folder / "kws.hpp"]
    subprocess.run([PROGRAM, "generate", folder / "kws.onnx", *options], check=True)
    return folder


def compile_errors(folder, page: str, blocks: list[Block]) -> str:
    flags = [*CLANG, "-x", "c"] if blocks[0].language == "c" else [*CPP, "-include-pch", "main.pch", "-x", "c++"]
    command = [*flags, "-I", ".", "-fsyntax-only", "-"]
    result = subprocess.run(command, cwd=folder, input=source_of(page, blocks), capture_output=True, text=True)
    return result.stderr or "failed" * (result.returncode != 0)


@pytest.mark.parametrize(
    ("page", "language"),
    sorted({(page, block.language) for page in PAGES for block in blocks_of(page) if block.language in COMPILED}),
)
def test_blocks_compile(folder, page, language):
    errors = compile_errors(folder, page, [block for block in blocks_of(page) if block.language == language])
    assert not errors, errors


def test_a_wrong_block_fails_at_its_line(folder):
    block = Block("cpp", "struct Fine {};\n\ninlay::GraphBuilder b;\nb.no_such_call();\n", 10)
    assert "page.md:13:" in compile_errors(folder, "page.md", [block])


@pytest.mark.parametrize("page", PAGES)
def test_no_block_escapes(page):
    for block in blocks_of(page):
        where = f"{page}:{block.line}"
        assert block.language in COMPILED | NOT_COMPILED, f"{where} needs a known language on its fence"
        if block.language == "text":
            assert not re.search(r"#include|inlay::.*;", block.text), f"{where} looks like C++"
    assert not re.findall(r"\n\n(?: {4}|\t).*|^ *(?:```|~~~).*", prose_of(page), re.MULTILINE), "use a closed fence"
