"""TFLite's weights of 4 bits, with scales for blocks or for channels."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from runtimes import check, in_litert, in_tenon

import tenon
from tools.narrow_seeds import blockwise_model, nibble_constant
from tools.tflite_writer import ModelWriter, Quantization

RANDOM = np.random.default_rng(0)
LEVELS = RANDOM.integers(-8, 8, (160, 128), np.int8)
SCALES = RANDOM.uniform(0.01, 0.1, (160, 4)).astype(np.float16)
REALS = LEVELS * np.repeat(SCALES.astype(np.float32), 32, 1)
ROWS = RANDOM.uniform(-1, 1, (3, 128)).astype(np.float32)


def workloads(model, x):
    return [step.workload for step in tenon.load(model, "CpuAcc", threads=1).profile(x, runs=1)]


def test_a_dense_layer_with_blockwise_weights():
    model = blockwise_model("FULLY_CONNECTED", ROWS, LEVELS, SCALES)
    check(in_tenon(model, [ROWS]), ROWS @ REALS.T, atol=1e-5)

    # LiteRT has no reference kernel for it, and its fast ones also quantize the input.
    interpreter = Interpreter(model_content=model, num_threads=1)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], ROWS)
    interpreter.invoke()
    check(in_tenon(model, [ROWS]), interpreter.get_tensor(interpreter.get_output_details()[0]["index"]), atol=0.05)
    assert workloads(model, ROWS) == ["NeonBlockDenseFloat32"]


def test_a_blockwise_embedding_table():
    rows = np.array([159, 0, 7], np.int32)
    model = blockwise_model("EMBEDDING_LOOKUP", rows, LEVELS, SCALES)
    check(in_tenon(model, [rows]), in_litert(model, [rows]))
    assert "NeonGatherUInt8" in workloads(model, rows)


def test_blockwise_weights_through_dequantize():
    x = np.ones((160, 128), np.float32)
    check(in_tenon(blockwise_model("DEQUANTIZE", x, LEVELS, SCALES), [x]), REALS + 1)


def test_scales_that_do_not_suit_the_blocks_are_refused():
    with pytest.raises(ValueError, match=r"FULLY_CONNECTED.*\[160,3\]"):
        tenon.load(blockwise_model("FULLY_CONNECTED", ROWS, LEVELS, SCALES[:, :3].copy(), block=32))


def test_four_bits_with_a_scale_for_each_channel_stay_four_bits():
    writer, scales = ModelWriter(), SCALES[:, 0].astype(np.float32)
    x, y = writer.tensor("x", ROWS.shape, np.float32, None), writer.tensor("y", (3, 160), np.float32, None)
    weights = nibble_constant(writer, LEVELS, Quantization(scales))
    model = writer.finish(
        [x], [writer.operator("FULLY_CONNECTED", [x, weights, -1], y, schema.FullyConnectedOptionsT())]
    )
    check(in_tenon(model, [ROWS]), ROWS @ (LEVELS * scales[:, None]).T, atol=1e-5)
    assert workloads(model, ROWS) == ["NeonBlockDenseFloat32"]
