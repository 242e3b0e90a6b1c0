"""Writes models of TFLite Micro's Signal operators, with seeded frames, and runs them on TFLite Micro."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from tflite_micro import runtime
from tflite_models import Model

FRAMES = 12


class SignalModel(Model):
    def __init__(self, seed=0):
        super().__init__()
        self.random = np.random.default_rng(seed)
        # For each input, its value in every run.
        self.streams = []
        # The elements of output 0 that TFLite Micro writes. It leaves the others as they were.
        self.written = slice(None)

    def numbers(self, dtype, *shape):
        """Of every magnitude, with the type's limits among them."""
        if dtype == np.float32:
            return self.random.normal(0, 100, shape).astype(dtype)
        limits = np.iinfo(dtype)
        numbers = self.random.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        numbers >>= self.random.integers(0, limits.bits, shape, dtype)
        extremes = self.random.choice(np.array([limits.min, limits.max], dtype), shape)
        return np.where(self.random.random(shape) < 0.02, extremes, numbers)

    def stream(self, frames):
        self.streams.append(frames)
        return self.main.input(np.asarray(frames[0]))

    def noise(self, dtype, *shape):
        return self.stream(self.numbers(dtype, FRAMES, *shape))

    def signal(self, name, inputs, *outputs, **options):
        """Each of `outputs` is a type and a shape."""
        results = [self.main.output(*output) for output in outputs]
        self.main.add(f"Signal{name}", inputs, results, customOptions=list(flexbuffers.Dumps(options)))
        return self

    def on_tflite_micro(self):
        """For each frame, all the outputs."""
        runner = runtime.Interpreter.from_bytes(self.bytes(), arena_size=1 << 22)
        results = []
        for frame in zip(*self.streams, strict=True):
            for index, array in enumerate(frame):
                runner.set_input(np.asarray(array), index)
            runner.invoke()
            results.append([runner.get_output(index).copy() for index in range(len(self.main.table.outputs))])
        return results

    def expect(self, got, want):
        """Holds one frame's outputs to TFLite Micro's, which leaves a frame unwritten until it calls it valid."""
        assert [(array.dtype, array.shape) for array in got] == [(array.dtype, array.shape) for array in want]
        for other, wanted in zip(got[1:], want[1:], strict=True):
            np.testing.assert_array_equal(other, wanted)
        if want[-1].dtype != np.bool_ or want[-1]:
            expected = np.zeros_like(want[0])
            expected[self.written] = want[0][self.written]
            np.testing.assert_array_equal(got[0], expected)


def type_code(dtype):
    return getattr(schema.TensorType, np.dtype(dtype).name.upper())


def window(shape=(2, 37), weights=37, dtype=np.int16, **options):
    model = SignalModel()
    inputs = [model.noise(dtype, *shape), model.main.constant(model.numbers(np.int16, weights))]
    return model.signal("Window", inputs, (np.int16, shape), **{"shift": 12} | options)


def auto_scale():
    model = SignalModel()
    frames = [model.random.integers(-(2**bits), 2**bits, 9) for bits in range(16)]
    frames += [[0] * 9, [30000, -32768, *range(7)], [*range(8), -32768], [1, -32768] + [-5] * 7, [-16384] * 9]
    return model.signal("FftAutoScale", [model.stream(np.int16(frames))], (np.int16, [9]), (np.int32, []))


def fourier(name, dtype, length, given=None, declared=None, **options):
    model = SignalModel(length)
    inputs, outputs = (length, length + 2) if name == "Rfft" else (length + 2, length)
    frames = model.numbers(dtype, FRAMES, 2, given or inputs)
    if dtype != np.float32:
        # Full scale, where sums wrap.
        frames[:4] = np.where(frames[:4] < 0, np.iinfo(dtype).min, np.iinfo(dtype).max)
    options = {"T": type_code(dtype), "fft_length": length} | options
    return model.signal(name, [model.stream(frames)], (dtype, [2, declared or outputs]), **options)


def energy(first=3, last=120, parts=258):
    model = SignalModel()
    model.written = slice(first, last)
    x = model.noise(np.int16, parts)
    return model.signal("Energy", [x], (np.uint32, [parts // 2]), start_index=first, end_index=last)


def filter_bank(bins=(2, 4, 9, 9, 20), starts=(0, 4, 8, 8, 20), widths=(4, 4, 0, 12, 9), channels=4, padding=0):
    model = SignalModel()
    weights = model.numbers(np.int16, 2, 29)
    weights[:, 29 - padding :] = 0
    tables = [model.main.constant(np.int16(table)) for table in (*weights, bins, starts, widths)]
    inputs = [model.noise(np.uint32, 29), *tables]
    return model.signal("FilterBank", inputs, (np.uint64, [channels]), num_channels=channels)


def square_root(bits=(0, 0, 0, 0, 1, 2, 3, 7, 14, 15, 31, 0)):
    model = SignalModel()
    frames = model.numbers(np.uint64, FRAMES, 200)
    roots = [1, 2, 255, 65534, 65535, 65536, 2**31, 2**32 - 2, 2**32 - 1]
    frames[0, :45] = [root * root + extra for root in roots for extra in (-1, 0, root, root + 1, 2 * root)]
    return model.signal(
        "FilterBankSquareRoot", [model.stream(frames), model.stream(np.int32(bits))], (np.uint32, [200])
    )


def subtraction(**options):
    model = SignalModel()
    usual = {"smoothing": 409, "one_minus_smoothing": 15975, "smoothing_bits": 10, "spectral_subtraction_bits": 14}
    usual |= {"alternate_smoothing": 983, "alternate_one_minus_smoothing": 15401, "min_signal_remaining": 819}
    usual |= {"num_channels": 41, "clamping": False}
    outputs = [(np.uint32, [41])] * 2
    return model.signal("FilterBankSpectralSubtraction", [model.noise(np.uint32, 41)], *outputs, **usual | options)


def gain_control(shift=6, gains=125):
    model = SignalModel(shift)
    table = model.main.constant(model.numbers(np.int16, gains))
    inputs = [model.noise(np.uint32, 500), model.noise(np.uint32, 500), table]
    return model.signal("PCAN", inputs, (np.uint32, [500]), snr_shift=shift)


def log(bits=3, scale=64, frames=None):
    model = SignalModel()
    x = model.noise(np.uint32, 4096) if frames is None else model.stream(np.uint32(frames))
    return model.signal("FilterBankLog", [x], (np.int16, [4096]), input_correction_bits=bits, output_scale=scale)


def delay(length, shape=(2, 5), dtype=np.int16):
    model = SignalModel()
    return model.signal("Delay", [model.noise(dtype, *shape)], (dtype, shape), delay_length=length)


def framer(size, step, prefill, shape):
    model = SignalModel()
    outputs = (np.int16, [*shape[:-1], shape[-1] // max(step, 1), size]), (np.bool_, [])
    return model.signal(
        "Framer", [model.noise(np.int16, *shape)], *outputs, frame_size=size, frame_step=step, prefill=prefill
    )


def stacker(left, right, step, channels=3):
    model = SignalModel()
    options = {"stacker_left_context": left, "stacker_right_context": right, "stacker_step": step}
    outputs = (np.int16, [3 * (left + right + 1)]), (np.bool_, [])
    return model.signal("Stacker", [model.noise(np.int16, 3)], *outputs, num_channels=channels, **options)


def overlap_add(dtype, step, shape):
    model = SignalModel()
    output = (dtype, [*shape[:-2], shape[-2] * step])
    return model.signal("OverlapAdd", [model.noise(dtype, *shape)], output, T=type_code(dtype), frame_step=step)
