"""A group norm between convolutions runs with the channels last."""

import numpy as np
import pytest
from runtimes import OnnxGraph, check

import tenon


@pytest.mark.parametrize(("image", "groups"), [((2, 12, 7, 9), 4), ((1, 6, 33), 1), ((3, 10, 5, 2), 5)])
@pytest.mark.parametrize("scale", [1, 2])
def test_a_group_norm_as_pytorch_exports_it(image: tuple[int, ...], groups: int, scale: float) -> None:
    random = np.random.default_rng(0)
    channels, ones = image[1], [1] * (len(image) - 2)
    weights = random.normal(size=(channels, channels, *ones)).astype(np.float32)
    graph = OnnxGraph()
    x = graph.input(random.normal(size=image).astype(np.float32))
    lines = graph.node("Reshape", graph.node("Conv", x, weights, np.full(channels, 100, np.float32)), [0, groups, -1])
    unit = graph.node("InstanceNormalization", lines, np.full(groups, scale, np.float32), np.zeros(groups, np.float32))
    gamma = random.normal(size=(channels, *ones)).astype(np.float32)
    graph.node("Conv", graph.node("Mul", graph.node("Reshape", unit, list(image)), gamma), weights)
    check(graph.in_tenon(), graph.in_onnx_runtime(), atol=1e-3)

    # Only the scale of 1 is PyTorch's.
    steps = tenon.load(graph.model().SerializeToString(), "CpuAcc").profile(*graph.feed.values(), runs=1)
    assert any("LayerNorm" in step.workload for step in steps) == (scale != 1)
