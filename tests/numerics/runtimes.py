"""Builds small models, and runs them in Tenon and in their formats' home runtimes."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray
from onnx import helper, numpy_helper

import tenon

Array: TypeAlias = NDArray[Any]

# The lists of backends that each test runs on, with spaces between them.
BACKEND_LISTS = os.environ.get("TENON_TEST_BACKENDS", "CpuRef CpuAcc,CpuRef").split()

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(4)


class OnnxGraph:
    """A graph under construction. Tensors are known by the name that adding them returns."""

    def __init__(self, opset: int = 21) -> None:
        self.opset = opset
        self.graph = onnx.GraphProto(name="test")
        self.feed: dict[str, Array] = {}

    def input(self, values: Array) -> str:
        name = f"input_{len(self.feed)}"
        self.feed[name] = values
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        self.graph.input.append(helper.make_tensor_value_info(name, kind, values.shape))
        return name

    def constant(self, values: Any) -> str:
        name = f"constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input that is no name is a constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        name = f"node_{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def model(self) -> onnx.ModelProto:
        """Its output is the last node's."""
        opsets = [helper.make_opsetid("", self.opset)]
        opsets += [helper.make_opsetid(domain, 1) for domain in {node.domain for node in self.graph.node} - {""}]
        model = helper.make_model(self.graph, opset_imports=opsets, ir_version=10)
        model.graph.output.append(helper.make_empty_tensor_value_info(self.graph.node[-1].output[0]))
        return model

    def in_onnx_runtime(self) -> Array:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(self.model().SerializeToString(), options)
        return np.asarray(session.run(None, self.feed)[0])

    def in_tenon(self) -> Iterator[Array]:
        return in_tenon(self.model().SerializeToString(), list(self.feed.values()))


def one_node(operator: str, *inputs: Array, opset: int = 21, **attributes: Any) -> OnnxGraph:
    """None of its inputs is a constant."""
    graph = OnnxGraph(opset)
    graph.node(operator, *map(graph.input, inputs), **attributes)
    return graph


def in_tenon(model: bytes, inputs: Sequence[Array]) -> Iterator[Array]:
    """The first output, on each list of backends."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        path.write_bytes(model)
        for backends in BACKEND_LISTS:
            yield tenon.load(path, backends, threads=1)(*inputs)[0]


def in_litert(model: bytes, inputs: Sequence[Array]) -> Array:
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    for port, values in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(port["index"], values)
    interpreter.invoke()
    return np.asarray(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))


def check(results: Iterator[Array], expected: Array, *, rtol: float = 0, atol: float = 0) -> None:
    """Integers and quantized values must also be the same on all backends."""
    first, *others = results
    for actual in (first, *others):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if rtol == atol == 0:
            np.testing.assert_array_equal(actual, expected)
        else:
            np.testing.assert_allclose(actual.astype(np.float64), expected, rtol=rtol, atol=atol)
        assert actual.dtype.kind == "f" or np.array_equal(actual, first)
