"""Norms, rotations and attention as exporters spell them: which layers the optimizer makes of them, and the results."""

from collections import Counter
from typing import Any

import numpy as np
import onnxruntime
import pytest
from runtimes import BACKEND_LISTS, Array, OnnxGraph

import tenon

RANDOM = np.random.default_rng(3)
LOWEST = np.finfo(np.float32).min
HEADS, DEPTH = 4, 8
SIZES = [
    {"batch": 2, "length": 21, "past": 70},
    {"batch": 1, "length": 1, "past": 5},
    {"batch": 3, "length": 4, "past": 0},
]


def reals(*shape: int) -> Array:
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def padding(*shape: int) -> Array:
    """The last of several batches is nothing but padding."""
    mask = reals(*shape) > -0.5
    mask[1:][-1:] = False
    return mask


class Spelled(OnnxGraph):
    """A graph whose inputs have free sizes: "batch", "length", "past", and "total", the sum of the last two."""

    def __init__(self) -> None:
        super().__init__()
        self.makers: dict[str, Any] = {}

    def free(self, *shape: int | str, make: Any = reals) -> str:
        name = self.input(make(*[1] * len(shape)))
        for dim, size in zip(self.graph.input[-1].type.tensor_type.shape.dim, shape, strict=True):
            setattr(dim, "dim_param" if isinstance(size, str) else "dim_value", size)
        self.makers[name] = lambda sizes: make(*(sizes.get(size, size) for size in shape))
        return name

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.node(operator, *(np.float32(x) if isinstance(x, float) else x for x in inputs), **attributes)

    def heads(self, count: int = HEADS) -> str:
        """As a projection leaves them, and then transposed to [batch, heads, length, depth]."""
        return self("Transpose", self.free("batch", "length", count, DEPTH), perm=[0, 2, 1, 3])

    def scores(self, queries: str, keys: str) -> str:
        return self("MatMul", queries, self("Transpose", keys, perm=[0, 1, 3, 2]))

    def weigh(self, scores: str, values: str, guards: bool = False) -> str:
        shares = self("Softmax", scores)
        if guards:
            shares = self("Where", self("IsNaN", shares), 0.0, shares)
        return self("Transpose", self("MatMul", shares, values), perm=[0, 2, 1, 3])

    def size(self, x: str, axis: int) -> str:
        return self("Gather", self("Shape", x), np.int64(axis))

    def check(self) -> Counter[str]:
        """Compares it with ONNX Runtime at several sizes, and counts the operations that CpuAcc runs for the first."""
        content = self.model().SerializeToString()
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        peer = onnxruntime.InferenceSession(content, options)
        fast = tenon.load(content, "CpuAcc", threads=1)
        models = [fast, *(tenon.load(content, backends, threads=1) for backends in BACKEND_LISTS)]
        for sizes in reversed(SIZES):
            feed = {
                name: make(sizes | {"total": sizes["past"] + sizes["length"]}) for name, make in self.makers.items()
            }
            for model in models:
                np.testing.assert_allclose(model(feed)[0], peer.run(None, feed)[0], rtol=1e-4, atol=1e-5)
        return Counter(layer.operation for layer in fast.placement if layer.operation != "Reshape")


def mean(g: Spelled, x: str, axis: int = -1) -> str:
    return g("ReduceMean", x, [axis])


def pytorch_norm(g: Spelled, x: str, axis: int = -1) -> str:
    centred = g("Sub", x, mean(g, x, axis))
    return g("Div", centred, g("Sqrt", g("Add", mean(g, g("Pow", centred, 2.0), axis), 1e-5)))


def test_pytorchs_layer_norm():
    g = Spelled()
    g("Add", g("Mul", pytorch_norm(g, g.free("batch", "length", 24)), reals(24)), reals(24))
    assert g.check() == {"LayerNorm": 1}


def test_llamas_rms_norm():
    g = Spelled()
    x = g.free("batch", "length", 24)
    g("Mul", reals(24), g("Mul", x, g("Div", 1.0, g("Sqrt", g("Add", mean(g, g("Pow", x, 2.0)), 1e-5)))))
    assert g.check() == {"LayerNorm": 1}


@pytest.mark.parametrize("negates", [False, True])
def test_kerass_layer_norm(negates):
    g = Spelled()
    x = g.free("batch", "length", 24)
    means = mean(g, x)
    centred = g("Sub", x, means)
    factor = g("Mul", g("Reciprocal", g("Sqrt", g("Add", mean(g, g("Mul", centred, centred)), 1e-3))), reals(24))
    if negates:
        shift = g("Add", g("Mul", g("Neg", means), factor), reals(24))
    else:
        shift = g("Sub", reals(24), g("Mul", means, factor))
    g("Add", g("Mul", x, factor), shift)
    assert g.check() == {"LayerNorm": 1}


def test_a_norm_along_another_axis_stays_as_it_is():
    g = Spelled()
    pytorch_norm(g, g.free("batch", 6, 24), axis=1)
    assert "LayerNorm" not in g.check()


def test_a_quotient_by_another_tensors_spread_stays_as_it_is():
    g = Spelled()
    x, other = g.free("batch", 24), g.free("batch", 24)
    g("Div", x, g("Sqrt", g("Add", mean(g, g("Mul", other, other)), 1e-5)))
    assert "LayerNorm" not in g.check()


