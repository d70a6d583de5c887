"""Runs the TFLite cases of a corpus in LiteRT, with Tenon's delegate.

A case that LiteRT can't open even without the delegate is left out. Run it from the project's root, with the package
installed: python -m tools.check_delegate CHECK_CORPUS_PY FOLDER...
"""

import argparse
import json
import runpy
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, load_delegate
from numpy.typing import NDArray

import tenon

Array = NDArray[Any]
Mismatch = Callable[[Array, Array, dict[str, float]], str | None]


def make_delegate(**options: object) -> Any:
    """The options have "_" where the delegate's keys have "-"."""
    return load_delegate(tenon.delegate_path(), {key.replace("_", "-"): value for key, value in options.items()})


def delegated(model: bytes, **options: object) -> Any:
    """An interpreter with a delegate of its own."""
    return Interpreter(model_content=model, experimental_delegates=[make_delegate(**options)])


def count_partitions(interpreter: Any) -> int:
    """Those of the first subgraph. LiteRT's own delegate adds its partitions when tensors are allocated."""
    return sum(node["op_name"] == "DELEGATE" for node in interpreter._get_ops_details())


def set_inputs(interpreter: Any, inputs: Sequence[Array]) -> None:
    """Resizes them if they need it."""
    ports = list(zip(interpreter.get_input_details(), inputs, strict=True))
    for port, values in ports:
        if tuple(port["shape"]) != values.shape:
            interpreter.resize_tensor_input(port["index"], values.shape)
    interpreter.allocate_tensors()
    for port, values in ports:
        interpreter.set_tensor(port["index"], values)


def run(interpreter: Any, inputs: Sequence[Array]) -> list[Array]:
    set_inputs(interpreter, inputs)
    interpreter.invoke()
    return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]


def can_open(model: Path) -> bool:
    try:
        return model.suffix == ".tflite" and bool(Interpreter(str(model)))
    except (RuntimeError, ValueError):
        return False


def fault_of(case: Path, spec: dict[str, Any], backends: str, whole: bool, mismatch: Mismatch) -> str | None:
    try:
        interpreter = delegated(
            (case / spec["model"]).read_bytes(),
            backends=backends,
            disable_tflite_runtime_fallback=whole,
            reduce_fp32_to_fp16="--fp16" in spec.get("flags", []),
        )
        if whole and count_partitions(interpreter) != 1:
            return f"has {count_partitions(interpreter)} partitions"
        outputs = run(interpreter, [np.load(case / file) for file in spec["inputs"]])
    except (RuntimeError, ValueError) as error:
        return str(error)
    for index, (actual, limits) in enumerate(zip(outputs, spec["outputs"], strict=True)):
        expected = np.load(case / f"output_{index}.npy")
        if "rows" in limits and actual.shape == expected.shape:
            actual, expected = actual[:, : limits["rows"]], expected[:, : limits["rows"]]
        if fault := mismatch(actual, expected, limits):
            return f"output {index} {fault}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checker", help="the corpus's check_corpus.py, which judges the outputs")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("-c", dest="backends", default="CpuAcc,CpuRef", help="the list of backends")
    parser.add_argument("--whole", action="store_true", help="the delegate must take each model as one partition")
    arguments = parser.parse_args()
    mismatch = runpy.run_path(arguments.checker)["mismatch"]
    passed = failed = 0
    for file in sorted(file for folder in arguments.folders for file in folder.rglob("case.json")):
        case, spec = file.parent, json.loads(file.read_text())
        if not can_open(case / spec["model"]):
            continue
        if fault := fault_of(case, spec, arguments.backends, arguments.whole, mismatch):
            print(f"{case.parent.name}/{case.name}: {fault}", flush=True)
            failed += 1
        else:
            passed += 1
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
