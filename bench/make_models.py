"""Writes Keras's MobileNets and ResNet-50, with seeded weights, as float and int8 .tflite files.

It needs tensorflow. Run it from the project's root: python -m bench.make_models FOLDER
"""

import sys
from functools import partial
from pathlib import Path

import keras
from keras import applications

from tools.keras_export import convert, settle

MODELS = {
    "mobilenet_v1": applications.MobileNet,
    "mobilenet_v2": applications.MobileNetV2,
    "mobilenet_v3_small": partial(applications.MobileNetV3Small, include_preprocessing=False),
    "resnet50": applications.ResNet50,
}


def build(name: str) -> keras.Model:
    image = keras.Input((224, 224, 3), batch_size=1)
    return keras.Model(image, MODELS[name](weights=None, input_shape=(224, 224, 3))(image))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in MODELS:
        model = settle(partial(build, name))
        (folder / f"keras_{name}_f32.tflite").write_bytes(convert(model, "float"))
        (folder / f"keras_{name}_int8.tflite").write_bytes(convert(model, "int8", quantizes_ports=True))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
