"""Runs ONNX's own tests of single operators. Each must pass, or be refused with a message.

Inputs that Tenon needs at load time are made initializers. A second run does so with all but the first input.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

LEAST_PASSES = 658
NODE_TESTS = Path("/usr/share/libonnx-testdata/data/node")


@dataclass(frozen=True)
class Case:
    name: str
    model: onnx.ModelProto
    inputs: list[NDArray[np.generic]]
    outputs: list[NDArray[np.generic]]


def read_case(folder: Path) -> Case:
    """Values that are not tensors are left out. Their models must be refused before any is needed."""
    model = onnx.load(folder / "model.onnx")
    are_tensors = all(port.type.HasField("tensor_type") for port in [*model.graph.input, *model.graph.output])

    def tensors(role: str, count: int) -> list[NDArray[np.generic]]:
        files = [folder / "test_data_set_0" / f"{role}_{index}.pb" for index in range(count if are_tensors else 0)]
        return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]

    return Case(
        folder.name, model, tensors("input", len(model.graph.input)), tensors("output", len(model.graph.output))
    )


def differs(actual: NDArray[np.generic], expected: NDArray[np.generic]) -> bool:
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return True
    if np.issubdtype(expected.dtype, np.floating):
        return not np.allclose(actual.astype(float), expected.astype(float), rtol=1e-3, atol=1e-6, equal_nan=True)
    return not np.array_equal(actual, expected)


def with_constants(case: Case, fed: int) -> onnx.ModelProto:
    """The model, with initializers for all but the first `fed` inputs."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    for port, values in list(zip(model.graph.input, case.inputs, strict=False))[fed:]:
        model.graph.initializer.append(numpy_helper.from_array(values, port.name))
    return model


def run(command: list[str], case: Case, fed: int) -> tuple[str, str]:
    """A verdict and its reason. Only the first `fed` inputs are given at run time."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        arguments = [*command, str(folder / "model.onnx"), "-o", name]
        for index, values in enumerate(case.inputs[:fed]):
            np.save(folder / f"in{index}.npy", values)
            arguments += ["-i", str(folder / f"in{index}.npy")]
        onnx.save(with_constants(case, fed), folder / "model.onnx")
        result = subprocess.run(arguments, capture_output=True, text=True, timeout=120, check=False)
        if result.returncode != 0:
            is_clear = 0 < result.returncode < 126 and "model.onnx: " in result.stderr
            return "refused" if is_clear else "failed", result.stderr.split("model.onnx: ")[-1].strip()
        for index, expected in enumerate(case.outputs):
            if differs(np.load(folder / f"output_{index}.npy"), expected):
                return "failed", f"output {index} is wrong"
    return "passed", ""


def judge(command: list[str], case: Case) -> tuple[str, str]:
    verdict = run(command, case, len(case.inputs))
    if verdict[0] == "failed" or len(case.inputs) == 0:
        return verdict
    with_weights = run(command, case, 1) if len(case.inputs) > 1 else verdict
    return run(command, case, 0) if "known at load time" in with_weights[1] else with_weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon")
    parser.add_argument("--backends", default="CpuAcc,CpuRef")
    parser.add_argument("--folder", type=Path, default=NODE_TESTS)
    parser.add_argument("--verbose", action="store_true", help="say why each refused test is")
    arguments = parser.parse_args()
    command = [arguments.tenon, "run", "--backends", arguments.backends]

    cases = [read_case(folder) for folder in sorted(arguments.folder.iterdir())]
    with ThreadPoolExecutor() as pool:
        verdicts = list(pool.map(lambda case: judge(command, case), cases))
    for case, (verdict, reason) in zip(cases, verdicts, strict=True):
        if verdict == "failed" or (verdict == "refused" and arguments.verbose):
            print(f"{case.name} {verdict}: {reason}")
    counts = Counter(verdict for verdict, _ in verdicts)
    print(f"{arguments.backends}: {counts['passed']} passed, {counts['refused']} refused, {counts['failed']} failed")
    sys.exit(counts["failed"] > 0 or counts["passed"] < LEAST_PASSES)


if __name__ == "__main__":
    main()
