"""Where the type or the order of a computation decides the answer, Tenon's is ONNX Runtime's."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from runtimes import OnnxGraph, check, one_node

COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric", "tf_half_pixel_for_nn"]


def check_graph(graph, **tolerance):
    check(graph.in_tenon(), graph.in_onnx_runtime(), **tolerance)


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
@pytest.mark.parametrize("coordinates", [*COORDINATES, "align_corners"])
def test_nearest_resize_takes_the_same_pixels(coordinates, rounding):
    scales = [np.array(pair, np.float32) for pair in ([0.2, 1 / 3], [1.2, 0.3], [0.6, 1.1], [2, 0.7], [1.4, 3])]
    targets = [["", pair] for pair in scales] + [["", "", sizes] for sizes in ([6, 18], [26, 14], [100, 9], [1, 82])]
    for target in targets:
        graph = OnnxGraph(19)
        x = graph.input(ramp(30, 60))
        graph.node("Resize", x, *target, coordinate_transformation_mode=coordinates, nearest_mode=rounding)
        check_graph(graph)


@pytest.mark.parametrize(("name", "opset", "scales"), [("Resize", 10, [0.6, 1 / 3]), ("Upsample", 9, [1.2, 1.1])])
def test_early_nearest_resize_takes_the_same_pixels(name, opset, scales):
    graph = OnnxGraph(opset)
    graph.node(name, graph.input(ramp(30, 60)), np.array(scales, np.float32))
    check_graph(graph)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("coordinates", COORDINATES)
def test_interpolation_lies_at_the_same_places(coordinates, mode):
    graph = OnnxGraph(19)
    x = graph.input(np.random.default_rng(0).uniform(-1, 1, (1, 1, 9, 3000)).astype(np.float32))
    scales = np.array([1, 1, 0.7, 1.2], np.float32)
    graph.node("Resize", x, "", scales, mode=mode, coordinate_transformation_mode=coordinates)
    check_graph(graph, atol=1e-5)


@pytest.mark.parametrize(
    ("scales", "attributes"), [([1.05, 1], {}), ([1.05, 2], {}), ([1.05, 0.5], {"mode": "linear", "antialias": 1})]
)
def test_a_scale_that_changes_no_size(scales, attributes):
    graph = OnnxGraph(19)
    graph.node("Resize", graph.input(ramp(1, 1, 12, 8)), "", np.array([1, 1, *scales], np.float32), **attributes)
    check_graph(graph, atol=1e-4)


def test_an_empty_sequence_ends_with_a_state_of_0():
    graph, weights = OnnxGraph(), np.ones((1, 1, 1), np.float32)
    x, lengths = graph.input(ramp(3, 2, 1)), graph.input(np.array([0, 2], np.int32))
    graph.node("RNN", x, weights, weights, "", lengths, np.ones((1, 2, 1), np.float32), hidden_size=1)
    graph.graph.node[-1].output.append("last")
    graph.node("Identity", "last")
    check_graph(graph, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int16])
@pytest.mark.parametrize("scale", [14, 0.1, 0.007, 1.9999999, 3e-25, 7e25])
def test_quantize_linear_divides(scale, dtype):
    ties = (np.arange(-300, 300, dtype=np.float32) + np.float32(0.5)) * np.float32(scale)
    graph = OnnxGraph()
    x = graph.input(np.concatenate([ties, np.nextafter(ties, np.float32(0)), np.nextafter(ties, 2 * ties)]))
    graph.node("QuantizeLinear", x, np.float32(scale), dtype(3))
    check_graph(graph)


def test_requantizing_divides():
    graph = OnnxGraph()
    real = graph.node("DequantizeLinear", graph.input(np.arange(256, dtype=np.uint8)), np.float32(7), np.uint8(0))
    graph.node("QuantizeLinear", real, np.float32(14), np.uint8(0))
    check_graph(graph)


@pytest.mark.parametrize(
    "bounds",
    [
        np.array([0, 2, 0.01], np.float32),
        np.array([0.3, -900, -0.1], np.float32),
        np.array([0, 1, 0.01]),
        np.array([1.7e9, 1.7e9 + 3, 0.25]),
        np.array([2**24 + 1, 2**24 + 8, 3], np.int32),
        np.array([5, 5, 1]),
        np.array([5, 9, -1]),
    ],
)
def test_a_range_has_the_same_length_and_values(bounds):
    graph = OnnxGraph()
    graph.node("Add", graph.node("Range", *bounds), graph.input(np.zeros(1, bounds.dtype)))
    check_graph(graph)


@pytest.mark.parametrize("bounds", [(2**53 + 1, 2**53 + 4, 1), (2**63 - 1, -(2**63), -(2**62)), (0, 2**62 + 1, 2**61)])
def test_a_range_of_integers_is_exact(bounds):
    graph = OnnxGraph()
    graph.node("Add", graph.node("Range", *bounds), graph.input(np.array([0])))
    check(graph.in_tenon(), np.array(range(*bounds)))


@pytest.mark.parametrize("exponent", [np.float32(7), np.float64(7), np.int32(7), np.int64(7)])
def test_a_whole_power_of_integers_is_exact(exponent):
    graph = OnnxGraph()
    graph.node("Pow", graph.input(np.array([491, -333, 0, 1])), exponent)
    check(graph.in_tenon(), np.array([491**7, -(333**7), 0, 1]))


@pytest.mark.parametrize(
    ("base", "exponent"),
    [
        (np.array([2**24 + 1, 759, 10**12, 7]), np.array([1, 5, 0.5, -1], np.float32)),
        (np.array([1, -1, 46340], np.int32), np.array([2**32, 2**32 + 1, 2])),
        (np.array([-1, -1, -2, 0.5], np.float32), np.array([2**24 + 1, -(2**40) - 1, 3, -126])),
        (np.array([-1, 2], np.float32), np.array([2.0**24 + 1, 0.5])),
    ],
)
def test_a_power_of_mixed_types_loses_nothing(base, exponent):
    check_graph(one_node("Pow", base, exponent))


@pytest.mark.parametrize(
    ("source", "target"), list(itertools.product([np.float64, np.int64, np.int32], [np.float64, np.float32, np.int64]))
)
def test_a_cast_rounds_once(source, target):
    values = [2**24 + 1, -(2**31) + 1] + ([] if source == np.int32 else [2**60 + 2**36 + 1, -(2**60) - 2**36 - 1])
    x = np.array(values).astype(source)
    check_graph(one_node("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(target))))


def half_by_a_branch(graph):
    value = numpy_helper.from_array(np.zeros(1, np.float16))
    output = helper.make_tensor_value_info("inner", TensorProto.FLOAT16, [1])
    branch = helper.make_graph([helper.make_node("Constant", [], ["inner"], value=value)], "branch", [], [output])
    return graph.node("If", True, then_branch=branch, else_branch=branch)


@pytest.mark.parametrize(
    ("like", "dtype"),
    [
        (lambda graph: graph.constant(np.float16(0)), np.float16),
        (lambda graph: graph.node("Neg", graph.input(np.ones(1, np.float16))), np.float16),
        (lambda graph: graph.node("Cast", 1, to=TensorProto.FLOAT16), np.float16),
        (lambda graph: graph.node("Where", True, np.float16(0), np.float16(1)), np.float16),
        (lambda graph: graph.node("DequantizeLinear", np.int8(1), np.float16(1)), np.float16),
        (half_by_a_branch, np.float16),
        (lambda graph: graph.node("Cast", np.float16(0), to=TensorProto.FLOAT), np.float32),
        (lambda graph: graph.node("Pow", np.float32(1), np.float16(2)), np.float32),
    ],
)
def test_cast_like_takes_the_type_that_the_file_states(like, dtype):
    x = np.array([2028.6322, 0.1], np.float32)
    graph = OnnxGraph()
    graph.node("Cast", graph.node("CastLike", graph.input(x), like(graph)), to=TensorProto.FLOAT)
    check(graph.in_tenon(), x.astype(dtype).astype(np.float32))


@pytest.mark.parametrize("value", [np.float64(0.1), np.int64(2**53 + 1)])
def test_padding_that_no_float_holds(value):
    graph = OnnxGraph()
    graph.node("Pad", graph.input(np.ones((2, 2), value.dtype)), [1, 0, 0, 2], value)
    check_graph(graph)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_clip_without_a_bound_stops_at_the_largest_number(dtype):
    graph = OnnxGraph()
    graph.node("Clip", graph.input(np.array([np.inf, -np.inf, 2], dtype)), dtype(0.1))
    check_graph(graph)


@pytest.mark.parametrize(
    ("filter_shape", "attributes"),
    [
        ((32, 9, 3, 3, 3), {}),
        ((16, 1, 17, 3, 3), {"auto_pad": "SAME_LOWER"}),
        ((16, 40, 3, 3), {"pads": [1, 0, 2, 1]}),
        ((4, 3, 3, 3), {"dilations": [2, 2], "strides": [1, 2]}),
        ((64, 32, 5, 5), {"group": 2, "pads": [2] * 4}),
        ((64, 32, 1, 7), {"group": 2}),
    ],
)
@pytest.mark.parametrize("are_weights_given", [False, True])
def test_conv_integer_is_exact(filter_shape, attributes, are_weights_given):
    random = np.random.default_rng(0)
    graph = OnnxGraph()
    channels = filter_shape[1] * attributes.get("group", 1)
    x = graph.input(random.integers(150, 256, (1, channels, *filter_shape[2:-2], 11, 12), np.uint8))
    weights = random.integers(150, 256, filter_shape, np.uint8)
    graph.node("ConvInteger", x, graph.input(weights) if are_weights_given else weights, np.uint8(3), **attributes)
    check_graph(graph)


def test_a_float_bias_survives_coarse_weights():
    graph = OnnxGraph()
    x = graph.node("DequantizeLinear", graph.input(np.array([[74, -12]], np.int8)), np.float32(0.5))
    scales = np.array([0.0002, 1], np.float32)
    weights = graph.node("DequantizeLinear", np.array([[100, -50], [0, 0]], np.int8), scales, axis=0)
    product = graph.node("Gemm", x, weights, np.array([0.4, -0.7], np.float32), transB=1)
    graph.node("QuantizeLinear", product, np.float32(0.02), np.int8(0))
    check_graph(graph)


def test_a_factor_that_would_overflow_the_weights_stays_outside():
    graph = OnnxGraph()
    product = graph.node("MatMul", graph.input(np.full((1, 2), 1e-30, np.float32)), np.full((2, 2), 1e30, np.float32))
    graph.node("Mul", product, np.float32(1e10))
    check_graph(graph, rtol=1e-6)


@pytest.mark.parametrize("spoiled", [np.nan, np.inf])
@pytest.mark.parametrize(
    ("name", "filter_shape", "attributes"),
    [
        ("ConvTranspose", (4, 2, 3, 3), {"strides": [2, 2]}),
        ("ConvTranspose", (4, 2, 5, 2), {"strides": [3, 4], "pads": [1, 0, 2, 1], "output_padding": [1, 1]}),
        ("ConvTranspose", (4, 2, 1, 1), {"strides": [2, 2]}),
        ("ConvTranspose", (4, 1, 3, 3), {"strides": [2, 2], "group": 2}),
        ("Conv", (2, 4, 3, 3), {"strides": [2, 2]}),
        ("Conv", (6, 2, 3, 2), {"group": 2}),
        ("Conv", (8, 1, 3, 3), {"group": 4, "dilations": [2, 1]}),
    ],
)
def test_a_value_that_is_not_finite_reaches_only_its_own_outputs(name, filter_shape, attributes, spoiled):
    random = np.random.default_rng(0)
    x = random.normal(size=(2, 4, 9, 9)).astype(np.float32)
    x[0, 1, 4, 3] = spoiled
    outputs = filter_shape[0] if name == "Conv" else filter_shape[1] * attributes.get("group", 1)
    weights, bias = (random.normal(size=shape).astype(np.float32) for shape in (filter_shape, outputs))
    graph = OnnxGraph()
    graph.node(name, graph.input(x), weights, bias, **attributes)
    check_graph(graph, atol=1e-4)


def test_an_opset_before_7_is_refused():
    with pytest.raises(ValueError, match="opset 6, and the oldest that Tenon reads is 7"):
        next(one_node("PRelu", ramp(1, 2, 2, 2), ramp(2), opset=6).in_tenon())
