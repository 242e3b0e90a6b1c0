from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike, NDArray

_Binding = tuple[str, str, list[int] | None, float, int]

version: str

class Error(RuntimeError): ...

class ModelSource:
    def __init__(
        self,
        path: bytes,
        weights: bytes,
        shapes: dict[str, list[int]],
        outputs: list[str],
        signature: str,
        allow_newer_opset: bool,
        /,
    ) -> None: ...
    def notes(self) -> list[str]: ...

class Network:
    @staticmethod
    def load(
        source: ModelSource,
        backend: str,
        threads: int,
        half: bool,
        float32_layers: list[str],
        carry: dict[str, str],
        weight_cache: str,
        /,
    ) -> Network: ...
    def make_context(self) -> Network: ...
    def run(self, inputs: dict[str, ArrayLike], /) -> dict[str, NDArray[Any]]: ...
    def profile(self, inputs: dict[str, ArrayLike], runs: int, /) -> list[tuple[str, str, str, float, float]]: ...
    def reset(self) -> None: ...
    def seed(self, value: int, /) -> None: ...
    def release_memory(self) -> None: ...
    def inputs(self) -> list[_Binding]: ...
    def outputs(self) -> list[_Binding]: ...
    def target(self) -> str: ...
    def precision(self) -> str: ...

_Report = tuple[float, list[tuple[str, str, str, float]], int, int, list[str], list[str]]

class QuantizeOptions:
    integer_inputs: bool
    integer_outputs: bool
    equalize: bool
    correct_bias: bool
    float_layers: list[str]
    int16_layers: list[str]
    error_budget: float
    def __init__(self, int16: bool, min_max: bool, /) -> None: ...

def convert(source: ModelSource, destination: str, /) -> None: ...
def quantize(
    source: ModelSource,
    destination: str,
    count: int,
    read: Callable[[int], object],
    options: QuantizeOptions,
    threads: int,
    /,
) -> _Report: ...
def quantize_weights(
    source: ModelSource, destination: str, int4: bool, block: int, float_layers: list[str], /
) -> _Report: ...
def command(words: list[bytes], /) -> int: ...
