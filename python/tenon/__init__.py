"""Runs trained neural networks on a preference list of backends.

model = tenon.load("model.tflite", backends=["GpuAcc", "CpuAcc"], threads=2)
scores = model(image)[0]
"""

from pathlib import Path

from tenon._arrays import Outputs, Port
from tenon._cancellation import Cancellation
from tenon._core import CancelledError
from tenon._core import version as __version__
from tenon._metadata import Metadata, PortMetadata
from tenon._model import Backend, Layer, Model, Session, Step, backends, load

__all__ = [
    "Backend",
    "Cancellation",
    "CancelledError",
    "Layer",
    "Metadata",
    "Model",
    "Outputs",
    "Port",
    "PortMetadata",
    "Session",
    "Step",
    "__version__",
    "backends",
    "delegate_path",
    "load",
    "prefix",
]


def prefix() -> Path:
    """The folder with the library, its headers and the command. Give it to CMAKE_PREFIX_PATH to build a plugin."""
    return Path(__file__).parent


def delegate_path() -> Path:
    """The library to give to LiteRT's load_delegate."""
    return prefix() / "lib" / "libarmnnDelegate.so"
