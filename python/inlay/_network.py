"""Runs a model on NumPy arrays."""

import copy
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from inlay import _inlay
from inlay._files import File, Path, Shapes, Threads, names, one_of, opened, thread_count

# The command starts sooner without NumPy.
if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Binding(NamedTuple):
    """An input or an output. A stored integer q stands for (q - zero_point) * scale."""

    name: str
    dtype: str
    shape: tuple[int | None, ...] | None
    """A dynamic extent is None, and so is a shape of unknown rank."""
    scale: float | None
    zero_point: int | None


class StepProfile(NamedTuple):
    """One step of a run, with its mean time and its multiply-accumulates."""

    name: str
    layer: str
    kernel: str
    seconds: float
    macs: float


def _binding(name: str, dtype: str, extents: list[int] | None, scale: float, zero_point: int) -> Binding:
    shape = None if extents is None else tuple(None if extent < 0 else extent for extent in extents)
    return Binding(name, dtype, shape, scale or None, zero_point if scale else None)


class Network:
    """A loaded model. Threads that share one take turns, so give each its own with make_context()."""

    def __init__(
        self,
        model: File,
        *,
        weights: File | None = None,
        threads: Threads = 1,
        backend: str = "any",
        precision: Literal["float32", "float16"] = "float32",
        float32_layers: Iterable[str] = (),
        input_shapes: Shapes | None = None,
        outputs: Iterable[str] = (),
        carry: Mapping[str, str] | None = None,
        weight_cache: Path | None = None,
        signature: str | None = None,
        allow_newer_opset: bool = False,
    ) -> None:
        """Loads a model of any format, from its path or its bytes.

        Args:
            weights: The .caffemodel of a Caffe prototxt.
            threads: For one run. "auto" gives one for each big core.
            backend: "any" is the fastest for this processor. Others are "neon", "avx2" and "ref".
            precision: "float16" computes in that type where the processor can.
            float32_layers: The layers that then stay in float32.
            input_shapes: Fixes dynamic extents, which lets more be fused.
            outputs: The tensors to compute, inner ones too. The default is the model's own outputs.
            carry: Each of these outputs becomes the named input for the next run, and is left out of the results.
                It starts as zeros, and empty along its last dynamic axis.
            weight_cache: A folder that keeps the packed weights, for later loads and other processes to share.
            signature: The TFLite signature to load.
            allow_newer_opset: Reads an ONNX model of a later opset than this release knows, with a warning.
        """
        half = one_of("precision", precision, ["float32", "float16"]) == "float16"
        with opened(model, weights, input_shapes, outputs, signature, allow_newer_opset) as source:
            count, kept = thread_count(threads), names(float32_layers)
            folder = "" if weight_cache is None else os.path.abspath(weight_cache)
            self._net = _inlay.Network.load(source, backend, count, half, kept, dict(carry or {}), folder)

    @property
    def inputs(self) -> list[Binding]:
        """In the model's order."""
        return [_binding(*row) for row in self._net.inputs()]

    @property
    def outputs(self) -> list[Binding]:
        """In the model's order."""
        return [_binding(*row) for row in self._net.outputs()]

    @property
    def target(self) -> str:
        """The feature level in use, such as "neon-dot"."""
        return self._net.target()

    @property
    def precision(self) -> str:
        """It is "float32" where float16 was asked for but the processor has no such arithmetic."""
        return self._net.precision()

    def run(self, inputs: "Mapping[str, ArrayLike]") -> "dict[str, NDArray[Any]]":
        """One inference, during which other threads may run Python. Each result is a new array.

        A contiguous array of the input's type is read where it is, so do not change it until the call returns.
        Float64 and int64 are narrowed if no value overflows. Any other difference in type is an Error.
        """
        return self._net.run(dict(inputs))

    def reset(self) -> None:
        """Returns state and carried inputs to their start."""
        self._net.reset()

    def seed(self, value: int) -> None:
        """Starts the model's random numbers again from this seed, now and after each reset(). The first seed is 0."""
        self._net.seed(value % 2**64)

    def release_memory(self) -> None:
        """Frees what earlier shapes needed, such as a long prompt. State and carried inputs stay."""
        self._net.release_memory()

    def make_context(self) -> "Network":
        """Another network on the same weights, with its own state, for another thread."""
        other = copy.copy(self)
        other._net = self._net.make_context()
        return other

    def profile(self, inputs: "Mapping[str, ArrayLike]", runs: int = 10) -> list[StepProfile]:
        """Runs that many times, and times each step."""
        return [StepProfile(*row) for row in self._net.profile(dict(inputs), runs)]
