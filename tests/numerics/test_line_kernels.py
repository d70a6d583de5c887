"""CpuAcc's kernels for layers that are not products, beside CpuRef, at sizes around those of its vectors."""

import itertools
import platform
from collections.abc import Sequence
from typing import Any

import numpy as np
import pytest
from numpy.typing import DTypeLike
from runtimes import Array
from single_operators import Fed, check_node, feed_of, onnx_node

import tenon

INSTRUCTION_SETS = ["sse4", "avx2", "avx512"] if platform.machine() == "x86_64" else ["neon"]


def values(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    random = np.random.default_rng(shape)
    if np.dtype(dtype).kind == "f":
        return random.normal(size=shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


def with_oddities(x: Array) -> Array:
    x = x.copy()
    x.flat[np.random.default_rng(0).integers(0, x.size, 6)] = [np.nan, np.nan, np.inf, -np.inf, -np.inf, 0]
    return x


def check_kernel(
    workload: str, operator: str, inputs: Sequence[Any], tolerance: float = 0, **attributes: Any
) -> list[tenon.Model]:
    """It must be one step, whose result doesn't depend on the count of threads."""
    model, feed = onnx_node(operator, inputs, **attributes), feed_of(inputs)
    expected = tenon.load(model, "CpuRef")(*feed)[0]
    models = [
        tenon.load(model, "CpuAcc", threads=threads, options={"CpuAcc": {"MaxInstructionSet": name}})
        for name, threads in [(name, 1) for name in INSTRUCTION_SETS] + [(INSTRUCTION_SETS[-1], 3)]
    ]
    results = [ours(*feed)[0] for ours in models]
    for result in results:
        np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance, strict=True)
        assert tolerance > 0 or np.array_equal(result, expected, equal_nan=True)
    np.testing.assert_array_equal(results[-1], results[-2])
    if workload:
        assert [workload in step.workload for step in models[0].profile(*feed, runs=1)] == [True]
    return models


RESIZINGS = [
    ((2, 3, 9, 21), (2, 3, 18, 42)),
    ((1, 2, 40, 333), (1, 2, 13, 58)),
    ((1, 2, 30, 700), (1, 2, 3, 19)),
    ((1, 5, 7, 3), (1, 5, 7, 50)),
    ((1, 9, 11, 3), (1, 20, 5, 3)),
    ((2, 5, 6, 37), (2, 11, 13, 37)),
    ((1, 24, 60, 61), (1, 24, 121, 119)),
]


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resizing_is_one_step_that_rounds_as_its_layers_do(mode):
    for shape, sizes in RESIZINGS:
        check_kernel("Resample", "Resize", [Fed(with_oddities(values(*shape))), None, None, sizes], mode=mode)


def test_resizing_down_the_columns_alone_and_with_antialiasing():
    x = Fed(values(1, 2, 50, 45))
    check_kernel("Resample", "Resize", [x, None, None, (1, 2, 70, 45)], mode="linear")
    check_kernel("Resample", "Resize", [x, None, None, (1, 2, 9, 17)], mode="linear", antialias=1)
    check_kernel("", "Resize", [x, None, None, (1, 2, 4, 3)], mode="cubic", antialias=1)  # too many taps for one step


@pytest.mark.parametrize("mode", ["reflect", "edge", "wrap"])
def test_padding_with_an_images_own_pixels_is_one_step(mode):
    for dtype, width in itertools.product([np.float32, np.uint8, np.int64], [5, 150]):
        check_kernel("Resample", "Pad", [Fed(values(2, 3, 6, width, dtype=dtype)), (0, 0, 3, 4, 0, 0, 1, 2)], mode=mode)
    check_kernel("Resample", "Pad", [Fed(values(2, 6, 7, 19)), (0, 2, 1, 0, 0, 3, 4, 0)], mode=mode)


@pytest.mark.parametrize(
    "operator, constants, attributes",
    [
        ("Resize", [None, np.float32([1, 1, 2, 3])], {"mode": "linear"}),
        ("Pad", [(0, 0, 1, 1, 0, 0, 1, 1)], {"mode": "edge"}),
        ("AveragePool", [], {"kernel_shape": [3, 3], "pads": [1] * 4, "strides": [2, 2]}),
        ("InstanceNormalization", [values(3), values(3) + 1], {}),
    ],
)
def test_layers_that_are_one_step_follow_free_sizes(operator, constants, attributes):
    model = onnx_node(operator, [Fed(values(1, 3, 8, 9), free_axes=(0, 2, 3)), *constants], **attributes)
    ours, reference = tenon.load(model, "CpuAcc"), tenon.load(model, "CpuRef")
    for shape in [(2, 3, 8, 9), (3, 3, 3, 3), (4, 3, 21, 40), (2, 3, 5, 2), (1, 3, 1, 7), (2, 3, 6, 1), (2, 3, 9, 8)]:
        x = values(*shape)
        np.testing.assert_allclose(ours(x)[0], reference(x)[0], atol=2e-5)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("operator, shape", [("Gather", (37,)), ("GatherElements", (2, 3, 37))])
def test_indices_count_from_the_end_and_are_checked(operator, shape, dtype):
    for length in (9, 100, 1000):
        x, indices = values(2, 3, length), values(*shape, dtype=dtype) % (2 * length) - length
        check_node(operator, [Fed(x), Fed(indices)], axis=2)
        models = check_kernel("", operator, [Fed(x), Fed(indices)], axis=2)
        for ours, wrong in itertools.product(models, (length, -length - 1, np.iinfo(dtype).min)):
            indices.flat[-2] = wrong
            with pytest.raises(RuntimeError, match=f"index {wrong} is out of range"):
                ours(x, indices)


WINDOWS = [
    {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]},
    {"kernel_shape": [3, 3], "pads": [1, 0, 2, 1], "strides": [2, 2]},
    {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1},
    {"kernel_shape": [13, 7], "pads": [6, 3, 6, 3]},
    {"kernel_shape": [1, 5], "strides": [4, 3], "pads": [0, 2, 0, 0]},
]


