"""ONNX's products of bytes and of blocks, and its tables of blocks, beside ONNX Runtime and NumPy."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from runtimes import OnnxGraph, check

import tenon
from tools.narrow_seeds import onnx_narrow_seeds, tflite_block_seeds

MICROSOFT = "com.microsoft"


@pytest.fixture
def random():
    return np.random.default_rng(3)


def random_bytes(random, shape, dtype=np.uint8):
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def by_the_standard(graph):
    """Without VNNI, ONNX Runtime's sums of bytes saturate."""
    return np.asarray(ReferenceEvaluator(graph.model()).run(None, graph.feed)[0])


def check_sums(graph, expected, share=2e-5):
    check(graph.in_tenon(), expected, atol=share * np.abs(expected).max())


def quantize_dynamically(graph, x):
    values = graph.node("DynamicQuantizeLinear", x)
    graph.graph.node[-1].output.extend([f"{values}_scale", f"{values}_zero"])
    return graph.graph.node[-1].output


@pytest.mark.parametrize("left", [np.uint8, np.int8])
@pytest.mark.parametrize("right", [np.uint8, np.int8])
@pytest.mark.parametrize("zeros", [(), (70,)])
def test_matmul_integer_is_exact(random, left, right, zeros):
    graph = OnnxGraph()
    x, zero = graph.input(random_bytes(random, (2, 7, 301), left)), graph.input(random_bytes(random, (), left))
    graph.node("MatMulInteger", x, random_bytes(random, (301, 70), right), zero, random_bytes(random, zeros, right))
    check(graph.in_tenon(), by_the_standard(graph))


def test_a_relu_after_integer_sums_is_kept(random):
    graph = OnnxGraph()
    weights = random_bytes(random, (20, 9), np.int8)
    graph.node("Relu", graph.node("MatMulInteger", graph.input(random_bytes(random, (3, 20))), weights))
    check(graph.in_tenon(), by_the_standard(graph))