def rotate(g: Spelled, x: str, cosines: str, sines: str, negates_first: bool = False) -> str:
    first, second = g("Slice", x, [0], [DEPTH // 2], [3]), g("Slice", x, [DEPTH // 2], [2**63 - 1], [3])
    halves = (g("Neg", first), second) if negates_first else (g("Neg", second), first)
    return g("Add", g("Mul", x, cosines), g("Mul", g("Concat", *halves, axis=-1), sines))


@pytest.mark.parametrize("is_rotation", [True, False])
def test_a_rotation_by_halves(is_rotation):
    g = Spelled()
    tables = [g.free("batch", 1, "length", DEPTH) for _ in range(2)]
    g("Transpose", rotate(g, g.heads(), *tables, negates_first=not is_rotation), perm=[0, 2, 1, 3])
    operations = g.check()
    assert operations == {"Rotary": 1} if is_rotation else "Rotary" not in operations


@pytest.mark.parametrize("hidden", [LOWEST, np.float32(-np.inf)])
@pytest.mark.parametrize("guards", [False, True])
def test_berts_attention_with_a_batch_that_is_all_padding(hidden, guards):
    """It is an average, NaN or 0, as the spelling has it."""
    g = Spelled()
    terms = g("Where", g.free("batch", 1, 1, "length", make=padding), 0.0, hidden)
    g.weigh(g("Add", g("Div", g.scores(g.heads(), g.heads()), 2.5), terms), g.heads(), guards)
    assert g.check() == ({"Attention": 1, "Select": 1} if hidden == LOWEST else {"Attention": 1})


@pytest.mark.parametrize(("fill", "is_found"), [(LOWEST, True), (np.float32(-1e9), True), (np.float32(-2), False)])
def test_scores_that_are_filled_where_they_are_hidden(fill, is_found):
    g = Spelled()
    scores = g("Mul", g.scores(g.heads(), g.heads()), 3.0)
    g.weigh(g("Where", g.free("batch", 1, "length", "length", make=padding), scores, fill), g.heads())
    assert ("Attention" in g.check()) == is_found


def test_a_softcap_a_bias_and_a_mask():
    g = Spelled()
    capped = g("Mul", g("Tanh", g("Div", g("Mul", g.scores(g.heads(), g.heads()), 0.7), 1.5)), 1.5)
    biased = g("Add", g.free(HEADS, "length", "length"), capped)
    g.weigh(g("Where", g("Not", g.free("batch", 1, 1, "length", make=padding)), LOWEST, biased), g.heads())
    assert g.check() == {"Attention": 1, "LogicalNot": 1, "Select": 1}


def test_attention_with_the_batch_and_the_heads_joined():
    g = Spelled()
    queries, keys, values = g.heads(), g.heads(), g.heads()
    length = g("Shape", queries, start=2, end=3)

    def joined(x: str) -> str:
        return g("Reshape", x, g("Concat", [-1], length, g("Shape", x, start=3), axis=0))

    def split(x: str) -> str:
        return g("Reshape", x, g("Concat", [-1, HEADS], length, g("Shape", x, start=2), axis=0))

    scores = g("MatMul", joined(queries), g("Transpose", joined(keys), perm=[0, 2, 1]))
    masked = joined(g("Add", split(scores), g.free("batch", 1, 1, "length")))
    g("Transpose", split(g("MatMul", g("Softmax", masked), joined(values))), perm=[0, 2, 1, 3])
    assert g.check() == {"Attention": 1}


def test_a_softmax_over_the_queries_stays_as_it_is():
    g = Spelled()
    g("MatMul", g("Softmax", g.scores(g.heads(), g.heads()), axis=2), g.heads())
    assert "Attention" not in g.check()


@pytest.mark.parametrize("shift", [0, 1])
def test_llamas_attention_copies_nothing_and_makes_no_triangle(shift):
    """A triangle that is not the causal one stays a mask."""
    g = Spelled()
    queries = g.heads()
    pasts = [g.free("batch", 2, "past", DEPTH) for _ in range(2)]

    def repeated(past: str) -> str:
        present = g("Concat", past, g.heads(2), axis=2)
        batch, total = g("Shape", present, end=1), g("Shape", present, start=2, end=3)
        copies = g("Expand", g("Unsqueeze", present, [2]), g("Concat", batch, [2, 2], total, [DEPTH], axis=0))
        return g("Reshape", copies, g("Concat", batch, [HEADS], total, [DEPTH], axis=0))

    first, one = g.size(pasts[0], 2), np.int64(1)
    end = g("Add", first, g.size(queries, 2))
    positions = g("Range", g("Add", first, np.int64(shift)), g("Add", end, np.int64(shift)), one)
    triangle = g("LessOrEqual", g("Range", np.int64(0), end, one), g("Unsqueeze", positions, [1]))
    terms = g("Where", g("And", triangle, g.free("batch", 1, 1, "total", make=padding)), 0.0, -np.inf)
    keys = g("Mul", g("Transpose", repeated(pasts[0]), perm=[0, 1, 3, 2]), 0.5)
    g.weigh(g("Add", g("MatMul", g("Mul", queries, 0.5), keys), terms), repeated(pasts[1]), guards=True)
    operations = g.check()
    assert operations["Attention"] == 1
    assert operations.keys().isdisjoint({"Transpose", "Concat", "Tile", "Multiplication", "Select"})
    assert ("LessOrEqual" in operations) == (shift != 0)
