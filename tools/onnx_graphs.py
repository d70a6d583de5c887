"""Seeded ONNX graphs with the channels first, of the blocks that exporters write."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper


class RandomNetwork:
    """Each block takes an image's name and returns another's. All have `channels` channels and the input's size."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.channels = int(self.random.choice([4, 8, 24]))
        self.shape = [
            1 + seed % 3 // 2,
            self.channels,
            2 * int(self.random.integers(2, 7)),
            2 * int(self.random.integers(2, 7)),
        ]
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []

    def pick(self, *choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def constant(self, values: ArrayLike) -> str:
        array = np.asarray(values)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.initializers.append(numpy_helper.from_array(array, f"c{len(self.initializers)}"))
        return str(self.initializers[-1].name)

    def weights(self, *shape: int) -> str:
        return self.constant(self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:]) if len(shape) > 1 else 4))

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [f"t{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def reshape(self, x: str, shape: Sequence[int]) -> str:
        return self.add("Reshape", x, self.constant(shape))

    def convolve(self, x: str, inputs: int = 0) -> str:
        groups = 1 if inputs else self.pick(1, 1, 2, self.channels)
        taps, dilation = self.pick(1, 3), self.pick(1, 1, 2)
        filters = self.weights(self.channels, (inputs or self.channels) // groups, taps, taps)
        bias = self.pick([], [self.weights(self.channels)])
        return self.add(
            "Conv", x, filters, *bias, group=groups, dilations=[dilation] * 2, pads=[taps // 2 * dilation] * 4
        )

    def normalize(self, x: str) -> str:
        variance = self.constant(self.random.uniform(0.5, 2, self.channels))
        return self.add(
            "BatchNormalization", self.convolve(x), *(self.weights(self.channels) for _ in range(3)), variance
        )

    def residual(self, x: str) -> str:
        return self.add("Add", x, self.add(self.pick("Relu", "HardSwish", "Sigmoid"), self.convolve(x)))

    def excite(self, x: str) -> str:
        return self.add("Mul", self.add("HardSigmoid", self.convolve(self.add("GlobalAveragePool", x))), x)

    def join(self, x: str) -> str:
        half = self.add("Slice", self.convolve(x), *map(self.constant, ([1], [self.channels], [1], [2])))
        return self.convolve(self.add("Concat", half, x, axis=1), self.channels * 3 // 2)

    def down_and_up(self, x: str) -> str:
        small = self.add(self.pick("MaxPool", "AveragePool"), x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        if self.pick(True, False):
            return self.add("Resize", small, "", self.constant([1.0, 1, 2, 2]), mode=self.pick("nearest", "linear"))
        groups = self.pick(1, 2, self.channels)
        filters = self.weights(self.channels, self.channels // groups, 3, 3)
        return self.add(
            "ConvTranspose", small, filters, group=groups, strides=[2, 2], pads=[1] * 4, output_padding=[1, 1]
        )

    def shuffle(self, x: str) -> str:
        groups = self.reshape(x, [0, 2, self.channels // 2, *self.shape[2:]])
        return self.convolve(self.reshape(self.add("Transpose", groups, perm=[0, 2, 1, 3, 4]), self.shape))

    def pad(self, x: str) -> str:
        padded = self.add(
            "Pad", x, self.constant([0, 0, 1, 2, 0, 0, 1, 0]), mode=self.pick("constant", "reflect", "edge")
        )
        return self.add("Conv", padded, self.weights(self.channels, self.channels, 3, 3))

    def line(self, x: str) -> str:
        line = self.add("Conv", self.reshape(x, [0, 0, -1]), self.weights(self.channels, self.channels, 3), pads=[1, 1])
        return self.reshape(self.add("Clip", line, self.constant(-0.5), self.constant(2.0)), self.shape)

    def tokens(self, x: str) -> str:
        x = self.add("Transpose", self.reshape(x, [0, 0, -1]), perm=[0, 2, 1])
        x = self.add("LayerNormalization", x, self.weights(self.channels), self.weights(self.channels))
        x = self.add(
            "Add", self.weights(self.channels), self.add("MatMul", x, self.weights(self.channels, self.channels))
        )
        gate = self.add("Add", self.add("Erf", self.add("Div", x, self.constant(2**0.5))), self.constant(1.0))
        x = self.add("Mul", self.add("Mul", x, gate), self.constant(0.5))
        attention = self.add("Softmax", self.add("MatMul", x, self.add("Transpose", x, perm=[0, 2, 1])))
        return self.reshape(self.add("Einsum", attention, x, equation="bij,bjc->bci"), self.shape)

    def along_an_axis(self, x: str) -> str:
        axis = self.pick(1, 2, 3)
        return self.add("Sub", self.add("Softmax", x, axis=axis), self.add("ReduceMax", x, axes=[self.pick(1, 2, 3)]))

    def scramble(self, x: str) -> str:
        order = [int(axis) for axis in self.random.permutation(4)]
        flat = self.add("Flatten", self.add("Transpose", x, perm=order), axis=self.pick(0, 1, 2, 3))
        return self.reshape(self.add("Neg", flat), self.shape)

    def model(self, blocks: Sequence[Callable[[str], str]]) -> onnx.ModelProto:
        x = self.convolve("x")
        for block in blocks:
            x = block(x)
        graph = helper.make_graph(
            self.nodes,
            "random",
            [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", *self.shape[1:]])],
            [helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, None)],
            self.initializers,
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)

    def sample(self) -> np.ndarray[Any, np.dtype[np.float32]]:
        return self.random.normal(size=self.shape).astype(np.float32)
