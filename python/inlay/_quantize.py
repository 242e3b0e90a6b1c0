"""Quantizes a float model: from any iterable of samples, or its weights alone."""

import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NamedTuple

from inlay import _inlay
from inlay._files import File, Path, Shapes, Threads, names, one_of, opened, thread_count

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class LayerError(NamedTuple):
    """The error of a layer's output, with all that came before it."""

    name: str
    layer: str
    dtype: str
    error: float


class QuantizeReport(NamedTuple):
    """Errors are root mean squares over the samples, as a share of the float tensor's."""

    error: float
    """Of the output that has the largest."""
    layers: list[LayerError]
    """The worst first."""
    float_weight_bytes: int
    weight_bytes: int
    float_layers: list[str]
    """These two are what the error budget added."""
    int16_layers: list[str]


def _report(found: "_inlay._Report") -> QuantizeReport:
    layers = sorted((LayerError(*row) for row in found[1]), key=lambda layer: -layer.error)
    return QuantizeReport(found[0], layers, *found[2:])


def _plain(sample: object) -> object:
    return dict(sample) if isinstance(sample, Mapping) else sample


@contextmanager
def _indexed(samples: Iterable[object]) -> Iterator[tuple[int, Callable[[int], object]]]:
    """Each sample is read several times, so those that can be read only once wait in a file, and not in memory."""
    if isinstance(samples, Sequence):
        yield len(samples), lambda index: _plain(samples[index])
        return
    with tempfile.TemporaryFile() as file:
        starts = []
        for sample in samples:
            starts.append(file.tell())
            pickle.dump(_plain(sample), file)

        def read(index: int) -> object:
            file.seek(starts[index])
            return pickle.load(file)

        yield len(starts), read


def quantize(
    model: File,
    destination: Path,
    calibration: "Iterable[ArrayLike | Mapping[str, ArrayLike]]",
    *,
    mode: Literal["int8", "int16"] = "int8",
    ranges: Literal["least-error", "min-max"] = "least-error",
    integer_inputs: bool = False,
    integer_outputs: bool = False,
    equalize: bool = True,
    correct_bias: bool = True,
    float_layers: Iterable[str] = (),
    int16_layers: Iterable[str] = (),
    error_budget: float | None = None,
    threads: Threads = 1,
    weights: File | None = None,
    input_shapes: Shapes | None = None,
    outputs: Iterable[str] = (),
    signature: str | None = None,
    allow_newer_opset: bool = False,
) -> QuantizeReport:
    """Writes an .inlay file that runs on integers, with int8 weights.

    Args:
        calibration: Typical inputs. Each is a dict of arrays by name, or the array of the only input.
        mode: The activations' type.
        ranges: "least-error" clips rare outliers in return for finer steps, and "min-max" keeps all that was seen.
        integer_inputs, integer_outputs: Whether the float ones become stored integers.
        equalize: Whether to rescale the channels before a depthwise convolution, to share a range more evenly.
        correct_bias: Whether to take the mean error of a layer's rounded weights out of its bias.
        float_layers, int16_layers: Layers that stay in those types, by their own name or their output's.
        error_budget: More layers stay in those types until the report's error is at most this.

    The other arguments are as for Network.
    """
    int16 = one_of("mode", mode, ["int8", "int16"]) == "int16"
    options = _inlay.QuantizeOptions(int16, one_of("ranges", ranges, ["least-error", "min-max"]) == "min-max")
    options.integer_inputs, options.integer_outputs = integer_inputs, integer_outputs
    options.equalize, options.correct_bias = equalize, correct_bias
    options.float_layers, options.int16_layers = names(float_layers), names(int16_layers)
    options.error_budget = error_budget or 0
    with (
        opened(model, weights, input_shapes, outputs, signature, allow_newer_opset) as source,
        _indexed(calibration) as (count, read),
    ):
        return _report(_inlay.quantize(source, os.fspath(destination), count, read, options, thread_count(threads)))


def quantize_weights(
    model: File,
    destination: Path,
    *,
    mode: Literal["int4", "dynamic"] = "int4",
    block: int = 32,
    float_layers: Iterable[str] = (),
    weights: File | None = None,
    input_shapes: Shapes | None = None,
    outputs: Iterable[str] = (),
    signature: str | None = None,
    allow_newer_opset: bool = False,
) -> QuantizeReport:
    """Writes an .inlay file with integer weights in its dense layers and embeddings. It needs no samples.

    The report's errors are those of the weights.

    Args:
        mode: "int4" has a scale for each block of weights, and "dynamic" is int8 with one for each output.
        block: For "int4": how many weights share a scale. It is a multiple of 32.

    The other arguments are as for quantize().
    """
    int4 = one_of("mode", mode, ["int4", "dynamic"]) == "int4"
    with opened(model, weights, input_shapes, outputs, signature, allow_newer_opset) as source:
        return _report(_inlay.quantize_weights(source, os.fspath(destination), int4, block, names(float_layers)))
