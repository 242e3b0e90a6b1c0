"""Synthetic recordings of words, as the features that TFLite Micro computes for them."""

import subprocess
from dataclasses import dataclass

import numpy as np
from front_end import FEATURE_SCALE, FEATURE_ZERO_POINT, RATE, STEP, front_end
from numpy.typing import NDArray
from tflite_micro import runtime

# Class 0 is everything else.
KEYWORDS = ["yes", "no", "stop", "go"]
OTHER_WORDS = (
    "zero one two three four five six seven eight nine up down left right on off hello please thanks water window "
    "light music open close start step shop top guess less yet now not new gate good so though the and is"
)
ACCENTS = ["en-us", "en-gb", "en-gb-scotland", "en-gb-x-rp", "en-029"]
WORDS_PER_RECORDING = 8
FRAMES_PER_RECORDING = 600


@dataclass
class Word:
    label: int
    # In frames.
    start: int
    end: int


def say(word: str, voice: str, random: np.random.Generator) -> NDArray[np.float64]:
    """With a peak of 1, and no silence around it."""
    manner = ["-s", str(random.integers(130, 210)), "-p", str(random.integers(25, 75))]
    speak = ["espeak-ng", "--stdout", "-v", f"{random.choice(ACCENTS)}+{voice}", *manner]
    wave = subprocess.check_output([*speak, word + str(random.choice([".", "?", "!", ","]))])
    raw = subprocess.check_output(f"sox -V1 -D - -t f64 -r {RATE} - gain -3".split(), input=wave)
    samples = np.frombuffer(raw, np.float64)
    samples = samples / np.abs(samples).max()
    loud = np.flatnonzero(np.abs(samples) > 0.02)
    return np.asarray(samples[loud[0] : loud[-1]])


def features_of(samples: NDArray[np.int16]) -> NDArray[np.float32]:
    interpreter = runtime.Interpreter.from_bytes(front_end(), arena_size=1 << 16)
    rows = []
    for frame in samples.reshape(-1, STEP):
        interpreter.set_input(frame, 0)
        interpreter.invoke()
        rows.append(interpreter.get_output(0).astype(np.float32))
    return np.asarray((np.array(rows) - FEATURE_ZERO_POINT) * FEATURE_SCALE, np.float32)


def record(voices: list[str], random: np.random.Generator) -> tuple[NDArray[np.float32], list[Word]]:
    """Words with pauses between them, of which half are keywords, over noise that ranges from none to loud."""
    samples = random.normal(0, 10 ** random.uniform(-1, 2.3), FRAMES_PER_RECORDING * STEP)
    words = []
    end = RATE // 2
    for _ in range(WORDS_PER_RECORDING):
        label = int(random.integers(2) * random.integers(1, len(KEYWORDS) + 1))
        text = KEYWORDS[label - 1] if label else str(random.choice(OTHER_WORDS.split()))
        sound = say(text, str(random.choice(voices)), random)
        start = end + int(random.uniform(0.3, 0.8) * RATE)
        end = start + len(sound)
        if end + RATE // 2 > len(samples):
            break
        samples[start:end] += sound * 10 ** random.uniform(3.3, 4.5)
        words.append(Word(label, start // STEP, end // STEP))
    return features_of(samples.clip(-32767, 32767).round().astype(np.int16)), words
