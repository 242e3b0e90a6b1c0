"""Opens and converts model files, and checks the arguments that several calls share."""

import os
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Literal

from inlay import _inlay

Path = str | os.PathLike[str]
File = Path | bytes | bytearray | memoryview
Shapes = Mapping[str, Sequence[int | None]]
Threads = int | Literal["auto"]


def one_of(name: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise _inlay.Error(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return value


def thread_count(threads: Threads) -> int:
    """The library takes 0 for its own choice."""
    if threads == "auto":
        return 0
    if not isinstance(threads, int) or not 1 <= threads <= 256:
        raise _inlay.Error(f"threads must be a number from 1 to 256, or 'auto', not {threads!r}")
    return threads


def names(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


@contextmanager
def opened(
    model: File,
    weights: File | None,
    input_shapes: Shapes | None,
    outputs: Iterable[str],
    signature: str | None,
    allow_newer_opset: bool,
) -> Iterator[_inlay.ModelSource]:
    """The parser's notes become warnings, at the line that called the function which uses this."""
    with ExitStack() as files:

        def path_of(file: File, label: str) -> bytes:
            if isinstance(file, str | os.PathLike):
                return os.fsencode(file)
            copy = files.enter_context(tempfile.NamedTemporaryFile(prefix=f"{label}-bytes-"))
            copy.write(file)
            copy.flush()
            return os.fsencode(copy.name)

        shapes = {name: [-1 if n is None else n for n in shape] for name, shape in (input_shapes or {}).items()}
        weights_path = b"" if weights is None else path_of(weights, "weights")
        source = _inlay.ModelSource(
            path_of(model, "model"), weights_path, shapes, names(outputs), signature or "", allow_newer_opset
        )
        yield source
        for note in dict.fromkeys(source.notes()):
            warnings.warn(note, stacklevel=4)


def convert(
    model: File,
    destination: Path,
    *,
    weights: File | None = None,
    input_shapes: Shapes | None = None,
    outputs: Iterable[str] = (),
    signature: str | None = None,
    allow_newer_opset: bool = False,
) -> None:
    """Writes the optimised, portable graph as an .inlay file. The other arguments are as for Network."""
    with opened(model, weights, input_shapes, outputs, signature, allow_newer_opset) as source:
        _inlay.convert(source, os.fspath(destination))
