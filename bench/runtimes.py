"""Tenon and its peers on the CPU, each set up as its users run it for low latency, with its arrays bound beforehand."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import tenon

Run = Callable[[], object]


@dataclass(frozen=True)
class Case:
    name: str
    model: Path
    inputs: dict[str, NDArray[Any]]  # in the model's order
    output_count: int


@dataclass(frozen=True)
class Settings:
    threads: int = 1
    precision: Literal["exact", "fast", "half"] = "exact"  # Tenon's
    peers_in_float32: bool = True  # otherwise OpenVINO picks bf16 or int8 where the processor has them


def read_case(model: Path) -> Case:
    """With the inputs that a case.json beside the model lists, or else with random ones."""
    loaded = tenon.load(model)
    ports = loaded.inputs
    description = model.with_name("case.json")
    if description.exists():
        arrays = [np.load(model.with_name(name)) for name in json.loads(description.read_text())["inputs"]]
    else:
        random = np.random.default_rng(1)
        ranges = [(-1, 1) if np.issubdtype(port.dtype, np.floating) else (0, 128) for port in ports]
        arrays = [
            random.uniform(*each, port.shape).astype(port.dtype) for each, port in zip(ranges, ports, strict=True)
        ]
    name = model.parent.name if model.stem == "model" else model.stem
    inputs = {port.name: array for port, array in zip(ports, arrays, strict=True)}
    return Case(name, model, inputs, len(loaded.outputs))


def load_tenon(case: Case, settings: Settings) -> Run:
    model = tenon.load(case.model, threads=settings.threads, precision=settings.precision)
    inputs = list(case.inputs.values())
    if any(port.is_sized_by_run for port in model.outputs):
        return functools.partial(model, *inputs)
    return functools.partial(model.run_into, list(model(*inputs)), *inputs)


def load_litert(case: Case, settings: Settings) -> Run:
    """With XNNPACK, which is its default."""
    from ai_edge_litert.interpreter import Interpreter

    from tools.check_delegate import set_inputs

    interpreter = Interpreter(model_path=str(case.model), num_threads=settings.threads)
    set_inputs(interpreter, list(case.inputs.values()))
    return lambda: interpreter.invoke()


def load_onnx_runtime(case: Case, settings: Settings) -> Run:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = settings.threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(case.model, options, providers=["CPUExecutionProvider"])
    binding = session.io_binding()
    for name, array in case.inputs.items():
        binding.bind_cpu_input(name, array)
    for port in session.get_outputs():
        binding.bind_output(port.name)
    return functools.partial(session.run_with_iobinding, binding)


def load_openvino(case: Case, settings: Settings) -> Run:
    """With the case's shapes fixed where the model allows it, which is its fastest way."""
    import openvino

    core = openvino.Core()
    model = core.read_model(case.model)
    arrays = list(case.inputs.values())
    if model.is_dynamic():
        model.reshape({index: list(array.shape) for index, array in enumerate(arrays)})
    config = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": settings.threads}
    if settings.peers_in_float32:
        config["INFERENCE_PRECISION_HINT"] = "f32"
        config["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 0  # or it rounds the inputs of layers with narrow weights to int8
    request = core.compile_model(model, "CPU", config).create_infer_request()
    for index, array in enumerate(arrays):
        request.set_input_tensor(index, openvino.Tensor(array))
    return functools.partial(request.infer, share_outputs=True)


@dataclass(frozen=True)
class Runtime:
    name: str
    package: str
    suffixes: tuple[str, ...]  # of the files that it reads
    load: Callable[[Case, Settings], Run]


TENON = Runtime("Tenon", "tenon-nn", (".onnx", ".tflite"), load_tenon)
LITERT = Runtime("LiteRT", "ai-edge-litert", (".tflite",), load_litert)
PEERS = [
    LITERT,
    Runtime("ONNX Runtime", "onnxruntime", (".onnx",), load_onnx_runtime),
    Runtime("OpenVINO", "openvino", (".onnx", ".tflite"), load_openvino),
]
