"""CpuAcc's products of narrow weights, on each instruction set and with threads, at sizes that take several tiles."""

import platform

import numpy as np
import pytest
from runtimes import OnnxGraph

import tenon

ARM = ["neon", "neon-dot"]
X86 = ["sse4", "avx2", "avx-vnni", "avx512", "avx512-vnni", "amx"]
INSTRUCTION_SETS = ARM if platform.machine() == "aarch64" else X86
DEPTH, CHANNELS = 421, 203
ROWS = [1, 2, 7, 1, 300]


def load(graph, instruction_set=INSTRUCTION_SETS[-1], **settings):
    """With the first size of the first input free."""
    model = graph.model()
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "rows"
    options = {"CpuAcc": {"MaxInstructionSet": instruction_set}}
    return tenon.load(model.SerializeToString(), "CpuAcc", options=options, **{"threads": 1} | settings)


def workloads(model, x):
    return [step.workload for step in model.profile(x, runs=1)]


def rounded_in_blocks(x, block):
    blocks = np.pad(x, [(0, 0), (0, -DEPTH % block)]).reshape(-1, block)
    scales = np.abs(blocks).max(1, keepdims=True) / np.float32(127)
    return (np.round(blocks / scales) * scales).reshape(len(x), -1)[:, :DEPTH]


