"""Trains the classifier sample's model on scikit-learn's digits, quantizes it to int8, and saves it with some images.

Run it from the project's root: python -m tools.train_digits
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray
from PIL import Image
from sklearn.datasets import load_digits

from tools.tflite_writer import ModelWriter, Quantization

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]

FOLDER = Path("samples/classifier/digits")
HELD_OUT = 360
PIXELS = Quantization(1 / 255, -128)


@dataclass
class Convolution:
    """Without padding. The last one spans its whole input, and is saved as a dense layer."""

    weights: Floats  # [outputs, height, width, inputs]
    bias: Floats

    def patches(self, images: Floats) -> Floats:
        windows = np.lib.stride_tricks.sliding_window_view(images, self.weights.shape[1:3], axis=(1, 2))
        return windows.transpose(0, 1, 2, 4, 5, 3)

    def forward(self, images: Floats) -> Floats:
        return np.tensordot(self.patches(images), self.weights, ([3, 4, 5], [1, 2, 3])) + self.bias

    def descend(self, images: Floats, slope: Floats, rate: float) -> Floats:
        """Takes a step against the loss's slope at the outputs, and returns its slope at the inputs."""
        before = np.zeros_like(images)
        for y, x in np.ndindex(self.weights.shape[1:3]):
            before[:, y : y + slope.shape[1], x : x + slope.shape[2]] += slope @ self.weights[:, y, x]
        self.weights -= rate * np.tensordot(slope, self.patches(images), ([0, 1, 2], [0, 1, 2]))
        self.bias -= rate * slope.sum((0, 1, 2))
        return before


def activations(layers: list[Convolution], images: Floats) -> list[Floats]:
    """The input, each hidden layer's output after its ReLU, and the logits."""
    values = [images]
    for layer in layers[:-1]:
        values.append(np.maximum(layer.forward(values[-1]), 0))
    return [*values, layers[-1].forward(values[-1])]


def train(images: Floats, labels: Labels) -> list[Convolution]:
    random = np.random.default_rng(1)
    shapes = [(16, 3, 3, 1), (32, 3, 3, 16), (10, 4, 4, 32)]
    layers = [Convolution(random.normal(0, (2 / np.prod(s[1:])) ** 0.5, s), np.zeros(s[0])) for s in shapes]
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)))
    for rate in np.linspace(0.1, 0, 8000):
        batch = random.integers(len(images), size=32)
        top, left = random.choice([0, 1, 1, 1, 2], 2)  # shifted by a pixel now and then
        values = activations(layers, padded[batch, top : top + 8, left : left + 8])
        odds = np.exp(values[-1] - values[-1].max(-1, keepdims=True))
        slope = (odds / odds.sum(-1, keepdims=True) - np.eye(10)[labels[batch], None, None]) / len(batch)
        for layer, inputs in zip(layers[::-1], values[-2::-1], strict=True):
            slope = layer.descend(inputs, slope, rate) * (inputs > 0)
    return layers


def quantize(layers: list[Convolution], images: Floats) -> bytes:
    """Each activation gets the range that it has on `images`, and each channel of a convolution its own scale."""
    writer = ModelWriter()
    source = tensor = writer.tensor("image", (1, 8, 8, 1), np.int8, PIXELS)
    scale = 1 / 255
    for number, (layer, values) in enumerate(zip(layers, activations(layers, images)[1:], strict=True), 1):
        is_dense = layer is layers[-1]
        scales = np.abs(layer.weights).max(None if is_dense else (1, 2, 3)).reshape(-1) / 127
        steps = np.round(layer.weights / scales[:, None, None, None]).astype(np.int8)
        weights = writer.constant(
            f"weights{number}", steps.reshape(10, -1) if is_dense else steps, Quantization(scales)
        )
        units = scale * scales
        bias = writer.constant(f"bias{number}", np.round(layer.bias / units).astype(np.int32), Quantization(units))

        scale = float(np.ptp(values)) / 255
        stored = Quantization(scale, round(-128 - values.min() / scale))
        if is_dense:
            output = writer.tensor("logits", (1, 10), np.int8, stored)
            tensor = writer.operator(
                "FULLY_CONNECTED", [tensor, weights, bias], output, schema.FullyConnectedOptionsT()
            )
        else:
            output = writer.tensor(f"features{number}", (1, *values.shape[1:]), np.int8, stored)
            relu = schema.ActivationFunctionType.RELU
            options = schema.Conv2DOptionsT(schema.Padding.VALID, strideW=1, strideH=1, fusedActivationFunction=relu)
            tensor = writer.operator("CONV_2D", [tensor, weights, bias], output, options)
    output = writer.tensor("probabilities", (1, 10), np.int8, Quantization(1 / 256, -128))
    return writer.finish([source], [writer.operator("SOFTMAX", [tensor], output, schema.SoftmaxOptionsT(beta=1))])


def count_right(model: bytes, pixels: NDArray[np.uint8], labels: Labels) -> int:
    interpreter = Interpreter(model_content=model)
    interpreter.allocate_tensors()
    right = 0
    for image, label in zip(pixels, labels, strict=True):
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], (image[None] ^ 0x80).view(np.int8))
        interpreter.invoke()
        right += int(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).argmax() == label)
    return right


def main() -> None:
    digits = load_digits()
    pixels = np.round(digits.images[..., None] * 255 / 16).astype(np.uint8)
    images, labels = pixels[:-HELD_OUT] / 255, digits.target[:-HELD_OUT]
    model = quantize(train(images, labels), images)
    (FOLDER / "digits.tflite").write_bytes(model)

    pixels, labels = pixels[-HELD_OUT:], digits.target[-HELD_OUT:]
    for digit in (0, 2, 4, 7):
        Image.fromarray(pixels[labels == digit][0, ..., 0]).save(FOLDER / f"{digit}.png")
    print(f"{len(model)} bytes; {count_right(model, pixels, labels)} of {HELD_OUT} held-out digits are right")


if __name__ == "__main__":
    main()
