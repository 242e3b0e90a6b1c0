"""Writes front_end.tflite, which turns each 20 ms of 16 kHz samples into 40 features with the Signal operators.

Needs numpy and ai-edge-litert, for its copy of TFLite's schema.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from numpy.typing import ArrayLike

RATE = 16000
STEP = 320
FRAME = 480
FFT_LENGTH = 512
CHANNELS = 40
LOWEST_HERTZ, HIGHEST_HERTZ = 125, 7500
FEATURE_SCALE, FEATURE_ZERO_POINT = 1 / 32, -128

# The fractional bits of each kind of number.
WEIGHT_BITS = 12
NOISE_BITS = 10
FACTOR_BITS = 14
GAIN_BITS = 21
RATIO_BITS = 12
# The transform divides by 2^9, and the root of the filter bank's weights gives back 2^6.
LOST_BITS = FFT_LENGTH.bit_length() - 1 - WEIGHT_BITS // 2


class Writer:
    """A model that grows by one operator at a time. Tensors are indices."""

    def __init__(self) -> None:
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(version=3, subgraphs=[self.graph], operatorCodes=[], buffers=[schema.BufferT()])

    def tensor(self, name: str, dtype: str, *shape: int) -> int:
        self.graph.tensors.append(
            schema.TensorT(name=name, type=getattr(schema.TensorType, dtype.upper()), shape=shape)
        )
        return len(self.graph.tensors) - 1

    def constant(self, name: str, dtype: str, numbers: ArrayLike) -> int:
        array = np.asarray(numbers).round().astype(dtype)
        index = self.tensor(name, dtype, *array.shape)
        self.graph.tensors[index].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT(data=list(array.tobytes())))
        return index

    def add(self, name: str, inputs: Sequence[int], *outputs: int, **options: int) -> int:
        """Returns the first output."""
        custom = name.startswith("Signal")
        code = getattr(schema.BuiltinOperator, "CUSTOM" if custom else name)
        operator = schema.OperatorT(opcodeIndex=len(self.model.operatorCodes), inputs=inputs, outputs=outputs)
        operator.customOptions = list(flexbuffers.Dumps(options)) if custom else None
        self.graph.operators.append(operator)
        self.model.operatorCodes.append(
            schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=code, customCode=name if custom else None)
        )
        return outputs[0]

    def finish(self, samples: int, features: int) -> bytes:
        self.graph.inputs, self.graph.outputs = [samples], [features]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())


def add_spectrum(w: Writer, samples: int) -> tuple[int, int]:
    """Returns the spectrum of the latest frame, and the bits by which it is scaled up."""
    frame, valid = w.tensor("frame", "int16", 1, FRAME), w.tensor("valid", "bool")
    w.add("SignalFramer", [samples], frame, valid, frame_size=FRAME, frame_step=STEP, prefill=True)
    hann = w.constant("hann", "int16", np.sin(np.pi * (np.arange(FRAME) + 0.5) / FRAME) ** 2 * 2**WEIGHT_BITS)
    x = w.add("SignalWindow", [frame, hann], w.tensor("windowed", "int16", 1, FRAME), shift=WEIGHT_BITS)
    x = w.add("RESHAPE", [x, w.constant("length", "int32", [FRAME])], w.tensor("flat", "int16", FRAME))
    bits = w.tensor("bits", "int32")
    x = w.add("SignalFftAutoScale", [x], w.tensor("scaled", "int16", FRAME), bits)
    spectrum = w.tensor("spectrum", "int16", FFT_LENGTH + 2)
    return w.add("SignalRfft", [x], spectrum, T=schema.TensorType.INT16, fft_length=FFT_LENGTH), bits


def add_mel_bands(w: Writer, spectrum: int, bits: int) -> int:
    hertz = np.arange(FFT_LENGTH // 2 + 1) * RATE / FFT_LENGTH
    low, high = np.log1p(np.array([LOWEST_HERTZ, HIGHEST_HERTZ]) / 700)
    # In mels, scaled so that band b spans [b, b + 1).
    position = (np.log1p(hertz / 700) - low) / (high - low) * (CHANNELS + 1)
    edges = np.searchsorted(position, np.arange(CHANNELS + 2))
    first, last = int(edges[0]), int(edges[-1])
    rising = np.round(position[first:last] % 1 * 2**WEIGHT_BITS)
    tables = {
        "falling": 2**WEIGHT_BITS - rising,
        "rising": rising,
        "first_bins": edges[:-1],
        "first_weights": edges[:-1] - first,
        "widths": np.diff(edges),
    }
    x = w.add("SignalEnergy", [spectrum], w.tensor("energy", "uint32", len(hertz)), start_index=first, end_index=last)
    inputs = [x, *(w.constant(name, "int16", table) for name, table in tables.items())]
    x = w.add("SignalFilterBank", inputs, w.tensor("bands", "uint64", CHANNELS), num_channels=CHANNELS)
    return w.add("SignalFilterBankSquareRoot", [x, bits], w.tensor("levels", "uint32", CHANNELS))


def gain_table() -> list[int]:
    """The gains at 0 and 1, then for each octave of noise a parabola through its ends and its middle, and a gap."""

    def gain(noise: float) -> int:
        return round((1 << GAIN_BITS) * math.pow(noise / 2 ** (NOISE_BITS - LOST_BITS) + 80, -0.95))

    table = [gain(0), gain(1)]
    for octave in range(1, 32):
        start, middle, end = (gain(2**octave * along) for along in (1, 1.5, 2))
        slope = 4 * (middle - start) - (end - start)
        table += [start, slope, end - start - slope, 0]
    return table[:-1]


def add_noise_removal(w: Writer, levels: int) -> int:
    one = 2**FACTOR_BITS
    smoothing = one // 40
    clean, noise = w.tensor("clean", "uint32", CHANNELS), w.tensor("noise", "uint32", CHANNELS)
    w.add(
        "SignalFilterBankSpectralSubtraction",
        [levels],
        clean,
        noise,
        num_channels=CHANNELS,
        smoothing=smoothing,
        one_minus_smoothing=one - smoothing,
        alternate_smoothing=smoothing,
        alternate_one_minus_smoothing=one - smoothing,
        min_signal_remaining=one // 20,
        smoothing_bits=NOISE_BITS,
        spectral_subtraction_bits=FACTOR_BITS,
        clamping=False,
    )
    inputs = [clean, noise, w.constant("gains", "int16", gain_table())]
    ratios = w.tensor("ratios", "uint32", CHANNELS)
    return w.add("SignalPCAN", inputs, ratios, snr_shift=GAIN_BITS - LOST_BITS - RATIO_BITS)


def add_features(w: Writer, ratios: int) -> int:
    logs = w.tensor("logs", "int16", CHANNELS)
    w.add("SignalFilterBankLog", [ratios], logs, input_correction_bits=LOST_BITS, output_scale=24)
    x = w.add("CAST", [logs], w.tensor("wide", "int32", CHANNELS))
    x = w.add("MINIMUM", [x, w.constant("most", "int32", 255)], w.tensor("bounded", "int32", CHANNELS))
    x = w.add("ADD", [x, w.constant("zero", "int32", FEATURE_ZERO_POINT)], w.tensor("centred", "int32", CHANNELS))
    features = w.add("CAST", [x], w.tensor("features", "int8", CHANNELS))
    quantization = schema.QuantizationParametersT(scale=[FEATURE_SCALE], zeroPoint=[FEATURE_ZERO_POINT])
    w.graph.tensors[features].quantization = quantization
    return features


def front_end() -> bytes:
    w = Writer()
    samples = w.tensor("samples", "int16", STEP)
    return w.finish(samples, add_features(w, add_noise_removal(w, add_mel_bands(w, *add_spectrum(w, samples)))))


if __name__ == "__main__":
    Path(__file__).with_suffix(".tflite").write_bytes(front_end())
