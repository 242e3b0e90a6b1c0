"""The promise that the path of each released header keeps working."""

from pathlib import Path

HERE = Path(__file__).parent


def test_every_released_header_is_still_there():
    include = HERE.parent.parent / "include"
    assert [name for name in (HERE / "headers.txt").read_text().split() if not (include / name).is_file()] == []
