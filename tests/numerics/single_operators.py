"""Runs a model of one operator, with any number of outputs, in Tenon and in its format's home runtime."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper
from runtimes import BACKEND_LISTS, Array, check

import tenon
from tools.check_delegate import delegated, run
from tools.tflite_writer import ModelWriter, Quantization


@dataclass(frozen=True)
class Fed:
    """An input that the caller gives. Any other is a constant, or is left out if it is None."""

    values: Array
    free_axes: tuple[int, ...] = ()
    quantization: Quantization | None = None


@dataclass(frozen=True)
class Stored:
    """A TFLite tensor with more than values. Without those it is an output or, with a shape, a variable."""

    dtype: DTypeLike
    quantization: Quantization | None = None
    shape: tuple[int, ...] = ()
    values: Array | None = None


def feed_of(inputs: Sequence[Any]) -> list[Array]:
    return [np.asarray(given.values) for given in inputs if isinstance(given, Fed)]


def loaded(model: bytes) -> Iterator[tenon.Model]:
    """On each list of backends."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        path.write_bytes(model)
        for backends in BACKEND_LISTS:
            yield tenon.load(path, backends, threads=1)


def check_outputs(results: Sequence[Sequence[Array]], expected: Sequence[Array], **tolerance: float) -> None:
    for index, wanted in enumerate(expected):
        check((outputs[index] for outputs in results), np.asarray(wanted), **tolerance)


def onnx_node(operator: str, inputs: Sequence[Any], outputs: int = 1, opset: int = 21, **attributes: Any) -> bytes:
    names = ["" if given is None else f"input_{slot}" for slot, given in enumerate(inputs)]
    results = [f"output_{slot}" for slot in range(outputs)]
    domain, _, name = operator.rpartition(".")
    graph = helper.make_graph([helper.make_node(name, names, results, domain=domain, **attributes)], "test", [], [])
    graph.output.extend(map(helper.make_empty_tensor_value_info, results))
    for name, given in zip(names, inputs, strict=True):
        if isinstance(given, Fed):
            values = np.asarray(given.values)
            shape = [f"{name}_{axis}" if axis in given.free_axes else size for axis, size in enumerate(values.shape)]
            graph.input.append(
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(values.dtype), shape)
            )
        elif given is not None:
            graph.initializer.append(numpy_helper.from_array(np.asarray(given), name))
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())


def in_onnx_runtime(model: bytes, feed: Sequence[Array]) -> list[Array]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    return list(session.run(None, {port.name: values for port, values in zip(session.get_inputs(), feed, strict=True)}))


def check_node(operator: str, inputs: Sequence[Any], outputs: int = 1, atol: float = 0, **attributes: Any) -> None:
    model, feed = onnx_node(operator, inputs, outputs, **attributes), feed_of(inputs)
    check_outputs([ours(*feed) for ours in loaded(model)], in_onnx_runtime(model, feed), atol=atol)


def tflite_operator(name: str, inputs: Sequence[Any], outputs: Sequence[Any], options: object = None) -> bytes:
    """Each output is a type or a Stored."""
    writer = ModelWriter()

    def add(given: Any) -> int:
        if given is None:
            return -1
        if isinstance(given, Fed):
            values = np.asarray(given.values)
            return writer.tensor("input", values.shape, values.dtype, given.quantization)
        if not isinstance(given, Stored):
            return writer.constant("constant", np.asarray(given), None)
        if given.values is not None:
            return writer.constant("constant", given.values, given.quantization)
        index = writer.tensor("state", given.shape, given.dtype, given.quantization)
        writer.graph.tensors[index].isVariable = True
        return index

    sources = [add(given) for given in inputs]
    kinds = [given if isinstance(given, Stored) else Stored(given) for given in outputs]
    results = [writer.tensor("output", kind.shape, kind.dtype, kind.quantization) for kind in kinds]
    writer.operator(name, sources, results[0], options)
    writer.graph.operators[0].outputs = results
    return writer.finish(
        [index for index, given in zip(sources, inputs, strict=True) if isinstance(given, Fed)], results
    )


def check_tflite(model: bytes, feed: Sequence[Array], runs: int = 1, atol: float = 0) -> None:
    """Any state lasts from run to run, and the last run's outputs are compared. It also goes through the delegate."""
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    for _ in range(runs):
        for port, values in zip(interpreter.get_input_details(), feed, strict=True):
            interpreter.set_tensor(port["index"], values)
        interpreter.invoke()
    expected = [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]
    sessions = [ours.session() for ours in loaded(model)]
    results = [[session(*map(as_parts, feed)) for _ in range(runs)][-1] for session in sessions]
    interpreter = delegated(model, backends="CpuRef", disable_tflite_runtime_fallback=True)
    results.append([as_parts(values) for values in [run(interpreter, feed) for _ in range(runs)][-1]])
    check_outputs(results, [as_parts(values) for values in expected], atol=atol)


def as_parts(values: Array) -> Array:
    """Complex numbers as Tenon takes and gives them."""
    return np.stack([values.real, values.imag], -1) if np.iscomplexobj(values) else values


def check_builtin(
    name: str, inputs: Sequence[Any], outputs: Sequence[Any], options: object = None, runs: int = 1, atol: float = 0
) -> None:
    check_tflite(tflite_operator(name, inputs, outputs, options), feed_of(inputs), runs, atol)


def reals(*shape: int, seed: int = 0, scale: float = 1) -> Array:
    return np.random.default_rng([seed, *shape]).uniform(-scale, scale, shape).astype(np.float32)


def integers(dtype: DTypeLike, *shape: int, lowest: int = -100, highest: int = 100, seed: int = 0) -> Array:
    return np.asarray(np.random.default_rng([seed, *shape]).integers(lowest, highest, shape)).astype(dtype)
