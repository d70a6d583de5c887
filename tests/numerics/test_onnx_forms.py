"""Forms of ONNX's operators that its own node tests leave out."""

import itertools

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from runtimes import OnnxGraph, check, one_node


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def check_beside_onnx_runtime(graph, atol=2e-5):
    check(graph.in_tenon(), graph.in_onnx_runtime(), atol=atol, rtol=1e-5)


@pytest.mark.parametrize("dtype, rtol", [(np.float32, 2e-6), (np.float64, 4e-15)])
@pytest.mark.parametrize("name", ["Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Expm1", "Log1p"])
def test_an_inverse_function_over_the_whole_range(name, dtype, rtol):
    small = np.geomspace(1e-30, 1, 300)
    sizes = np.concatenate(
        [small, 1 - small, 1 + small, 1 / small, np.linspace(0, 9, 500), [np.finfo(dtype).max, np.inf, np.nan]]
    )
    x = np.concatenate([sizes, -sizes]).astype(dtype)
    with np.errstate(all="ignore"):
        expected = getattr(np, name.lower())(x.astype(np.longdouble)).astype(dtype)
    check(one_node(name, x, opset=29).in_tenon(), expected, rtol=rtol)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
def test_a_grid_that_reaches_far_outside(mode, padding):
    shapes = [(2, 3, 5, 7), (1, 19, 4, 3)] + ([] if mode == "cubic" else [(2, 2, 3, 4, 5)])
    for shape, aligns in itertools.product(shapes, (0, 1)):
        grid = normal(shape[0], *[5] * (len(shape) - 2), len(shape) - 2) * 2
        check_beside_onnx_runtime(
            one_node("GridSample", normal(*shape), grid, mode=mode, padding_mode=padding, align_corners=aligns)
        )


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("ratio", [0, 2])
@pytest.mark.parametrize("mode", ["avg", "max"])
def test_regions_of_any_size_and_place(mode, ratio, batch):
    regions = np.array([[1, 2, 9, 7], [-6, -3, 4, 30], [5, 5, 5, 5], [3.3, 0.4, 21.7, 2.2]], np.float32)
    for coordinates in ("half_pixel", "output_half_pixel"):
        options = {
            "output_height": 2,
            "output_width": 3,
            "spatial_scale": 0.5,
            "coordinate_transformation_mode": coordinates,
        }
        inputs = normal(batch, 5, 8, 9), regions, np.arange(4) % batch
        check_beside_onnx_runtime(one_node("RoiAlign", *inputs, opset=16, mode=mode, sampling_ratio=ratio, **options))


def test_a_deformable_convolution_in_groups():
    graph = OnnxGraph(19)
    x, offsets, mask = map(graph.input, (normal(2, 12, 7, 6), normal(2, 36, 4, 5) * 2, normal(2, 18, 4, 5)))
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 1]}
    graph.node("DeformConv", x, normal(4, 6, 3, 2), offsets, normal(4), mask, group=2, offset_group=3, **window)
    check_beside_onnx_runtime(graph)


@pytest.mark.parametrize("groups", [2, 4])
def test_a_convolution_of_volumes_in_groups(groups):
    graph = OnnxGraph()
    window = {"strides": [2, 1, 2], "dilations": [2, 1, 1], "pads": [1, 0, 1, 2, 1, 0]}
    graph.node(
        "Conv", graph.input(normal(2, 4, 7, 5, 6)), normal(8, 4 // groups, 3, 2, 3), normal(8), group=groups, **window
    )
    check_beside_onnx_runtime(graph)
    graph.node("ConvTranspose", "input_0", normal(4, 3, 2, 2, 3), group=groups, strides=[2, 1, 2])
    check_beside_onnx_runtime(graph)


@pytest.mark.parametrize(
    "name, options",
    [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1}), ("LpPool", {"p": 3})],
)
@pytest.mark.parametrize("shape, dilation, pad", [((2, 2), 1, 0), ((2, 9), 1, 0), ((7, 9), 2, 1)])
def test_a_pool_whose_last_window_hangs_over(name, options, shape, dilation, pad):
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "dilations": [dilation] * 2, "pads": [pad] * 4}
    check_beside_onnx_runtime(one_node(name, normal(2, 3, *shape), ceil_mode=1, **window, **options))


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_the_places_of_a_max_pool(rank, order):
    graph = OnnxGraph()
    window = {"kernel_shape": [3] * rank, "strides": [2] * rank, "dilations": [2, 1, 1][:rank], "pads": [1] * 2 * rank}
    graph.node(
        "MaxPool", graph.input(normal(2, 3, *[8, 5, 4][:rank]).round()), storage_order=order, ceil_mode=1, **window
    )
    graph.graph.node[0].output.append("places")
    graph.node("Identity", "places")
    check(graph.in_tenon(), graph.in_onnx_runtime())


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint32, np.uint64])
@pytest.mark.parametrize(
    "left, right", [((2, 3), (3, 4)), ((3,), (2, 3, 4)), ((2, 1, 2, 3), (5, 3, 1)), ((2, 3), (3,)), ((2, 0), (0, 3))]
)
def test_a_product_of_integers_is_exact_and_wraps(left, right, dtype):
    a, b = (np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype) for shape in (left, right))
    check(one_node("MatMul", a, b).in_tenon(), a @ b)


