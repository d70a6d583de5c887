"""Converts Keras models of ten families as float, dynamic-range and int8, and checks Tenon against LiteRT on each.

It needs tensorflow beside ai-edge-litert. Run it from the project's root: python -m tools.check_keras FOLDER
The models get seeded weights, and are kept in the folder.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from keras import applications, layers, ops
from numpy.typing import NDArray

from tools.keras_export import FORMS, convert, random_input, settle

Tensor = Any


def wired(shape: tuple[int, ...], body: Callable[[Tensor], Tensor], dtype: str = "float32") -> keras.Model:
    x = keras.Input(shape, batch_size=1, dtype=dtype)
    return keras.Model(x, body(x))


def application(make: Callable[..., keras.Model], size: int) -> keras.Model:
    return wired(
        (size, size, 3), make(weights=None, input_shape=(size, size, 3), classes=50, classifier_activation=None)
    )


def transformer(tokens: Tensor) -> Tensor:
    x = layers.Embedding(100, 48)(tokens) + np.sin(np.arange(20 * 48, dtype=np.float32)).reshape(20, 48) / 8
    for _ in range(2):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 12)(x, x, use_causal_mask=True))
        x = layers.LayerNormalization()(x + layers.Dense(48)(layers.Dense(96, "gelu")(x)))
    return layers.Dense(30)(x)


def unet(x: Tensor) -> Tensor:
    fine = layers.Conv2D(16, 3, padding="same", activation="elu")(x)
    middle = layers.SeparableConv2D(24, 3, padding="same", dilation_rate=2, activation="relu")(layers.MaxPool2D()(fine))
    coarse = layers.LeakyReLU()(layers.Conv2D(32, 3, 2, "same")(middle))
    middle = layers.Concatenate()([middle, layers.Conv2DTranspose(24, 3, 2, "same", activation="relu")(coarse)])
    fine = layers.Concatenate()([fine, layers.UpSampling2D(interpolation="bilinear")(middle)])
    return layers.Conv2D(5, 1)(layers.UpSampling2D()(layers.Cropping2D(2)(fine)))


def recurrent(x: Tensor) -> Tensor:
    x = layers.Bidirectional(layers.LSTM(24, return_sequences=True, unroll=True))(x)
    return layers.Dense(20)(layers.GRU(32, unroll=True)(x))


def wavenet(x: Tensor) -> Tensor:
    x = layers.Conv1D(32, 1)(x)
    for rate in (1, 2, 4):
        value, gate = ops.split(layers.Conv1D(64, 3, padding="causal", dilation_rate=rate)(x), 2, axis=-1)
        x = x + ops.tanh(value) * ops.sigmoid(gate)
    return layers.UnitNormalization()(layers.Concatenate()([ops.max(x, axis=1), ops.sum(x, axis=1) / 16]))


def video(x: Tensor) -> Tensor:
    x = layers.Conv3D(12, 3, (1, 2, 2), "same", activation="relu")(x)
    return layers.Dense(20)(layers.GlobalAveragePooling3D()(layers.Conv3D(16, 2, activation="swish")(x)))


MODELS: dict[str, Callable[[], keras.Model]] = {
    "efficientnet_v2": lambda: application(partial(applications.EfficientNetV2B0, include_preprocessing=False), 96),
    "densenet": lambda: application(applications.DenseNet121, 64),
    "inception_v3": lambda: application(applications.InceptionV3, 107),
    "xception": lambda: application(applications.Xception, 71),
    "convnext": lambda: application(applications.ConvNeXtTiny, 64),
    "transformer": lambda: wired((20,), transformer, "int32"),
    "unet": lambda: wired((32, 40, 3), unet),
    "recurrent": lambda: wired((6, 40), recurrent),
    "wavenet": lambda: wired((64, 8), wavenet),
    "video": lambda: wired((6, 16, 16, 3), video),
}


def run_litert(path: Path, values: NDArray[Any], kernels: OpResolverType) -> NDArray[Any]:
    interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], values)
    interpreter.invoke()
    return np.array(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))


def distance(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tenon", default="build/release/bin/tenon", help="the command")
    parser.add_argument("-c", "--backends", default="CpuAcc")
    arguments = parser.parse_args()
    folder = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)

    failures = 0
    print("| Model | Distance from LiteRT | Allowed | |\n| --- | ---: | ---: | --- |")
    for name, make in MODELS.items():
        paths = {form: folder / f"{name}_{form}.tflite" for form in FORMS}
        if not all(path.exists() for path in paths.values()):
            model = settle(make)
            for form, path in paths.items():
                path.write_bytes(convert(model, form))

        port = Interpreter(str(paths["float"])).get_input_details()[0]
        values = random_input(port["shape"], np.dtype(port["dtype"]).name, np.random.default_rng(99))
        np.save(folder / "input.npy", values)
        exact = run_litert(paths["float"], values, OpResolverType.BUILTIN_REF)
        for path in paths.values():
            # Each rounds in its own way, so Tenon may be 1.5 times as far from LiteRT as quantizing has moved LiteRT.
            expected = run_litert(path, values, OpResolverType.BUILTIN_REF)
            allowed = 1e-4 + 1.5 * distance(expected, exact)
            command = [arguments.tenon, "run", path, "-c", arguments.backends, "-i", folder / "input.npy", "-o", folder]
            ran = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode == 0
            found = distance(np.load(folder / "output_0.npy"), expected) if ran else np.inf
            failures += not found <= allowed
            print(f"| {path.stem} | {found:.1e} | {allowed:.1e} | {'ok' if found <= allowed else 'FAIL'} |", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
