"""Small models with the sizes at which GpuAcc takes its widest paths, and which stick out of its tiles.

On a GPU with matrix instructions, these run those. TENON_TEST_PRECISIONS names more precisions than `exact`.
"""

import os

import numpy as np
import pytest
from runtimes import Array, OnnxGraph

import tenon

RANDOM = np.random.default_rng(5)


def reals(*shape: int) -> Array:
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def dense(graph: OnnxGraph, x: str, inputs: int, outputs: int) -> str:
    return graph.node("Add", graph.node("MatMul", x, reals(inputs, outputs) / np.float32(inputs**0.5)), reals(outputs))


def attention_after_three_projections() -> OnnxGraph:
    """The projections are one kernel. Heads are grouped, and the first keys are masked out for all queries."""
    graph = OnnxGraph(23)
    x = graph.input(reals(2, 45, 40))
    mask = reals(45, 45)
    mask[:, :33] = -np.inf
    factors = [dense(graph, x, 40, width) for width in (64, 32, 32)]
    graph.node("Attention", *factors, graph.input(mask), q_num_heads=2, kv_num_heads=1)
    return graph


def attention_to_parts_of_one_projection() -> OnnxGraph:
    """As PyTorch's MultiheadAttention has it. The kernel reads through the gathers and the transposes."""
    graph = OnnxGraph(23)
    whole = graph.node("Reshape", dense(graph, graph.input(reals(19, 2, 24)), 24, 384), [19, 2, 3, 2, 64])
    parts = [graph.node("Transpose", graph.node("Gather", whole, part, axis=2), perm=[1, 2, 0, 3]) for part in range(3)]
    graph.node("Attention", *parts, is_causal=1)
    return graph


def attention_with_a_past() -> OnnxGraph:
    graph = OnnxGraph(23)
    new = [graph.node("Tanh", graph.input(reals(1, heads, 3, 96))) for heads in (2, 1, 1)]
    past = [graph.input(reals(1, 1, 150, 96)) for _ in range(2)]
    graph.node("Attention", *new, graph.input(reals(3, 153) > -0.5), *past, softcap=3.0)
    graph.graph.node[-1].output.extend(["present_keys", "present_values"])
    return graph


def blocks_of_4_bits() -> OnnxGraph:
    graph = OnnxGraph()
    levels = RANDOM.integers(0, 256, (38, 5, 16), np.uint8)
    zeros = RANDOM.integers(0, 256, (38, 3), np.uint8)
    sizes = {"K": 152, "N": 38, "bits": 4, "block_size": 32}
    graph.node("MatMulNBits", graph.input(reals(70, 152)), levels, reals(38, 5), zeros, domain="com.microsoft", **sizes)
    return graph


def two_convolutions() -> OnnxGraph:
    """The first has a depth of single words, and the second has groups."""
    graph = OnnxGraph()
    x = graph.node("Conv", graph.input(reals(2, 3, 7, 11)), reals(48, 3, 5, 5) / 4, pads=[2, 1, 2, 2], strides=[1, 2])
    graph.node("Conv", graph.node("Relu", x), reals(42, 24, 3, 3), reals(42), pads=[1, 1, 1, 1], group=2)
    return graph


def deep_dense_layers() -> OnnxGraph:
    graph = OnnxGraph()
    x = graph.input(reals(67, 72))
    graph.node("Add", dense(graph, graph.node("Gelu", dense(graph, x, 72, 712)), 712, 72), x)
    return graph


def convolution_of_bytes(kind: type[np.integer] = np.uint8) -> OnnxGraph:
    graph = OnnxGraph()
    image = [np.float32(0.01), kind(100)]
    x = graph.node("DequantizeLinear", graph.node("QuantizeLinear", graph.input(reals(1, 32, 9, 9)), *image), *image)
    weights = graph.node("DequantizeLinear", RANDOM.integers(-60, 60, (40, 32, 3, 3), np.int8), np.float32(0.01))
    graph.node("QuantizeLinear", graph.node("Conv", x, weights, pads=[1, 1, 1, 1]), np.float32(0.2), kind(70))
    return graph


# With the kernels that each takes.
CASES = {
    attention_after_three_projections: 2,
    attention_to_parts_of_one_projection: 2,
    attention_with_a_past: 4,
    blocks_of_4_bits: 1,
    two_convolutions: 3,
    deep_dense_layers: 2,
    convolution_of_bytes: 2,
}


@pytest.mark.parametrize("precision", ["exact", *os.environ.get("TENON_TEST_PRECISIONS", "").split()])
@pytest.mark.parametrize("case", CASES)
def test_gpuacc_takes_it_whole_and_is_right(case, precision):
    graph = case()
    expected = graph.in_onnx_runtime().astype(np.float64)
    model = tenon.load(graph.model().SerializeToString(), "GpuAcc", precision=precision)
    share = 2e-5 if precision == "exact" else 1e-2
    limit = 1 if case is convolution_of_bytes else share * np.abs(expected).max()
    np.testing.assert_allclose(model(graph.feed)[0], expected, rtol=0, atol=limit)
    steps = [step.workload for step in model.profile(graph.feed, runs=1)]
    assert sum(step.startswith("Cl") and "Reshape" not in step for step in steps) <= CASES[case], steps
