"""Seeded random ONNX graphs whose sizes are free, with shapes computed as exporters compute them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper
from runtimes import Array, OnnxGraph

CHANNELS = 4
LAST = 2**63 - 1


@dataclass(frozen=True)
class Tensor:
    """Floats in four dimensions. A size is a number, or a text that equal sizes have in common."""

    name: str
    sizes: tuple[int | str, ...]


class FreeGraph(OnnxGraph):
    """From x, which is [n, 4, h, w], and y, which is [n, 1, 1, w]."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.dice = np.random.default_rng(seed)
        self.tensors = [Tensor("y", ("n", 1, 1, "w")), Tensor("x", ("n", CHANNELS, "h", "w"))]
        for tensor in reversed(self.tensors):
            self.graph.input.append(helper.make_tensor_value_info(tensor.name, TensorProto.FLOAT, tensor.sizes))
        wanted = len(self.tensors) + int(self.dice.integers(2, 8))
        while len(self.tensors) < wanted:
            if (result := self.pick(*STEPS)(self, self.tensors[-1])) is not None:
                self.tensors.append(result)
        self.node("Identity", self.tensors[-1].name)

    def pick(self, *choices: Any) -> Any:
        return choices[self.dice.integers(len(choices))]

    def floats(self, *shape: Any) -> Array:
        return self.dice.uniform(-1, 1, shape).astype(np.float32)

    def size(self, x: Tensor, axis: int) -> str:
        """As a list of one."""
        return self.node("Gather", self.node("Shape", x.name), np.int64([axis]))

    def changed(self, x: Tensor, name: str, sizes: dict[int, int | None]) -> Tensor:
        """With other sizes along some axes. None is a free one that is like no other."""
        fresh = {axis: size or f"{name}_{axis}" for axis, size in sizes.items()}
        return Tensor(name, tuple(fresh.get(axis, size) for axis, size in enumerate(x.sizes)))


def inputs_for(n: int, h: int, w: int) -> dict[str, Array]:
    dice = np.random.default_rng([n, h, w])
    return {
        "x": dice.uniform(-1, 1, (n, CHANNELS, h, w)).astype(np.float32),
        "y": dice.uniform(-1, 1, (n, 1, 1, w)).astype(np.float32),
    }


def activate(g: FreeGraph, x: Tensor) -> Tensor:
    return Tensor(g.node(g.pick("Relu", "Tanh", "Neg", "Abs", "Sigmoid"), x.name), x.sizes)


def join(g: FreeGraph, x: Tensor) -> Tensor:
    fitting = [t for t in g.tensors if all(a in (1, b) for a, b in zip(t.sizes, x.sizes, strict=True))]
    constant = g.floats(*(size if isinstance(size, int) else 1 for size in x.sizes))
    return Tensor(g.node(g.pick("Add", "Sub", "Mul", "Max"), x.name, g.pick(g.pick(*fitting).name, constant)), x.sizes)


