"""Small models with weights of 4 and 8 bits, which no public test data has. They seed the fuzzers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from tools.tflite_writer import ModelWriter, Quantization


def nibble_constant(writer: ModelWriter, levels: NDArray[np.int8], quantization: Quantization | None) -> int:
    """Adds an INT4 tensor."""
    nibbles = levels.ravel().view(np.uint8) & 15
    index = writer.constant("weights", levels, quantization)
    writer.graph.tensors[index].type = schema.TensorType.INT4
    writer.model.buffers[-1].data = nibbles[::2] | nibbles[1::2] << 4
    return index


def blockwise_model(
    operator: str, x: NDArray[Any], levels: NDArray[np.int8], scales: NDArray[np.float16], block: int | None = None
) -> bytes:
    """A TFLite FULLY_CONNECTED or EMBEDDING_LOOKUP of x with a blockwise matrix, or x plus its DEQUANTIZE."""
    writer = ModelWriter()
    source = writer.tensor("x", x.shape, x.dtype, None)
    weights = nibble_constant(writer, levels, None)
    details = schema.BlockwiseQuantizationT(
        scales=writer.constant("scales", scales, None),
        zeroPoints=-1,
        blockSize=block or levels.shape[1] // scales.shape[1],
    )
    writer.graph.tensors[weights].quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization, details=details
    )
    result = writer.tensor("y", (len(x), levels.shape[operator != "FULLY_CONNECTED"]), np.float32, None)
    if operator == "DEQUANTIZE":
        reals = writer.operator(operator, [weights], writer.tensor("reals", levels.shape, np.float32, None))
        writer.operator("ADD", [source, reals], result)
    elif operator == "FULLY_CONNECTED":
        writer.operator(operator, [source, weights, -1], result, schema.FullyConnectedOptionsT())
    else:
        writer.operator(operator, [source, weights], result)
    return writer.finish([source], [result])


def tflite_block_seeds() -> Iterator[bytes]:
    levels, scales = (np.arange(96, dtype=np.int8) % 16 - 8).reshape(3, 32), np.ones((3, 2), np.float16)
    yield blockwise_model("FULLY_CONNECTED", np.zeros((2, 32), np.float32), levels, scales)
    yield blockwise_model("EMBEDDING_LOOKUP", np.zeros(2, np.int32), levels, scales)


def microsoft_node(operator: str, inputs: list[NDArray[Any]], varying: int = 0, **attributes: Any) -> bytes:
    """An ONNX model of one of ONNX Runtime's operators, all of whose inputs but one are constant."""
    names = [f"input_{slot}" for slot in range(len(inputs))]
    kind = helper.np_dtype_to_tensor_dtype(inputs[varying].dtype)
    graph = helper.make_graph(
        [helper.make_node(operator, names, ["y"], domain="com.microsoft", **attributes)],
        operator,
        [helper.make_tensor_value_info(names[varying], kind, inputs[varying].shape)],
        [helper.make_empty_tensor_value_info("y")],
        [numpy_helper.from_array(values, names[slot]) for slot, values in enumerate(inputs) if slot != varying],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets).SerializeToString())


def onnx_narrow_seeds() -> Iterator[bytes]:
    def some_bytes(*shape: int) -> NDArray[np.uint8]:
        return np.random.default_rng(0).integers(0, 256, shape, np.uint8)

    x, scales, scale = np.ones((2, 27), np.float32), np.ones((3, 2), np.float32), np.ones((), np.float32)
    for bits in (2, 4, 8):
        levels, zeros = some_bytes(3, 2, 2 * bits), some_bytes(3, (bits + 3) // 4)
        blocks: dict[str, Any] = {"bits": bits, "block_size": 16}
        yield microsoft_node("MatMulNBits", [x, levels, scales, zeros], K=27, N=3, accuracy_level=4, **blocks)
        yield microsoft_node("MatMulNBits", [x, levels, scales, scales], K=27, N=3, **blocks)
        table: list[NDArray[Any]] = [levels.reshape(3, -1), np.zeros(2, np.int64), scales, zeros]
        yield microsoft_node("GatherBlockQuantized", table, varying=1, **blocks)
    weights = some_bytes(27, 3)
    yield microsoft_node("DynamicQuantizeMatMul", [x, weights, scales[:, 0], some_bytes(3), scales[:, 1]])
    yield microsoft_node("MatMulIntegerToFloat", [some_bytes(2, 27), weights, scale, scale, some_bytes(), some_bytes()])
