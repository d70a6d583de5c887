"""Checks that each case of a corpus gives the same bytes after tenon convert, and has no slow layer on CpuRef.

python tools/check_convert.py COMMAND FOLDER...
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path


def call(*command: object) -> str:
    return subprocess.run([str(part) for part in command], capture_output=True, text=True, check=True).stdout


def faults_of(tenon: str, model: Path, folder: Path) -> list[str]:
    files = sorted(model.parent.glob("input_*.npy"), key=lambda file: int(file.stem.removeprefix("input_")))
    inputs = [part for file in files for part in ("-i", file)]

    def outputs(path: Path) -> list[bytes]:
        call(tenon, "run", path, *inputs, "-o", folder / path.suffix)
        return [file.read_bytes() for file in sorted((folder / path.suffix).iterdir())]

    converted = folder / "model.tenon"
    call(tenon, "convert", model, "-o", converted)
    layers = json.loads(call(tenon, "inspect", converted, "--json"))["layers"]
    slow = {layer["type"] for layer in layers if layer["backend"] == "CpuRef"}
    return [f"{name} is on CpuRef" for name in slow] + ([] if outputs(model) == outputs(converted) else ["other bytes"])


def main(tenon: str, *folders: str) -> int:
    models = sorted(model for part in folders for model in Path(part).glob("*/model.*") if model.suffix != ".data")
    failures = 0
    for model in models:
        with tempfile.TemporaryDirectory() as folder:
            for fault in faults_of(tenon, model, Path(folder)):
                print(f"{model}: {fault}")
                failures += 1
    print(f"{len(models)} converted, {failures} faults")
    return 1 if failures or not models else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
