"""inlay and its peers behind one interface: load a model, give its outputs, and time it."""

import importlib.metadata
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
WARM_UP_RUNS = 3


@dataclass
class Job:
    model: Path
    inputs: dict[str, Array]
    threads: int
    exact_int8: bool


@dataclass
class Loaded:
    # Those of the first run, since a model may have state.
    outputs: list[Array]
    # Takes a number of runs.
    median_ms: Callable[[int], float]


def call_inlay(program: Path, *arguments: str | Path) -> Any:
    done = subprocess.run([program, *arguments, "--json"], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip() or f"{program} ended with status {done.returncode}")
    return json.loads(done.stdout)


def load_inlay(program: Path, job: Job) -> Loaded:
    common = [str(job.model), f"--threads={job.threads}"]
    common += [f"--shape={name}={'x'.join(map(str, array.shape))}" for name, array in job.inputs.items() if array.ndim]
    with tempfile.TemporaryDirectory() as folder:
        given = []
        for index, (name, array) in enumerate(job.inputs.items()):
            np.save(f"{folder}/{index}.npy", array)
            given.append(f"--input={name}={folder}/{index}.npy")
        report = call_inlay(program, "run", *common, *given, "--output-dir", folder)
        outputs = [np.load(output["file"]) for output in report["outputs"]]
    return Loaded(outputs, lambda runs: float(call_inlay(program, "bench", *common, f"--runs={runs}")["median_ms"]))


def timed_here(outputs: list[Array], run: Callable[[], object]) -> Loaded:
    """As `inlay bench` does it. `run` should copy no input or output, so that Python adds only the call."""

    def median_ms(runs: int) -> float:
        times = []
        for _ in range(WARM_UP_RUNS + runs):
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
        return 1e3 * statistics.median(times[WARM_UP_RUNS:])

    return Loaded(outputs, median_ms)


def load_onnx_runtime(job: Job) -> Loaded:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job.threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.x64quantprecision", str(int(job.exact_int8)))
    session = onnxruntime.InferenceSession(str(job.model), options, providers=["CPUExecutionProvider"])
    binding = session.io_binding()
    for name, array in job.inputs.items():
        binding.bind_cpu_input(name, array)
    for output in session.get_outputs():
        binding.bind_output(output.name)
    return timed_here(session.run(None, job.inputs), lambda: session.run_with_iobinding(binding))


def load_openvino(job: Job) -> Loaded:
    # Without this module, importing OpenVINO sends no usage statistics.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    model = core.read_model(job.model)
    model.reshape({index: list(array.shape) for index, array in enumerate(job.inputs.values())})
    # Left alone, it computes in bfloat16 or half where the processor can.
    settings = {"INFERENCE_NUM_THREADS": job.threads, "PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    outputs = list(request.infer(list(job.inputs.values())).values())
    return timed_here(outputs, lambda: request.infer(share_outputs=True))


def load_litert(job: Job) -> Loaded:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(job.model), num_threads=job.threads)
    inputs = [(port["index"], job.inputs[port["name"]]) for port in interpreter.get_input_details()]
    for index, array in inputs:
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    for index, array in inputs:
        interpreter.set_tensor(index, array)
    interpreter.invoke()
    return timed_here(
        [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()], interpreter.invoke
    )


@dataclass
class Peer:
    name: str
    package: str
    suffix: str
    load: Callable[[Job], Loaded]

    def version(self) -> str | None:
        return next((found.version for found in importlib.metadata.distributions(name=self.package)), None)


PEERS = [
    Peer("ONNX Runtime", "onnxruntime", ".onnx", load_onnx_runtime),
    Peer("OpenVINO", "openvino", ".onnx", load_openvino),
    Peer("LiteRT", "ai-edge-litert", ".tflite", load_litert),
]