@pytest.mark.parametrize("left, right", [((2, 3, 0), (2, 0, 4)), ((1, 2, 3, 0), (1, 2, 0, 4)), ((3, 0), (0, 4))])
def test_a_product_of_no_terms_is_zeros(left, right):
    check(one_node("MatMul", normal(*left), normal(*right)).in_tenon(), normal(*left) @ normal(*right))


@pytest.mark.parametrize(
    "equation, shapes",
    [
        ("iii", [(3, 3, 3)]),
        ("iji,jk->ki", [(3, 2, 3), (2, 4)]),
        ("...ij,...jk", [(1, 2, 3), (4, 1, 3, 2)]),
        ("ij,jj,j->i", [(2, 3), (3, 3), (1,)]),
    ],
)
def test_an_equation_with_diagonals_or_broadcasts(equation, shapes):
    inputs = [normal(*shape) for shape in shapes]
    check(
        one_node("Einsum", *inputs, equation=equation).in_tenon(), np.asarray(np.einsum(equation, *inputs)), atol=1e-5
    )


def test_determinants_that_need_pivots():
    x = normal(4, 6, 6).astype(np.float64)
    x[1], x[2, :, 2], x[3, 0, 0] = np.eye(6)[[1, 2, 0, 3, 5, 4]], 0, 0
    check(one_node("Det", x).in_tenon(), np.linalg.det(x), atol=1e-12)


@pytest.mark.parametrize("shape, size", [((2, 5, 3, 3), 4), ((2, 5, 3), 3)])
def test_a_local_norm_of_any_size_and_rank(shape, size):
    x = normal(*shape)
    sums = np.stack([(x[:, max(c - (size - 1) // 2, 0) : c + size // 2 + 1] ** 2).sum(1) for c in range(5)], 1)
    check(one_node("LRN", x, size=size, alpha=0.5).in_tenon(), x / (1 + 0.5 / size * sums) ** 0.75, atol=1e-5)


@pytest.mark.parametrize("name, count", [("ReduceL2", 1), ("Shrink", 1), ("PRelu", 2)])
def test_a_formula_of_integers(name, count):
    x = np.array([[-3, 40], [7, 0]], np.int32)
    graph = one_node(name, *[x] * count, opset=18)
    check(graph.in_tenon(), np.asarray(ReferenceEvaluator(graph.model()).run(None, graph.feed)[0], np.int32))


@pytest.mark.parametrize("dtype, antialias", [(np.uint8, 0), (np.int8, 0), (np.int32, 0), (np.uint8, 1), (np.int32, 1)])
def test_integers_are_interpolated(dtype, antialias):
    graph = OnnxGraph()
    x = graph.input(np.random.default_rng(0).integers(0, 256, (1, 2, 6, 5)).astype(dtype))
    graph.node("Resize", x, "", "", [1, 2, 3, 10], mode="linear", antialias=antialias)
    check(graph.in_tenon(), graph.in_onnx_runtime(), atol=antialias)


@pytest.mark.parametrize("reduction", ["add", "mul"])
def test_booleans_are_scattered_with_a_reduction(reduction):
    graph = one_node("ScatterElements", normal(9) > 0, np.arange(12) % 7, normal(12) > 0, reduction=reduction)
    check(graph.in_tenon(), graph.in_onnx_runtime())
