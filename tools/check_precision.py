"""Runs corpus cases at the precision `fast` or `half`.

A case's own limits are for fp32 arithmetic. Its outputs of floats get what docs/numerics.md allows these precisions on
top, which is 1% of the largest output. All other outputs keep their limits.

    check_precision.py CHECK_CORPUS_PY PRECISION FOLDER... -- ITS_OPTION...
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

SHARE_OF_LARGEST = 1e-2


def restate(case: Path, precision: str, target: Path) -> None:
    """Makes a case with the same files, and the flags and the limits of the precision."""
    target.mkdir(parents=True)
    for file in case.iterdir():
        if file.name != "case.json":
            (target / file.name).symlink_to(file.resolve())
    spec = json.loads((case / "case.json").read_text())
    if "--fp16" not in spec.get("flags", []):
        spec["flags"] = [*spec.get("flags", []), "--precision", precision]
    for index, limits in enumerate(spec["outputs"]):
        expected = np.load(case / f"output_{index}.npy")
        if expected.dtype.kind == "f":
            allowed = SHARE_OF_LARGEST * float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
            limits["atol"] = limits.get("atol", 0) + allowed
            if "mean" in limits:
                limits["mean"] += allowed
    (target / "case.json").write_text(json.dumps(spec))


def main(checker: str, precision: str, *rest: str) -> int:
    end = rest.index("--")
    with tempfile.TemporaryDirectory() as folder:
        for spec in (spec for given in rest[:end] for spec in Path(given).rglob("case.json")):
            restate(spec.parent, precision, Path(folder, spec.parent.parent.name, spec.parent.name))
        return subprocess.call([sys.executable, checker, *rest[end + 1 :], folder])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
