"""Exports torchvision models to ONNX, with seeded weights, and compares Tenon with PyTorch on them.

It needs PyTorch, and is not part of CI. The files stay in the folder, for benchmarks.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
import torchvision

MODELS = (
    "resnet50",
    "mobilenet_v3_small",
    "efficientnet_b0",
    "shufflenet_v2_x0_5",
    "squeezenet1_1",
    "densenet121",
    "convnext_tiny",
    "vit_b_32",
    "swin_t",
    "lraspp_mobilenet_v3_large",
)


def export(name: str, folder: Path) -> np.typing.NDArray[np.float32]:
    """Writes NAME.onnx and NAME.npy, and returns PyTorch's result."""
    torch.manual_seed(1)
    model = torchvision.models.get_model(name, **({"weights_backbone": None} if "lraspp" in name else {}))
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1  # so that one batch gives it statistics
        if isinstance(module, torch.nn.Linear):
            module.reset_parameters()  # some heads start as zeros
    image = torch.randn(1, 3, 224, 224)
    with torch.no_grad():
        model(torch.randn(4, 3, 224, 224))
        result = model.eval()(image)
    torch.onnx.export(model, (image,), folder / f"{name}.onnx", dynamo=False)
    np.save(folder / f"{name}.npy", image.numpy())
    return np.asarray(result["out"] if isinstance(result, dict) else result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon")
    parser.add_argument("folder", type=Path)
    parser.add_argument("backends", nargs="+")
    arguments = parser.parse_args()
    folder = arguments.folder
    folder.mkdir(exist_ok=True)
    failures = 0
    for name in MODELS:
        expected = export(name, folder)
        for backends in arguments.backends:
            command = [arguments.tenon, "run", folder / f"{name}.onnx", "-i", folder / f"{name}.npy", "-o", folder]
            ran = subprocess.run([*command, "-c", backends], stdout=subprocess.DEVNULL, check=False).returncode == 0
            error = np.abs(np.load(folder / "output_0.npy") - expected).max() / np.abs(expected).max() if ran else 1
            print(f"{name} on {backends}: {error:.1e} of the largest output")
            failures += not error < 1e-3
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