@pytest.mark.parametrize(
    ("image", "taps", "attributes"),
    [
        ((9, 8), (3, 3), {"pads": [1, 1, 1, 1]}),
        ((9, 8), (1, 1), {}),
        ((11, 12), (2, 5), {"pads": [0, 2, 1, 0], "strides": [2, 3], "dilations": [3, 2]}),
        ((17,), (4,), {"pads": [2, 1], "strides": [2]}),
        ((6, 6), (3, 3), {"pads": [1, 1, 1, 1], "group": 2}),
    ],
)
def test_conv_integer_pads_with_a_zero_point_that_only_the_run_knows(random, image, taps, attributes):
    graph = OnnxGraph()
    x, _, zero = quantize_dynamically(graph, graph.input(random.normal(size=(2, 6, *image)).astype(np.float32)))
    weights = random_bytes(random, (10, 6 // attributes.get("group", 1), *taps))
    graph.node("ConvInteger", x, weights, zero, np.uint8(121), **attributes)
    check(graph.in_tenon(), graph.in_onnx_runtime())


@pytest.mark.parametrize("rows", [1, 13])
@pytest.mark.parametrize("scales", [(), (70,)])
@pytest.mark.parametrize("form", ["spelled out", "DynamicQuantizeMatMul", "MatMulIntegerToFloat"])
def test_a_dynamically_quantized_dense_layer(random, rows, scales, form):
    graph = OnnxGraph()
    x = graph.input(random.normal(0.3, size=(1, rows, 99)).astype(np.float32))
    weights, zeros = random_bytes(random, (99, 70)), random_bytes(random, scales)
    scale, bias = random.uniform(0.001, 0.01, scales).astype(np.float32), random.normal(size=70).astype(np.float32)
    if form == "DynamicQuantizeMatMul":
        graph.node(form, x, weights, scale, zeros, bias, domain=MICROSOFT)
    else:
        values, own_scale, zero = quantize_dynamically(graph, x)
        if form == "MatMulIntegerToFloat":
            graph.node(form, values, weights, own_scale, scale, zero, zeros, bias, domain=MICROSOFT)
        else:
            sums = graph.node("Cast", graph.node("MatMulInteger", values, weights, zero, zeros), to=1)
            graph.node("Add", bias, graph.node("Mul", sums, graph.node("Mul", own_scale, scale)))
    check_sums(graph, graph.in_onnx_runtime(), 1e-6)


@pytest.mark.parametrize("values", [[0, 0], [1, 2.5], [-3, -1e-3], [1e-42, -1e-43], [-1e30, 3e30]])
def test_dynamic_quantization_of_unusual_ranges(values):
    graph = OnnxGraph()
    quantize_dynamically(graph, graph.input(np.linspace(*values, 77, dtype=np.float32)))
    check(graph.in_tenon(), graph.in_onnx_runtime())


def matmul_nbits(random, rows, bits, block, zeros, **attributes):
    graph, depth, channels = OnnxGraph(), 200, 70
    blocks = -(-depth // block)
    zero_points = {
        "none": "",
        "packed": random_bytes(random, (channels, -(-blocks * bits // 8))),
        "floats": random.uniform(0, 2**bits, (channels, blocks)).astype(np.float32),
    }[zeros]
    graph.node(
        "MatMulNBits",
        graph.input(random.normal(size=(1, rows, depth)).astype(np.float32)),
        random_bytes(random, (channels, blocks, block * bits // 8)),
        random.uniform(-0.1, 0.1, (channels, blocks)).astype(np.float32),
        zero_points,
        "",
        random.normal(size=channels).astype(np.float32),
        **{"K": depth, "N": channels, "bits": bits, "block_size": block, "domain": MICROSOFT} | attributes,
    )
    return graph


@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize("block", [16, 32, 128])
@pytest.mark.parametrize(
    ("bits", "zeros"), [(bits, zeros) for bits in (2, 4, 8) for zeros in ("none", "packed")] + [(4, "floats")]
)
def test_matmul_nbits(random, rows, bits, block, zeros):
    graph = matmul_nbits(random, rows, bits, block, zeros)
    check_sums(graph, graph.in_onnx_runtime())


@pytest.mark.parametrize("quant_type", [0, 1])
@pytest.mark.parametrize(("depth", "channels", "block"), [(128, 24, 64), (45, 7, 16)])
def test_matmul_bnb4(random, quant_type, depth, channels, block):
    graph, count = OnnxGraph(), depth * channels
    graph.node(
        "MatMulBnb4",
        graph.input(random.normal(size=(2, 3, depth)).astype(np.float32)),
        random_bytes(random, (-(-count // 2),)),
        random.uniform(0.1, 2, -(-count // block)).astype(np.float32),
        **{"K": depth, "N": channels, "block_size": block, "quant_type": quant_type, "domain": MICROSOFT},
    )
    check_sums(graph, graph.in_onnx_runtime())


@pytest.mark.parametrize("zeros", ["none", "packed"])
@pytest.mark.parametrize("bits", [4, 8])
def test_accuracy_level_4_rounds_each_block_of_the_input_to_bytes(bits, zeros):
    graph = matmul_nbits(np.random.default_rng(4), 5, bits, 32, zeros, accuracy_level=4)
    exact = matmul_nbits(np.random.default_rng(4), 5, bits, 32, zeros)
    blocks = np.pad(exact.feed["input_0"], [(0, 0), (0, 0), (0, 24)]).reshape(-1, 32)
    scales = np.abs(blocks).max(1, keepdims=True) / np.float32(127)
    exact.feed["input_0"] = (np.round(blocks / scales) * scales).reshape(1, 5, -1)[..., :200]
    check_sums(graph, exact.in_onnx_runtime())


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("rows", [(50,), (50, 3)])
def test_gather_block_quantized(random, rows, bits, has_zeros):
    graph = OnnxGraph()
    graph.node(
        "GatherBlockQuantized",
        random_bytes(random, (*rows, 128 * bits // 8)),
        graph.input(random.integers(-50, 50, (2, 5))),
        random.uniform(-0.1, 0.1, (*rows, 4)).astype(np.float32),
        random_bytes(random, (*rows, 4 * bits // 8)) if has_zeros else "",
        bits=bits,
        block_size=32,
        quantize_axis=-1,
        domain=MICROSOFT,
    )
    check(graph.in_tenon(), graph.in_onnx_runtime())


@pytest.mark.parametrize("reader", ["MatMul", "Gemm", "Gather"])
@pytest.mark.parametrize(("dtype", "limits"), [(np.int8, (-8, 8)), (np.uint8, (0, 16)), (np.int8, (-128, 128))])
@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("block", [32, 20, 0])
def test_weights_through_dequantize_linear(random, reader, dtype, limits, has_zeros, block):
    graph, axis = OnnxGraph(), 0 if reader == "MatMul" else 1
    shape = [150, 150]
    shape[1 - axis] = 120
    per_block = [-(-size // block) if place == axis else size for place, size in enumerate(shape)] if block else [120]
    weights = graph.node(
        "DequantizeLinear",
        random.integers(*limits, shape).astype(dtype),
        random.uniform(0.01, 0.1, per_block).astype(np.float32),
        random.integers(*limits, per_block).astype(dtype) if has_zeros else "",
        axis=axis if block else 1 - axis,
        block_size=block,
    )
    if reader == "Gather":
        graph.node(reader, weights, graph.input(random.integers(-120, 120, (2, 3))))
    else:
        x = graph.input(random.normal(size=(3, 150)).astype(np.float32))
        graph.node(reader, x, weights, **({"transB": 1} if reader == "Gemm" else {}))
    check_sums(graph, graph.in_onnx_runtime())


def test_the_fuzzers_seeds_run():
    for seed in [*onnx_narrow_seeds(), *tflite_block_seeds()]:
        model = tenon.load(seed, "CpuAcc", threads=1)
        assert np.isfinite(model(np.zeros(model.inputs[0].shape, model.inputs[0].dtype))[0]).all()
