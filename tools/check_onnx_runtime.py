"""Compares Tenon with ONNX Runtime on random graphs, on those that it quantizes, and on all-MiniLM-L6-v2.

Run it from the project's root: python -m tools.check_onnx_runtime COMMAND
"""

import argparse
import json
import logging
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnxruntime import quantization

from tools.onnx_graphs import RandomNetwork

Feed = dict[str, NDArray[Any]]


def minilm() -> tuple[Path, Feed]:
    """With 128 tokens, of which the last 28 are padding."""
    tokens = np.random.default_rng(1).integers(1000, 30000, (1, 128))
    feed = {
        "input_ids": tokens,
        "attention_mask": (np.arange(128) < 100).astype(np.int64)[None],
        "token_type_ids": 0 * tokens,
    }
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")), feed


def input_options(feed: Feed, folder: Path) -> list[str]:
    """Saves the arrays, and returns the options that give them to the command."""
    for index, values in enumerate(feed.values()):
        np.save(folder / f"input_{index}.npy", values)
    return [f"--input={name}={folder}/input_{index}.npy" for index, name in enumerate(feed)]


class Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, network: RandomNetwork) -> None:
        self.feeds = iter([{"x": network.sample()} for _ in range(8)])

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


class Checker:
    def __init__(self, tenon: str, backends: str, folder: Path) -> None:
        self.tenon, self.backends, self.folder = tenon, backends, folder

    def errors(self, model: Path, feed: Feed) -> NDArray[np.float64]:
        """As shares of the largest output. ONNX Runtime is not to fuse nodes, since its byte sums may saturate."""
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        expected = onnxruntime.InferenceSession(model, options).run(None, feed)[0]
        command = [self.tenon, "run", str(model), "-c", self.backends, "-o", str(self.folder)]
        subprocess.run(command + input_options(feed, self.folder), check=True, stdout=subprocess.DEVNULL)
        actual = np.load(self.folder / "output_0.npy")
        assert actual.shape == expected.shape
        return np.asarray(np.abs(actual - expected) / np.abs(expected).max(), np.float64)

    def layers(self, model: Path, feed: Feed) -> Counter[str]:
        shapes = [f"--shape={name}={','.join(map(str, values.shape))}" for name, values in feed.items()]
        report = json.loads(subprocess.check_output([self.tenon, "inspect", str(model), "--json", *shapes]))
        return Counter(layer["operation"] for layer in report["layers"])

    def check_floats(self, seed: int) -> None:
        net = RandomNetwork(seed)
        blocks = [net.normalize, net.residual, net.excite, net.join, net.down_and_up, net.pad, net.line]
        is_convolutional = seed % 2 == 0
        blocks += [] if is_convolutional else [net.shuffle, net.tokens, net.along_an_axis, net.scramble]
        model = net.model([net.pick(*blocks) for _ in range(5)])
        path = self.folder / f"floats_{seed}.onnx"
        has_transposed = any(node.op_type == "ConvTranspose" for node in model.graph.node)
        onnx.save(model, path, save_as_external_data=seed % 5 == 0, location=f"{seed}.data", size_threshold=200)
        feed: Feed = {"x": net.sample()}
        assert self.errors(path, feed).max() < 1e-4, path
        if is_convolutional and not has_transposed:
            assert self.layers(path, feed)["Transpose"] == 2, f"{path} has more than its input's and its output's"

    def check_quantized(self, seed: int) -> None:
        net = RandomNetwork(seed)
        source, path = self.folder / "source.onnx", self.folder / f"quantized_{seed}.onnx"
        onnx.save(net.model([net.pick(net.residual, net.join, net.pad, net.convolve) for _ in range(3)]), source)
        kind = quantization.QuantType.QUInt8 if seed % 4 == 0 else quantization.QuantType.QInt8
        quantization.quantize_static(source, path, Samples(net), per_channel=seed % 3 > 0, activation_type=kind)
        feed: Feed = {"x": net.sample()}
        errors = self.errors(path, feed)
        # Where a value is half a step from two others, the choice is felt in the layers that follow.
        assert errors.max() < 0.03 and errors.mean() < 0.002, path
        assert self.layers(path, feed)["Dequantize"] == 1, f"{path} computes in floats"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon")
    parser.add_argument("--backends", default="CpuAcc")
    parser.add_argument("--seeds", type=int, default=100)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(3)
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(arguments.tenon, arguments.backends, Path(folder))
        for seed in range(arguments.seeds):
            checker.check_floats(seed)
        for seed in range(arguments.seeds // 4):
            checker.check_quantized(seed)
        error = checker.errors(*minilm()).max()
        assert error < 1e-5
        print(f"All agree; MiniLM to {error:.1e} of its largest output")


if __name__ == "__main__":
    main()