def as_bfloat16(values):
    return (values.astype(np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)


def block_dense(random, graph, x, *, bits, block, has_zeros=False, narrow=np.float32, accuracy=0):
    """Adds the layer, and returns what it computes."""
    blocks = -(-DEPTH // block)
    levels = random.integers(0, 2**bits, (CHANNELS, blocks, block), np.uint8)
    levels[0] = 2**bits - 1
    zeros = random.integers(0, 2**bits, (CHANNELS, blocks + blocks % 2), np.uint8)
    scales = narrow(random.uniform(0.1, 1, (CHANNELS, blocks)) / 2**bits).astype(np.float32)

    def packed(values):
        return values if bits == 8 else values[..., ::2] | values[..., 1::2] << 4

    stored_zeros = (zeros[:, :blocks] if bits == 8 else packed(zeros)) if has_zeros else ""
    attributes = {"K": DEPTH, "N": CHANNELS, "bits": bits, "block_size": block, "accuracy_level": accuracy}
    graph.node("MatMulNBits", x, packed(levels), scales, stored_zeros, domain="com.microsoft", **attributes)
    steps = levels.astype(np.float64) - (zeros[:, :blocks, None] if has_zeros else 2 ** (bits - 1))
    weights = (steps * scales[..., None]).reshape(CHANNELS, -1)[:, :DEPTH]
    return lambda values: (rounded_in_blocks(values, block) if accuracy else values) @ weights.T


def half_dense(random, graph, x):
    weights = random.normal(size=(DEPTH, CHANNELS)).astype(np.float16)
    graph.node("MatMul", x, graph.node("Cast", weights, to=1))
    return lambda values: values @ weights.astype(np.float64)


def bfloat_dense(random, graph, x):
    weights = as_bfloat16(random.normal(size=(CHANNELS, DEPTH)))
    graph.node("Gemm", x, weights, transB=1)
    return lambda values: values @ weights.T.astype(np.float64)


def byte_dense(random, graph, x):
    weights = random.integers(0, 256, (DEPTH, CHANNELS), np.uint8)
    graph.node("MatMul", x, graph.node("DequantizeLinear", weights, np.float32(0.01), np.uint8(99)))
    return lambda values: values @ ((weights - 99.0) * np.float32(0.01))


def column_dense(random, graph, x):
    weights, zeros = random.integers(0, 256, (DEPTH, CHANNELS), np.uint8), random.integers(0, 256, CHANNELS, np.uint8)
    scales = random.uniform(0.01, 0.02, CHANNELS).astype(np.float32)
    graph.node("MatMul", x, graph.node("DequantizeLinear", weights, scales, zeros))
    return lambda values: values @ ((weights.astype(np.float64) - zeros) * scales)


def dynamic_dense(random, graph, x):
    weights = random.integers(-128, 128, (DEPTH, CHANNELS), np.int8)
    zeros, scales = random.integers(-9, 9, CHANNELS, np.int8), random.uniform(0.01, 0.02, CHANNELS).astype(np.float32)
    graph.node("DynamicQuantizeMatMul", x, weights, scales, zeros, domain="com.microsoft")

    def compute(values):
        scale = (max(values.max(), 0) - min(values.min(), 0)) / np.float32(255)
        zero = np.round(-min(values.min(), 0) / scale)
        steps = np.clip(np.round(values / scale) + zero, 0, 255) - zero
        return steps @ (weights.astype(np.float64) - zeros) * scale * scales

    return compute


LAYERS = {
    "4 bits": (block_dense, {"bits": 4, "block": 32, "narrow": as_bfloat16}),
    "4 bits with zero points": (block_dense, {"bits": 4, "block": 128, "has_zeros": True, "narrow": np.float16}),
    "8 bits": (block_dense, {"bits": 8, "block": 16}),
    "8 bits with zero points": (block_dense, {"bits": 8, "block": 64, "has_zeros": True}),
    "4 bits by bytes": (block_dense, {"bits": 4, "block": 32, "accuracy": 4, "narrow": np.float16}),
    "long blocks by bytes": (block_dense, {"bits": 4, "block": 256, "has_zeros": True, "accuracy": 4}),
    "8 bits by bytes": (block_dense, {"bits": 8, "block": 16, "has_zeros": True, "accuracy": 4}),
    "halves": (half_dense, {}),
    "bfloat16": (bfloat_dense, {}),
    "dequantized bytes": (byte_dense, {}),
    "a zero point for each column": (column_dense, {}),
    "dynamic": (dynamic_dense, {}),
}


def dense_layer(name):
    """With a bias and a sum with a second reading of the input after it."""
    random, graph = np.random.default_rng(5), OnnxGraph()
    x = graph.input(np.zeros((1, DEPTH), np.float32))
    side = graph.node("Slice", x, [0], [CHANNELS], [1])
    add, arguments = LAYERS[name]
    product = add(random, graph, x, **arguments)
    bias = random.normal(size=CHANNELS).astype(np.float32)
    graph.node("Add", graph.node("Relu", graph.node("Add", graph.graph.node[-1].output[0], bias)), side)
    return graph, lambda values: np.maximum(product(values) + bias, 0) + values[:, :CHANNELS]


def random_rows(rows):
    x = np.random.default_rng(rows).normal(size=(rows, DEPTH)).astype(np.float32)
    x[-1, :128] = 4  # with a channel of the highest levels, the largest sums that there are
    return x


def check_close(actual, expected, share=1e-5):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=share * np.abs(expected).max())


@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
@pytest.mark.parametrize("name", LAYERS)
def test_a_dense_layer_is_right_for_any_rows_and_the_same_with_threads(name, instruction_set):
    graph, compute = dense_layer(name)
    alone, shared = load(graph, instruction_set), load(graph, instruction_set, threads=3)
    for x in map(random_rows, ROWS):
        check_close(alone(x)[0], compute(x))
        np.testing.assert_array_equal(shared(x)[0], alone(x)[0])


@pytest.mark.parametrize("name", LAYERS)
def test_a_dense_layer_is_one_step_and_is_the_same_once_saved_or_unfused(name):
    graph, _ = dense_layer(name)
    model, x = load(graph), random_rows(7)
    assert [step.count("+") for step in workloads(model, x) if "Slice" not in step] == [1]
    saved = tenon.load(model._core.to_bytes(), "CpuAcc", threads=1)
    np.testing.assert_array_equal(saved(x)[0], model(x)[0])
    np.testing.assert_array_equal(load(graph, fusion=False)(x)[0], model(x)[0])


@pytest.mark.parametrize("name", LAYERS)
def test_a_nan_stays_in_its_row_unless_the_whole_input_has_one_scale(name):
    x = random_rows(3)
    x[1, 300] = np.nan
    is_nan = np.isnan(load(dense_layer(name)[0])(x)[0])
    assert is_nan[1].all()
    assert (is_nan[[0, 2]] == (name == "dynamic")).all()


@pytest.mark.parametrize("name", ["dequantized bytes", "a zero point for each column"])
def test_dequantized_weights_stay_bytes(name):
    assert "NeonBlockDenseFloat32+Addition" in workloads(load(dense_layer(name)[0]), random_rows(2))


def test_fast_precision_rounds_the_input_of_blocks_to_bytes():
    graph, compute = dense_layer("4 bits")
    x = random_rows(7)
    expected = compute(rounded_in_blocks(x, 32)) - rounded_in_blocks(x, 32)[:, :CHANNELS] + x[:, :CHANNELS]
    check_close(load(graph, precision="fast")(x)[0], expected)


@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_sums_of_the_most_extreme_bytes_are_exact(dtype, instruction_set):
    random, graph, limits = np.random.default_rng(6), OnnxGraph(), np.iinfo(dtype)
    x, weights = (random.choice([limits.min, limits.max], shape).astype(dtype) for shape in [(29, 4099), (4099, 70)])
    x[0], x[1], weights[:, 0], weights[:, 1] = limits.min, limits.max, limits.min, limits.max
    graph.node("MatMulInteger", graph.input(x), weights, dtype(limits.max), dtype(limits.min))
    expected = (x.astype(np.int64) - limits.max) @ (weights.astype(np.int64) - limits.min)
    np.testing.assert_array_equal(load(graph, instruction_set, threads=2)(x)[0], expected)


@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
def test_sums_of_nibbles_are_right_for_the_largest_inputs_with_any_signs(instruction_set):
    signs = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32) * 2 - 1
    x = np.tile(signs, DEPTH)[:, :DEPTH]
    graph = OnnxGraph()
    compute = block_dense(np.random.default_rng(7), graph, graph.input(x), bits=4, block=32, accuracy=4)
    check_close(load(graph, instruction_set)(x)[0], compute(x))