@pytest.mark.parametrize("shape", [(2, 3, 7, 9), (1, 20, 45, 67)])
def test_pooling_with_the_channels_first_needs_no_transposes(shape):
    x = Fed(with_oddities(values(*shape)))
    for window in WINDOWS:
        check_kernel("Pooling2d", "MaxPool", [x], **window)
        for counts in (0, 1):
            check_kernel("Pooling2d", "AveragePool", [x], 1e-6, count_include_pad=counts, **window)


@pytest.mark.parametrize("shape", [(2, 5, 3, 7), (3, 7, 70, 71), (1, 2, 3, 4, 5)])
def test_an_instance_norm_is_one_step(shape):
    inputs = [Fed(values(*shape) + 10), values(shape[1]), values(shape[1]) + 1]
    check_kernel("InstanceNormalization", "InstanceNormalization", inputs, 2e-5)


@pytest.mark.parametrize("operator", ["Softmax", "LogSoftmax"])
def test_softmax_of_lines_of_any_length(operator):
    for shape in [(50, 3), (37, 16), (35, 83), (9, 5003)]:
        check_kernel(operator, operator, [Fed(with_oddities(values(*shape) * 10))], 1e-5)


def test_a_minimum_keeps_nan():
    for x, axes in itertools.product([values(5, 70, 83), with_oddities(values(5, 70, 83))], [[2], [1], [0, 1, 2]]):
        check_kernel("ReduceMin", "ReduceMin", [Fed(x), axes])


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint8, np.int32])
@pytest.mark.parametrize("operator", ["ArgMax", "ArgMin"])
def test_the_first_best_place_along_any_axis(operator, dtype):
    x = values(3, 21, 301, dtype=dtype)
    x = with_oddities(x.round()) if dtype == np.float32 else x // 32 * 32
    check_kernel("ArgMinMax", operator, [Fed(x)], axis=1, keepdims=0)
    check_kernel("ArgMinMax", operator, [Fed(x.reshape(-1, 21))], axis=1, keepdims=0)


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64])
def test_cumulative_sums_in_each_direction(dtype):
    for shape, exclusive, reverse in itertools.product([(3, 4500), (2, 300, 19)], (0, 1), (0, 1)):
        x = (values(*shape) * 4).round().astype(dtype)  # whole numbers, whose sums are exact
        check_kernel("CumulativeSum", "CumSum", [Fed(x), np.int64(1)], exclusive=exclusive, reverse=reverse)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.int64])
def test_transposes_of_few_channels_and_of_odd_sizes(dtype):
    for channels, pixels in [(2, 67), (3, 67), (4, 67), (3, 70001), (21, 67), (83, 1100)]:
        for shape in (channels, pixels), (pixels, channels):
            check_kernel("Transpose", "Transpose", [Fed(values(2, *shape, dtype=dtype))], perm=[0, 2, 1])


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_a_slice_along_several_axes_is_one_step(dtype):
    for width in (127, 128, 131):
        inputs = [Fed(values(2, 5, width, dtype=dtype)), (0, 1), (99, 999), (1, 2), (2, 2)]
        check_kernel("StridedSlice", "Slice", inputs)


def test_long_copies_and_long_runs_of_one_element():
    check_kernel("Concat", "Concat", [Fed(values(1, 300001)), Fed(values(1, 2049))], axis=1)
    for length in (1024, 1100, 5001):
        check_kernel("Addition", "Add", [Fed(values(3, 7, length)), Fed(values(7, 1))])
        check_kernel("Subtraction", "Sub", [Fed(values(3, 7, length)), Fed(values(7, 1))])
        check_kernel("Multiplication", "Mul", [Fed(with_oddities(values(3, 7, length))), Fed(values(3, 1, 1))])
        statistics = [values(7), values(7) + 1, values(7) - 1, values(7) ** 2]
        check_kernel("Multiplication", "BatchNormalization", [Fed(values(3, 7, length)), *statistics])
        condition = values(3, 1, 1) > 0
        check_kernel("Select", "Where", [Fed(condition), Fed(values(7, length)), Fed(values(3, 7, 1))])


def test_channels_are_concatenated_in_bands():
    for dtype in (np.uint8, np.float32):
        check_kernel("Concat", "Concat", [Fed(values(2, 4001, width, dtype=dtype)) for width in (24, 1, 7)], axis=2)


def test_one_row_times_matrices_that_are_inputs():
    for depth, width in [(1, 64), (7, 77), (66, 1001)]:
        check_kernel("BatchMatMul", "MatMul", [Fed(values(2, 1, depth)), Fed(values(2, depth, width))], 1e-5)


@pytest.mark.parametrize("operator", ["Exp", "Sigmoid", "Tanh", "Gelu"])
def test_activations_on_a_fine_grid(operator):
    x = np.concatenate([np.linspace(-10, 10, 20001), np.linspace(-110, 110, 999), [np.nan, np.inf, -np.inf, -0.0]])
    check_kernel("", operator, [Fed(x.astype(np.float32))], 1e-6)
