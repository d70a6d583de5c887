"""Runs the onnx package's tests of single operators, with their inputs as they are.

Each must pass or be refused with a message, and enough must pass of those that count: the tests on plain tensors that
ONNX Runtime passes, training and ai.onnx.ml aside. It needs the tenon package on PYTHONPATH.
"""

import argparse
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

Array: TypeAlias = NDArray[Any]
Verdict: TypeAlias = Literal["passed", "refused", "disputed", "wrong"]

LEAST_SHARE = 0.97
RANDOM_OPERATORS = {"Bernoulli", "RandomUniformLike"}

# Tenon computes a graph of 16-bit floats in 32 bits, and the expected values were rounded after each step.
STEPS_OF_SHORT_FLOATS = {"float16": 2.0**-10, "bfloat16": 2.0**-7}


@dataclass(frozen=True)
class Case:
    """One whose inputs and outputs are not all tensors has none of them."""

    name: str
    model: onnx.ModelProto
    inputs: list[Array]
    outputs: list[Array]
    rtol: float
    atol: float


def read_cases() -> list[Case]:
    def arrays(values: Sequence[Any]) -> list[Array]:
        return [numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x) for x in values]

    with warnings.catch_warnings(action="ignore"):  # of the overflows that some tests are about
        tests = collect_testcases(None)
    cases = []
    for test in tests:
        assert test.model is not None and test.data_sets is not None
        is_plain = all(
            port.type.HasField("tensor_type") for port in [*test.model.graph.input, *test.model.graph.output]
        )
        inputs, outputs = map(arrays, test.data_sets[0] if is_plain else ([], []))
        cases.append(Case(test.name, test.model, inputs, outputs, test.rtol, max(test.atol, 1e-6)))
    return cases


def as_tenon_holds(values: Array) -> Array:
    """Types that NumPy lacks are wider ones at a model's ports."""
    if not values.dtype.type.__module__.startswith("ml_dtypes"):
        return values
    return values.astype(np.float32 if "float" in values.dtype.name else re.sub(r"\d", "8", values.dtype.name))


def agrees(case: Case, actual: Array, given: Array) -> bool:
    expected = as_tenon_holds(given)
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return False
    if any(node.op_type in RANDOM_OPERATORS for node in case.model.graph.node):
        return True  # the expected values are one draw of NumPy's
    if expected.dtype.kind != "f":
        return np.array_equal(actual, expected)
    rtol = max(case.rtol, 2 * STEPS_OF_SHORT_FLOATS.get(given.dtype.name, 0))
    atol = case.atol
    if case.model.graph.node[0].op_type in ("DFT", "STFT"):  # whose zeros are sums that cancel, to a float's last place
        atol = max(atol, 2.0**-23 * float(np.abs(expected).max()))
    return np.allclose(actual.astype(float), expected.astype(float), rtol, atol, equal_nan=True)


def in_onnx_runtime(case: Case) -> list[Array] | None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(case.model.SerializeToString(), options)
        return list(
            session.run(None, {port.name: x for port, x in zip(case.model.graph.input, case.inputs, strict=True)})
        )
    except Exception:  # its errors have no other class in common
        return None


def all_agree(case: Case, actual: Sequence[Array] | None, expected: Sequence[Array] | None) -> bool:
    return (
        actual is not None
        and expected is not None
        and all(agrees(case, *pair) for pair in zip(actual, expected, strict=True))
    )


def counts(case: Case) -> bool:
    is_aside = "training" in case.name or any(re.search("ml|training", node.domain) for node in case.model.graph.node)
    return not is_aside and all_agree(case, in_onnx_runtime(case), case.outputs)


def judge(case: Case, backends: str) -> tuple[Verdict, str]:
    import tenon  # the fuzzer reads the cases without it

    try:
        results = tenon.load(case.model.SerializeToString(), backends, threads=1)(*case.inputs)
    except RuntimeError as error:
        return "wrong", str(error)
    except ValueError as error:
        reason = re.sub(r"(node \d+|the input|the tensor) '.*?':? ", "", str(error))
        return "refused", re.sub(r" \(opset \d+\)|, opset \d+", "", reason)
    if all_agree(case, results, case.outputs):
        return "passed", ""
    if all_agree(case, results, in_onnx_runtime(case)):
        return "disputed", "Tenon gives what ONNX Runtime gives, and the test expects something else"
    return "wrong", "the outputs differ"


def check(cases: list[Case], counted: set[str], backends: str, lists_all: bool) -> bool:
    names: dict[tuple[Verdict, str], list[str]] = defaultdict(list)
    for case in cases:
        names[judge(case, backends)].append(case.name)
    passed = names.pop(("passed", ""), [])
    for (verdict, reason), some in sorted(names.items()):
        listed = some if lists_all or verdict != "refused" else [name for name in some if name in counted]
        if listed:
            print(f"{len(listed):4} {verdict}: {reason} ({', '.join(listed if verdict == 'wrong' else listed[:2])})")
    wrong = sum(len(some) for (verdict, _), some in names.items() if verdict == "wrong")
    good = len(counted.intersection(passed))
    print(
        f"{backends}: {good} of the {len(counted)} that count pass, or {good / len(counted):.1%}; "
        f"of all {len(cases)} on tensors, {len(passed)} pass and {wrong} are wrong"
    )
    return wrong == 0 and good >= LEAST_SHARE * len(counted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backends", nargs="*", default=["CpuAcc,CpuRef"], help="each a list with commas")
    parser.add_argument("--all", action="store_true", help="also list the refusals of tests that don't count")
    parser.add_argument("--match", default="", help="only the tests whose names have this regular expression")
    arguments = parser.parse_args()
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(4)

    cases = [case for case in read_cases() if case.outputs and re.search(arguments.match, case.name)]
    counted = {case.name for case in cases if counts(case)}
    if not counted:
        sys.exit("none of these tests counts")
    verdicts = [check(cases, counted, backends, arguments.all) for backends in arguments.backends]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
