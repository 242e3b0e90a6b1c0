"""The manual's Python runs, page by page, in a folder like the checkout."""

import re
import subprocess
import sys

import pytest
from python_models import APPEND, ROOT


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_blocks_run(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "decoder.onnx").write_bytes(APPEND)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    subprocess.run([sys.executable, "-c", "".join(blocks)], cwd=tmp_path, check=True)


def test_the_command_has_its_exit_statuses():
    for arguments, status in [(["--version"], 0), (["run", "missing"], 1), (["run"], 2)]:
        assert subprocess.run([sys.executable, "-m", "inlay", *arguments], capture_output=True).returncode == status
