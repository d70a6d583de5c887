"""Classifies every image below a folder with Ray Data, and writes the results as JSON Lines.

    pip install "ray[data]" pillow
    python score.py MODEL IMAGES RESULTS

It joins the cluster that RAY_ADDRESS names, or else starts a local one. Each node needs Tenon, but not the model.
"""

import argparse
import io
from pathlib import Path
from typing import Any

import numpy as np
import ray
from PIL import Image, ImageOps

import tenon


class Classifier:
    """Ray makes one for each worker, from a pickled model that takes [1, height, width, channels]."""

    def __init__(self, model: tenon.Model) -> None:
        self.model = model

    def pixels_of(self, file: bytes) -> np.ndarray[Any, np.dtype[Any]]:
        """They span all values of an 8-bit input, and 0 to 1 for a float one."""
        port = self.model.inputs[0]
        _, height, width, channels = port.shape
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("L" if channels == 1 else "RGB")
        pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR), np.float32)
        return pixels / 255 if port.dtype.kind == "f" else (pixels + np.iinfo(port.dtype).min).astype(port.dtype)

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            scores = self.model(self.pixels_of(row["bytes"]), dequantize=True)[0].ravel()
        except (OSError, ValueError) as error:
            return {"file": row["path"], "class": -1, "score": 0.0, "error": str(error)}
        return {"file": row["path"], "class": int(scores.argmax()), "score": float(scores.max()), "error": ""}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("images", help="a folder that all nodes see, or a bucket's address")
    parser.add_argument("results", help="a folder or an address too")
    arguments = parser.parse_args()

    model = tenon.load(arguments.model, threads=1)  # Ray gives each worker one core
    images = ray.data.read_binary_files(arguments.images, include_paths=True)
    images.map(Classifier, fn_constructor_args=(model,), num_cpus=1).write_json(arguments.results)


if __name__ == "__main__":
    main()