def test_dynamically_quantized_convolutions_keep_their_channels_last():
    random, graph = np.random.default_rng(7), OnnxGraph()
    image = random.normal(size=(1, 8, 9, 9)).astype(np.float32)
    x = graph.input(image)
    for _ in range(3):
        values = graph.node("DynamicQuantizeLinear", x)
        graph.graph.node[-1].output.extend([f"{values}_scale", f"{values}_zero"])
        weights = random.integers(0, 256, (8, 8, 3, 3), np.uint8)
        sums = graph.node("ConvInteger", values, weights, f"{values}_zero", np.uint8(128), pads=[1] * 4)
        scale = graph.node("Mul", f"{values}_scale", np.float32(0.002))
        x = graph.node("Relu", graph.node("Mul", graph.node("Cast", sums, to=1), scale))
    model = load(graph)
    np.testing.assert_array_equal(model(image)[0], graph.in_onnx_runtime())
    assert sum("Transpose" in step for step in workloads(model, image)) == 2


@pytest.mark.parametrize("is_constant_channel", [True, False])
@pytest.mark.parametrize("groups", [None, 1, 2, 8])
def test_a_bias_near_the_end_of_int32_stays_on_the_backend_and_gives_the_same_bytes(groups, is_constant_channel):
    random, graph = np.random.default_rng(8), OnnxGraph()
    x = random.integers(0, 256, (2, 8, 7, 6) if groups else (50, 8 * 9), np.uint8)
    weights = random.integers(-127, 128, (8, 8 // groups, 3, 3) if groups else (8, 8 * 9), np.int8)
    biases = random.integers(-9000, 9000, 8, np.int32)
    biases[:2] = 2**31 - 1000, 1000 - 2**31
    scales = np.full(8, 2.0**-9, np.float32)
    scales[:2] = (100 if is_constant_channel else 100.5) * 2.0**-31  # the latter is halfway between two outputs
    inputs = [
        graph.node("DequantizeLinear", graph.input(x), np.float32(1), np.uint8(120)),
        graph.node("DequantizeLinear", weights, scales, axis=0),
        graph.node("DequantizeLinear", biases, scales, axis=0),
    ]
    if groups:
        product = graph.node("Conv", *inputs, group=groups, pads=[1, 0, 1, 2])
    else:
        product = graph.node("Gemm", *inputs, transB=1)
    graph.node("QuantizeLinear", product, np.float32(1), np.uint8(128))

    model, expected = load(graph), tenon.load(graph.model().SerializeToString(), "CpuRef")(x)[0]
    np.testing.assert_array_equal(model(x)[0], expected)
    assert len(np.unique(expected[:, 0])) == (1 if is_constant_channel else 2)
    assert any("QAsymmU8" in step and ("Conv" in step or "Fully" in step) for step in workloads(model, x)) == (
        is_constant_channel
    )


def test_a_table_of_bfloat16_numbers_is_picked_from_as_16_bits():
    table = as_bfloat16(np.random.default_rng(9).normal(size=(4100, 128)))
    table[0, :4] = np.inf, -0.0, np.nan, -(2.0**-133)
    graph, rows = OnnxGraph(), np.array([[0, -1, 77]])
    graph.node("Gather", table, graph.input(rows))
    model = load(graph)
    assert model(rows)[0].tobytes() == table[rows].tobytes()
    assert workloads(model, rows)[0] == "NeonGatherInt16"
