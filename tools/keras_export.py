"""Turns Keras models with seeded weights into .tflite files."""

import contextlib
import io
from collections.abc import Callable, Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

FORMS = ("float", "dynamic_range", "int8")


def random_input(shape: Iterable[int], dtype: str, random: np.random.Generator) -> NDArray[Any]:
    size = tuple(shape)
    return (random.integers(100, size=size) if dtype == "int32" else random.uniform(-1, 1, size)).astype(dtype)


def settle(make: Callable[[], keras.Model]) -> keras.Model:
    """Makes a model whose batch norms have seen data. With their first statistics, a deep one's values fade to 0."""
    keras.utils.set_random_seed(1)
    model = make()
    inner = model.layers[-1] if isinstance(model.layers[-1], keras.Model) else model
    for layer in inner.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.beta.assign(np.full(layer.beta.shape, 1.5))  # or the model would be chaotic, and amplify any rounding
    if inner is not model:
        inner(random_input((8, *model.input.shape[1:]), "float32", np.random.default_rng(1)), training=True)
    return model


def convert(model: keras.Model, form: str, quantizes_ports: bool = False) -> bytes:
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if form != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if form == "int8":
        random = np.random.default_rng(2)
        samples = [[random_input(model.input.shape, model.input.dtype, random)] for _ in range(8)]
        converter.representative_dataset = lambda: iter(samples)
        if quantizes_ports:
            converter.inference_input_type = converter.inference_output_type = tf.int8
    with contextlib.redirect_stdout(io.StringIO()):
        return bytes(converter.convert())
