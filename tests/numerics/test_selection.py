"""The operators that pick by value, or at random."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from single_operators import (
    Fed,
    Stored,
    check_builtin,
    check_node,
    check_outputs,
    integers,
    loaded,
    onnx_node,
    reals,
    tflite_operator,
)

from tools.tflite_writer import Quantization


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
@pytest.mark.parametrize(("shape", "axis", "k"), [((3, 2500), -1, 7), ((40, 3, 2), 0, 40), ((2, 900), 1, 300)])
def test_top_k_keeps_equal_values_in_order(shape, axis, k, dtype, largest):
    check_node("TopK", [Fed(integers(dtype, *shape)), [k]], 2, axis=axis, largest=largest)


@pytest.mark.parametrize("k", [0, 1, 5])
def test_top_k_takes_k_from_an_input(k):
    check_node("TopK", [Fed(reals(2, 9), (1,)), Fed(np.array([k]))], 2)


@pytest.mark.parametrize("largest", [0, 1])
def test_top_k_counts_nan_as_the_largest(largest):
    x = np.full(200, np.nan, np.float32)
    x[[150, 160, 170]] = [np.inf, -0.0, 0.0]
    places = np.array([0, 1, 2, 3] if largest else [160, 170, 150, 0])
    model = onnx_node("TopK", [Fed(x), [4]], 2, largest=largest)
    check_outputs([ours(x) for ours in loaded(model)], [x[places], places])


def test_top_k_of_a_rising_line():
    check_node("TopK", [Fed(np.arange(5000, dtype=np.float32)), [3]], 2)


def test_top_k_refuses_more_than_there_are():
    with pytest.raises(Exception, match="k is 4, but the axis has only 3"):
        next(loaded(onnx_node("TopK", [Fed(reals(3)), [4]], 2)))


def test_top_k_of_quantized_values():
    scale = Quantization(0.5, 3)
    x = Fed(integers(np.int8, 2, 300), quantization=scale)
    check_builtin("TOPK_V2", [x, np.int32(6)], [Stored(np.int8, scale), np.int32])


@pytest.mark.parametrize("dtype", [bool, np.float32, np.int32, np.int64, np.uint8])
@pytest.mark.parametrize("shape", [(131,), (3, 1, 50), (2, 0)])
def test_non_zero(shape, dtype):
    x = integers(dtype, *shape, lowest=0, highest=2)
    check_node("NonZero", [Fed(x, (0,))])
    if x.size > 0:
        check_builtin("WHERE", [Fed(x)], [np.int64])


def test_non_zero_finds_nan_and_not_minus_zero():
    check_node("NonZero", [Fed(np.array([-0.0, np.nan, 0, 1e-45], np.float32))])


@pytest.mark.parametrize("attributes", [{}, {"axis": 0}, {"axis": -1}])
@pytest.mark.parametrize("condition", [[0, 1, 1], [0, 0], [1, 0, 1, 1, 0, 1]])
def test_compress(condition, attributes):
    check_node("Compress", [Fed(reals(4, 5)), Fed(np.array(condition, bool))], **attributes)


@pytest.mark.parametrize("is_sorted", [0, 1])
@pytest.mark.parametrize("attributes", [{}, {"axis": 1}])
def test_unique(attributes, is_sorted):
    x = integers(np.float32, 2, 30, 1, lowest=-2, highest=2)
    check_node("Unique", [Fed(x)], 4, sorted=is_sorted, **attributes)


def test_tflites_unique():
    check_builtin("UNIQUE", [Fed(integers(np.int32, 90))], [np.int32, np.int32], schema.UniqueOptionsT())


@pytest.mark.parametrize("has_centres", [0, 1])
@pytest.mark.parametrize("most", [None, 4, 2**63 - 1, Fed(np.array([9]))])
@pytest.mark.parametrize("threshold", [None, np.float32(0.3), np.float32(2)])
def test_non_max_suppression(threshold, most, has_centres):
    inputs = [Fed(abs(reals(2, 150, 4)), (1,)), Fed(reals(2, 3, 150), (2,)), most, Fed(np.float32([0.4])), threshold]
    check_node("NonMaxSuppression", inputs, center_point_box=has_centres)


def test_an_overlap_at_the_threshold_drops_a_box_in_tflite_and_not_in_onnx():
    boxes, scores, half = np.float32([[0, 0, 1, 2], [0, 0, 1, 1]]), np.float32([2, 1]), np.float32(0.5)
    check_node("NonMaxSuppression", [Fed(boxes[None]), Fed(scores[None, None]), 2, half])
    inputs = [Fed(boxes), Fed(scores), np.int32(3), half, half]
    check_builtin("NON_MAX_SUPPRESSION_V4", inputs, [np.int32, np.int32])


@pytest.mark.parametrize("sigma", [0, 0.3])
@pytest.mark.parametrize("most", [5, 100])
def test_soft_suppression(most, sigma):
    inputs = [Fed(reals(60, 4)), Fed(reals(60)), np.int32(most), *np.float32([0.6, 0.1, sigma])]
    check_builtin("NON_MAX_SUPPRESSION_V5", inputs, [np.int32, np.float32, np.int32], atol=1e-6)


def test_a_seed_gives_the_same_values_in_each_run_and_on_each_backend():
    x = np.zeros(1001, np.float32)
    model = onnx_node("RandomUniformLike", [Fed(x, (0,))], seed=3.0)
    first, *others = [ours(x) for ours in loaded(model) for _ in range(2)]
    check_outputs(others, first)
    other = next(loaded(onnx_node("RandomUniformLike", [Fed(x, (0,))], seed=4.0)))(x)
    assert abs(np.corrcoef(first[0], other[0])[0, 1]) < 0.1


def test_the_generator_is_threefry():
    """Its authors give 0x6b200159 for a key and a counter of 0."""
    for ours in loaded(onnx_node("RandomUniform", [], shape=[1], seed=0.0)):
        assert ours()[0] * 2**24 == 0x6B2001


@pytest.mark.parametrize(
    "model",
    [
        onnx_node("RandomNormal", [], shape=[8]),
        tflite_operator("RANDOM_UNIFORM", [np.int32([8])], [np.float32], schema.RandomOptionsT()),
    ],
    ids=["onnx", "tflite"],
)
def test_without_a_seed_each_run_gives_other_values(model):
    assert len({ours()[0].tobytes() for ours in loaded(model) for _ in range(3)}) >= 3


@pytest.mark.parametrize(
    ("operator", "attributes", "quartiles"),
    [
        ("RandomNormalLike", {"mean": 3.0, "scale": 2.0}, [1.651, 3, 4.349]),
        ("RandomUniformLike", {"low": -2.0, "high": 6.0}, [0, 2, 4]),
    ],
)
def test_random_values_have_their_distribution(operator, attributes, quartiles):
    x = np.zeros(40000, np.float64)
    for ours in loaded(onnx_node(operator, [Fed(x)], seed=1.0, **attributes)):
        values = ours(x)[0]
        assert values.dtype == x.dtype
        np.testing.assert_allclose(np.quantile(values, [0.25, 0.5, 0.75]), quartiles, atol=0.06)


def test_bernoulli_and_multinomial_follow_their_probabilities():
    chances = np.float32([0, 0.2, 0.8, 1])
    many = np.tile(chances, (10000, 1))
    for ours in loaded(onnx_node("Bernoulli", [Fed(many)], seed=1.0)):
        np.testing.assert_allclose(ours(many)[0].mean(0), chances, atol=0.015)

    logits = np.float32([[-np.inf, 0, np.log(4)]]) + 50
    options = schema.RandomOptionsT(seed=1)
    for model in (
        onnx_node("Multinomial", [Fed(logits)], sample_size=10000, seed=1.0),
        tflite_operator("MULTINOMIAL", [Fed(logits), np.int32(10000)], [np.int64], options),
    ):
        for ours in loaded(model):
            np.testing.assert_allclose(np.bincount(ours(logits)[0][0]) / 10000, chances[:3], atol=0.015)


@pytest.mark.parametrize("reduction", ["none", "add", "max"])
@pytest.mark.parametrize("inner", [(), (3,)])
def test_a_scatter_whose_places_follow_each_other_in_runs(reduction, inner):
    again = [] if reduction == "none" else [*range(10, 90), 7, 7]
    places = np.int64([*range(5, 150), 2, 0, 1, *range(151, 200), *again])
    indices = np.stack([places // 50, places % 50], axis=1)
    inputs = [Fed(reals(4, 50, *inner)), Fed(indices), Fed(reals(len(places), *inner, seed=1))]
    check_node("ScatterND", inputs, atol=1e-6, reduction=reduction)
