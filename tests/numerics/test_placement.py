"""CpuAcc's convolutions do the copies around them: from and to channels first, and those of a transposed one."""

import platform
from typing import Any

import numpy as np
import onnx
import pytest
from runtimes import Array, OnnxGraph

import tenon

INSTRUCTION_SETS = ["sse4", "avx2", "avx512"] if platform.machine() == "x86_64" else ["neon"]


def values(*shape: int) -> Array:
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def load(model: onnx.ModelProto, instruction_set: str, threads: int = 1) -> tenon.Model:
    options = {"CpuAcc": {"MaxInstructionSet": instruction_set}}
    return tenon.load(model.SerializeToString(), "CpuAcc", threads=threads, options=options)


def passes_of(model: tenon.Model, *feed: Array) -> list[str]:
    return [step.workload for step in model.profile(*feed, runs=1) if "Reshape" not in step.workload]


def check_one_step(graph: OnnxGraph, *parts: str) -> None:
    """Its name must have the parts, and its result must not depend on the count of threads."""
    expected, feed = graph.in_onnx_runtime(), list(graph.feed.values())
    for name in INSTRUCTION_SETS:
        model = load(graph.model(), name)
        result = model(*feed)[0]
        np.testing.assert_allclose(result, expected, atol=2e-5 * np.abs(expected).max(), strict=True)
        (step,) = passes_of(model, *feed)
        assert all(part in step for part in parts), step
    np.testing.assert_array_equal(load(graph.model(), INSTRUCTION_SETS[-1], threads=3)(*feed)[0], result)


@pytest.mark.parametrize(
    ("image", "weights", "attributes"),
    [
        ((2, 3, 37, 41), (21, 3, 7, 7), {"strides": [2, 2], "pads": [3] * 4}),
        ((3, 19, 9, 11), (70, 19, 1, 1), {}),
        ((2, 33, 21, 35), (49, 33, 5, 5), {"pads": [2] * 4}),
        ((1, 32, 301), (48, 32, 7), {"pads": [3, 3]}),
        ((2, 37, 45, 29), (37, 1, 7, 7), {"group": 37, "pads": [3] * 4}),
        ((1, 24, 19, 23), (24, 4, 3, 3), {"group": 6, "pads": [1, 0, 1, 2]}),
    ],
)
def test_a_convolution_reads_and_writes_channels_first(
    image: tuple[int, ...], weights: tuple[int, ...], attributes: dict[str, Any]
) -> None:
    graph = OnnxGraph()
    sums = graph.node("Conv", graph.input(values(*image)), values(*weights), values(weights[0]), **attributes)
    graph.node("LeakyRelu", sums)
    check_one_step(graph, "FromChannelsFirst", "ToChannelsFirst")


def upsampler(image: tuple[int, ...], outputs: int, taps: list[int], **attributes: Any) -> OnnxGraph:
    graph = OnnxGraph()
    weights = values(image[1], outputs, *taps)
    sums = graph.node("ConvTranspose", graph.input(values(*image)), weights, values(outputs), **attributes)
    along_channels = (outputs, *[1] * len(taps))
    graph.node("PRelu", graph.node("Mul", sums, values(*along_channels)), values(*along_channels))
    return graph


@pytest.mark.parametrize(
    ("outputs", "taps", "attributes"),
    [
        (21, [2, 2], {"strides": [2, 2]}),
        (1, [2, 2], {"strides": [2, 2]}),
        (17, [4, 4], {"strides": [2, 2], "pads": [1] * 4}),
        (5, [3, 8], {"strides": [3, 4], "pads": [2, 5, 0, 3]}),
        (9, [16], {"strides": [8], "pads": [4, 3]}),
    ],
)
def test_a_transposed_convolution_and_its_activation_are_one_step(
    outputs: int, taps: list[int], attributes: dict[str, Any]
) -> None:
    image = (2, 19, 13, 23) if len(taps) == 2 else (2, 19, 77)
    check_one_step(upsampler(image, outputs, taps, **attributes))


@pytest.mark.parametrize(
    ("taps", "attributes"),
    [
        ([3, 3], {"strides": [2, 2], "pads": [1] * 4, "output_padding": [1, 1]}),
        ([5, 7], {"strides": [3, 5], "pads": [4, 6, 0, 3]}),
        ([3, 2], {"strides": [2, 2]}),
        ([4, 5], {"strides": [2, 2], "pads": [0, 3, 1, 0]}),
        ([7], {"strides": [3], "pads": [2, 2]}),
    ],
)
def test_phases_with_different_counts_of_taps_write_one_output(taps: list[int], attributes: dict[str, Any]) -> None:
    graph = upsampler((2, 19, 13, 23) if len(taps) == 2 else (2, 19, 77), 11, taps, **attributes)
    expected, feed = graph.in_onnx_runtime(), list(graph.feed.values())
    for name, threads in [(name, 1) for name in INSTRUCTION_SETS] + [(INSTRUCTION_SETS[-1], 3)]:
        model = load(graph.model(), name, threads)
        np.testing.assert_allclose(model(*feed)[0], expected, atol=2e-5 * np.abs(expected).max(), strict=True)
        assert len(passes_of(model, *feed)) == 3  # it is between the transposes from and to channels first


def test_a_transposed_convolution_is_one_step_at_any_size() -> None:
    graph = upsampler((2, 19, 13, 23), 7, [4, 4], strides=[2, 2], pads=[1] * 4)
    for axis, name in {0: "batch", 2: "height", 3: "width"}.items():
        graph.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = name
    model = load(graph.model(), INSTRUCTION_SETS[-1], threads=2)
    for batch, height, width in [(2, 13, 23), (3, 2, 2), (2, 40, 57), (1, 1, 30), (1, 5, 1), (4, 3, 17)]:
        image = graph.feed["input_0"] = values(batch, 19, height, width)
        np.testing.assert_allclose(model(image)[0], graph.in_onnx_runtime(), atol=1e-3, strict=True)
    assert not any(step.startswith("NeonStridedSlice") for step in passes_of(model, values(2, 19, 40, 57)))


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_a_segmenter_is_transposed_before_it_is_enlarged(mode: str) -> None:
    graph = OnnxGraph()
    scores = graph.node("Conv", graph.input(values(2, 19, 7, 9)), values(21, 19, 1, 1))
    graph.node("Resize", scores, "", "", [2, 21, 19, 37], mode=mode)
    for name in INSTRUCTION_SETS:
        model = load(graph.model(), name, threads=2)
        np.testing.assert_allclose(model(*graph.feed.values())[0], graph.in_onnx_runtime(), atol=1e-4, strict=True)
        assert passes_of(model, *graph.feed.values())[-1] == "NeonResampleFloat32"
