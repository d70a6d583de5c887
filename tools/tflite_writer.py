"""Writes small .tflite models, with the schema classes that come with LiteRT."""

from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, DTypeLike, NDArray

TENSOR_TYPES = {
    "float64": schema.TensorType.FLOAT64,
    "float32": schema.TensorType.FLOAT32,
    "float16": schema.TensorType.FLOAT16,
    "complex64": schema.TensorType.COMPLEX64,
    "int64": schema.TensorType.INT64,
    "uint32": schema.TensorType.UINT32,
    "int32": schema.TensorType.INT32,
    "int16": schema.TensorType.INT16,
    "int8": schema.TensorType.INT8,
    "uint8": schema.TensorType.UINT8,
    "bool": schema.TensorType.BOOL,
}


@dataclass(frozen=True)
class Quantization:
    """real = scale * (stored - offset). Several scales go along the first axis."""

    scale: ArrayLike
    offset: int = 0


class ModelWriter:
    """A graph under construction. Tensors are known by the index that adding them returns."""

    def __init__(self) -> None:
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()])

    def tensor(self, name: str, shape: tuple[int, ...], dtype: DTypeLike, quantization: Quantization | None) -> int:
        tensor = schema.TensorT(name=name, shape=list(shape), type=TENSOR_TYPES[np.dtype(dtype).name])
        if quantization:
            scales = np.atleast_1d(quantization.scale).tolist()
            offsets = [quantization.offset] * len(scales)
            tensor.quantization = schema.QuantizationParametersT(scale=scales, zeroPoint=offsets)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def constant(self, name: str, values: NDArray[Any], quantization: Quantization | None) -> int:
        index = self.tensor(name, values.shape, values.dtype, quantization)
        self.graph.tensors[index].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return index

    def operator(self, name: str, inputs: list[int], output: int, options: object = None) -> int:
        """Adds a builtin operator such as "CONV_2D", with one of the schema's option objects. Returns `output`."""
        code = getattr(schema.BuiltinOperator, name)
        operator = schema.OperatorT(opcodeIndex=len(self.model.operatorCodes), inputs=inputs, outputs=[output])
        self.model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code))
        if options:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        self.graph.operators.append(operator)
        return output

    def finish(self, inputs: list[int], outputs: list[int]) -> bytes:
        self.graph.inputs, self.graph.outputs = inputs, outputs
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