def convolve(g: FreeGraph, x: Tensor) -> Tensor | None:
    channels = x.sizes[1]
    if not isinstance(channels, int):
        return None
    taps, stride, groups = g.pick(1, 3), g.pick(1, 1, 2), g.pick(1, channels)
    padding = g.pick({"pads": [taps // 2] * 4}, {"auto_pad": "SAME_UPPER" if taps > 1 else "VALID"})
    outputs = channels * g.pick(1, 2)
    weights = g.floats(outputs, channels // groups, taps, taps) / channels
    name = g.node("Conv", x.name, weights, g.floats(outputs), strides=[stride] * 2, group=groups, **padding)
    return g.changed(x, name, {1: outputs} if stride == 1 else {1: outputs, 2: None, 3: None})


def convolve_back(g: FreeGraph, x: Tensor) -> Tensor | None:
    if not isinstance(x.sizes[1], int):
        return None
    name = g.node("ConvTranspose", x.name, g.floats(x.sizes[1], 3, g.pick(2, 3), 2), strides=[2, g.pick(1, 2)])
    return g.changed(x, name, {1: 3, 2: None, 3: None})


def pool(g: FreeGraph, x: Tensor) -> Tensor:
    options = {"kernel_shape": [3, 3], "strides": [2, g.pick(1, 2)], "pads": [1] * 4}
    return g.changed(x, g.node(g.pick("MaxPool", "AveragePool"), x.name, **options), {2: None, 3: None})


def reduce(g: FreeGraph, x: Tensor) -> Tensor:
    axis = g.pick(0, 1, 2, 3)
    reduced = g.node(g.pick("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"), x.name, np.int64([axis]))
    finite = g.node("Clip", reduced, np.float32(-50), np.float32(50))
    return g.pick(Tensor(g.node("Sub", x.name, finite), x.sizes), g.changed(x, finite, {axis: 1}))


def along_axis(g: FreeGraph, x: Tensor) -> Tensor:
    axis = g.pick(0, 1, 2, 3)
    if g.pick(True, False):
        return Tensor(g.node("Softmax", x.name, axis=axis), x.sizes)
    return Tensor(g.node("CumSum", x.name, np.int64(axis), exclusive=g.pick(0, 1), reverse=g.pick(0, 1)), x.sizes)


def transpose(g: FreeGraph, x: Tensor) -> Tensor:
    order = g.dice.permutation(4).tolist()
    return Tensor(g.node("Transpose", x.name, perm=order), tuple(x.sizes[axis] for axis in order))


def reshape(g: FreeGraph, x: Tensor) -> Tensor:
    """Joins two neighbouring axes and, with something done in between, may split them again."""
    axis = g.pick(0, 1, 2)
    sizes: list[Any] = [g.size(x, each) for each in range(4)]
    sizes[axis : axis + 2] = [g.node("Mul", sizes[axis], sizes[axis + 1]), np.int64([1])]
    joined = g.node("Reshape", x.name, g.node("Concat", *sizes, axis=0), allowzero=1)
    if g.pick(True, False):
        return g.changed(x, joined, {axis: None, axis + 1: 1})
    return Tensor(g.node("Reshape", g.node("Tanh", joined), g.node("Shape", x.name), allowzero=1), x.sizes)


def cut(g: FreeGraph, x: Tensor) -> Tensor:
    axis, step = g.pick(0, 2, 3), g.pick(1, 1, 2, -1)
    half = g.node("Div", g.size(x, axis), np.int64([2]))
    places = [half, g.size(x, g.pick(0, 2, 3)), *(np.int64([place]) for place in (0, 1, -1, -2))]
    start, end = g.pick(*places), g.pick(*places, *[np.int64([LAST * np.sign(step)])] * 4)
    return g.changed(x, g.node("Slice", x.name, start, end, np.int64([axis]), np.int64([step])), {axis: None})


def concatenate(g: FreeGraph, x: Tensor) -> Tensor:
    axis = g.pick(0, 1, 2, 3)
    fitting = [t for t in g.tensors if all(t.sizes[other] == x.sizes[other] for other in range(4) if other != axis)]
    other = g.pick(*fitting)
    sizes = (x.sizes[axis], other.sizes[axis])
    total = sum(sizes) if all(isinstance(size, int) for size in sizes) else None
    return g.changed(x, g.node("Concat", x.name, other.name, axis=axis), {axis: total})


def pad(g: FreeGraph, x: Tensor) -> Tensor:
    axis, mode = g.pick(2, 3), g.pick("constant", "constant", "edge", "reflect")
    to_multiple = g.node("Mod", g.node("Neg", g.size(x, axis)), np.int64([4]))
    amounts = g.node("Concat", np.int64([g.pick(0, 1)]), to_multiple if mode == "constant" else np.int64([1]), axis=0)
    return g.changed(x, g.node("Pad", x.name, amounts, np.float32(0.5), np.int64([axis]), mode=mode), {axis: None})


def repeat(g: FreeGraph, x: Tensor) -> Tensor:
    axis = g.pick(0, 2, 3)
    counts: list[Any] = [np.int64([1])] * 4
    if x.sizes[axis] == 1:
        counts[axis] = g.size(g.tensors[1], 2)
        return g.changed(x, g.node("Expand", x.name, g.node("Concat", *counts, axis=0)), {axis: None})
    counts[axis] = np.int64([2])
    return g.changed(x, g.node("Tile", x.name, np.concatenate(counts)), {axis: None})


def multiply(g: FreeGraph, x: Tensor) -> Tensor:
    if isinstance(x.sizes[3], int):
        return g.changed(x, g.node("MatMul", x.name, g.floats(x.sizes[3], 5)), {3: 5})
    scores = g.node("Softmax", g.node("MatMul", x.name, g.node("Transpose", x.name, perm=[0, 1, 3, 2])))
    return Tensor(g.node("MatMul", scores, x.name), x.sizes)


def mask(g: FreeGraph, x: Tensor) -> Tensor:
    """As attention masks and position embeddings are made."""
    length = g.node("Squeeze", g.size(x, 3))
    if g.pick(True, False):
        ones = g.node("ConstantOfShape", g.node("Shape", x.name, start=2), value=helper.make_tensor("", 1, [1], [1]))
        return Tensor(g.node("Mul", x.name, g.node("Trilu", ones, upper=0)), x.sizes)
    places = g.node("Range", np.int64(2), g.node("Add", length, np.int64(2)), np.int64(1))
    learnt = g.node("Gather", g.floats(7), g.node("Mod", places, np.int64(7)))
    scale = g.node("Sqrt", g.node("Cast", g.node("Add", length, np.int64(1)), to=TensorProto.FLOAT))
    return Tensor(g.node("Div", g.node("Add", x.name, learnt), scale), x.sizes)


def resize(g: FreeGraph, x: Tensor) -> Tensor:
    mode = g.pick("nearest", "linear")
    if g.pick(True, False):
        name = g.node("Resize", x.name, "", np.float32([1, 1, g.pick(2, 1.5), 2]), mode=mode)
        return g.changed(x, name, {2: None, 3: None})
    sizes = g.node("Concat", g.node("Shape", x.name, end=2), g.node("Shape", "x", start=2), axis=0)
    return Tensor(g.node("Resize", x.name, "", "", sizes, mode=mode), (*x.sizes[:2], "h", "w"))


STEPS: list[Callable[[FreeGraph, Tensor], Tensor | None]] = [
    *(activate, join, join, convolve, convolve, convolve_back, pool, reduce, along_axis, transpose),
    *(reshape, cut, concatenate, pad, repeat, multiply, mask, resize),
]


def free_model(seed: int) -> onnx.ModelProto:
    return FreeGraph(seed).model()
