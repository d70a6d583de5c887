"""Unsigned integers, and the types that Tenon holds in wider ones."""

import itertools

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper
from runtimes import OnnxGraph, check, one_node

import tenon

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
UNSIGNED = [np.uint16, np.uint32, np.uint64]
SMALL_FLOATS = "bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float4_e2m1fn"
FUNCTIONS = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.floor_divide,
    "Mod": np.mod,
    "Max": np.maximum,
    "Min": np.minimum,
    "Less": np.less,
    "GreaterOrEqual": np.greater_equal,
    "BitwiseAnd": np.bitwise_and,
    "BitwiseOr": np.bitwise_or,
    "BitwiseXor": np.bitwise_xor,
}


def number_of(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def edges_of(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array([low, low + 1, 1, 2, 7, high // 2, high // 2 + 1, high - 1, high], dtype)


@pytest.mark.parametrize("dtype", UNSIGNED)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_unsigned_arithmetic_over_the_whole_range(name, dtype):
    a, b = edges_of(dtype)[:, None], edges_of(dtype)[1:]
    check(one_node(name, a, b).in_tenon(), FUNCTIONS[name](a, b))


@pytest.mark.parametrize("unsigned", UNSIGNED)
def test_casts_to_and_from_an_unsigned_type(unsigned):
    for source, target in [
        *itertools.product(INTEGERS, [unsigned]),
        *itertools.product([unsigned], [*INTEGERS, np.float32, np.float64, bool]),
    ]:
        x = edges_of(source)
        check(one_node("Cast", x, to=number_of(target)).in_tenon(), x.astype(target))
    high = np.iinfo(unsigned).max
    reals = np.array([-3, 2.75, np.nan, (high // 4 + 1) * 3, 1e30], np.float32)
    check(
        one_node("Cast", reals, to=number_of(unsigned)).in_tenon(),
        np.array([0, 2, 0, (high // 4 + 1) * 3, high], unsigned),
    )


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_reductions_of_an_unsigned_type(dtype):
    x = edges_of(dtype)
    check(one_node("ArgMax", x).in_tenon(), np.array([8]))
    check(one_node("ReduceMax", x).in_tenon(), x[-1:])
    check(one_node("ReduceMean", x[-1:]).in_tenon(), x[-1:])
    check(one_node("Clip", x).in_tenon(), x)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_shifts_by_any_distance(dtype):
    x, distances = edges_of(dtype)[:, None], np.arange(-2, 67).astype(dtype)
    check(one_node("BitShift", x, distances, direction="LEFT", opset=28).in_tenon(), x << distances)
    check(one_node("BitShift", x, distances, direction="RIGHT", opset=28).in_tenon(), x >> distances)


def all_values_of(name):
    dtype = np.dtype(getattr(ml_dtypes, name))
    return np.arange(2 ** ml_dtypes.finfo(dtype).bits, dtype=f"u{dtype.itemsize}").view(dtype)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", [*SMALL_FLOATS.split(), "float8_e8m0fnu"])
def test_every_value_of_a_small_float_type_is_read(name):
    values = all_values_of(name)
    graph = OnnxGraph(25)
    graph.node("Mul", graph.node("Cast", values, to=onnx.TensorProto.FLOAT), graph.input(np.ones(1, np.float32)))
    check(graph.in_tenon(), values.astype(np.float32))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", SMALL_FLOATS.split())
def test_a_cast_to_a_small_float_type_rounds_halves_to_even(name):
    values = all_values_of(name)
    finite = np.unique(values.astype(np.float32)[np.isfinite(values.astype(np.float32))])
    halfway = finite[1:] / 2 + finite[:-1] / 2
    x = np.concatenate(
        [finite, halfway, np.nextafter(halfway, np.inf), np.nextafter(halfway, -np.inf), finite[[0, -1]] * 1.2]
    )
    graph = one_node("Cast", x, to=number_of(values.dtype), saturate=0, opset=25)
    check(graph.in_tenon(), x.astype(values.dtype).astype(np.float32))


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.int16, np.uint16, ml_dtypes.float8_e5m2])
@pytest.mark.parametrize("shape, block", [((), 0), ((7,), 0), ((3, 2), 4)])
def test_quantizing_and_back(dtype, shape, block):
    random = np.random.default_rng(0)
    scale = random.uniform(0.1, 0.3, shape).astype(np.float32)
    zero = random.integers(0, 1 if dtype is ml_dtypes.float8_e5m2 else 7, shape).astype(dtype)
    graph = OnnxGraph()
    x = graph.input((random.normal(size=(3, 7)) * [[1], [10], [1e4]]).astype(np.float32))
    graph.node(
        "DequantizeLinear",
        graph.node("QuantizeLinear", x, scale, zero, block_size=block),
        scale,
        zero,
        block_size=block,
    )
    check(graph.in_tenon(), graph.in_onnx_runtime(), rtol=1e-6)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
@pytest.mark.parametrize("shape, block", [((), 0), ((5,), 0), ((3, 5), 16)])
def test_a_product_with_weights_of_4_bits(dtype, shape, block):
    random = np.random.default_rng(0)
    stored, zero = random.integers(0, 16, (47, 5)).astype(dtype), random.integers(0, 16, shape).astype(dtype)
    graph = OnnxGraph()
    scale = random.uniform(0.1, 0.3, shape).astype(np.float32)
    weights = graph.node("DequantizeLinear", stored, scale, zero, block_size=block, axis=0 if block else 1)
    graph.node("MatMul", graph.input(random.normal(size=(2, 47)).astype(np.float32)), weights)
    check(graph.in_tenon(), graph.in_onnx_runtime(), atol=1e-4)


@pytest.mark.parametrize(
    "number, words", [(8, "STRING"), (14, "COMPLEX64"), (27, "FLOAT6E2M3"), (99, "newer or damaged")]
)
def test_a_type_that_tenon_lacks_is_refused_in_words(number, words):
    with pytest.raises(ValueError, match=words):
        tenon.load(one_node("Cast", np.ones(2, np.float32), to=number).model().SerializeToString())
