"""Times elementwise operators beside LiteRT and beside a bare loop, and prints a Markdown table.

Run it from the project's root, after ./dev test, with the package on Python's path: python -m bench.elementwise
"""

import itertools
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from bench.models import time_case
from bench.runtimes import LITERT, TENON, Settings, read_case
from bench.timing import ROUNDS, argument_parser, describe_machine, mean_ratio, time_tenon
from tools.tflite_writer import ModelWriter, Quantization

Shape = tuple[int, ...]

SHAPES: list[Shape] = [(1, 32, 32, 32), (1, 256, 256, 128)]
TYPES: dict[str, DTypeLike] = {"Float32": np.float32, "QAsymmS8": np.int8}


@dataclass(frozen=True)
class Case:
    """Operators in a row. Each takes the result so far, and one of the other inputs."""

    name: str
    steps: list[tuple[str, str]]


CASES = [
    Case("add", [("ADD", "b")]),
    Case("multiply", [("MUL", "b")]),
    Case("add by channel", [("ADD", "channel")]),
    Case("multiply by pixel", [("MUL", "pixel")]),
    Case("greater", [("GREATER", "b")]),
    Case("chain of five", [("ADD", "b"), ("MUL", "c"), ("SUB", "b"), ("MUL", "channel"), ("ADD", "c")]),
]


def make_model(case: Case, shape: Shape, dtype: DTypeLike) -> bytes:
    writer = ModelWriter()

    def tensor(name: str, dims: Shape, scale: float, offset: int) -> int:
        return writer.tensor(name, dims, dtype, Quantization(scale, offset) if dtype is np.int8 else None)

    shapes = {"channel": shape[-1:], "pixel": (*shape[:-1], 1)}
    names = dict.fromkeys(["a", *(operand for _, operand in case.steps)])
    inputs = {name: tensor(name, shapes.get(name, shape), 0.01 + 0.003 * n, n - 2) for n, name in enumerate(names)}
    result = inputs["a"]
    for n, (operator, operand) in enumerate(case.steps):
        is_comparison = operator == "GREATER"
        output = writer.tensor("y", shape, bool, None) if is_comparison else tensor(f"y{n}", shape, 0.02 + 0.007 * n, n)
        result = writer.operator(operator, [result, inputs[operand]], output)
    return writer.finish(list(inputs.values()), [result])


def two_thread_gain(tenon: str, model: Path, expected: float) -> float:
    return statistics.median(
        time_tenon(tenon, model, 1, expected) / time_tenon(tenon, model, 2, expected) for _ in range(ROUNDS)
    )


def main() -> None:
    tenon = argument_parser(__doc__).parse_args().tenon
    print(f"{describe_machine(tenon)}\n")
    print("| Case | Type | Shape | LiteRT, µs | Tenon, µs | Speed-up | Gain from a second thread |")
    print("| --- | --- | --- | ---: | ---: | ---: | ---: |")
    singles: list[float] = []
    chains: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.tflite")
        for case, (type_name, dtype), shape in itertools.product(CASES, TYPES.items(), SHAPES):
            model.write_bytes(make_model(case, shape, dtype))
            times = time_case(read_case(model), [LITERT], Settings(), ROUNDS)
            ratio = times[LITERT] / times[TENON]
            (singles if len(case.steps) == 1 else chains).append(ratio)
            figures = f"{times[LITERT]:.1f} | {times[TENON]:.1f} | {ratio:.2f}"
            gain = two_thread_gain(tenon, model, times[TENON])
            print(f"| {case.name} | {type_name} | {'×'.join(map(str, shape))} | {figures} | {gain:.2f} |", flush=True)
    print(f"\nSingle operators: geometric mean {mean_ratio(singles):.2f}, lowest {min(singles):.2f}")
    print(f"Chains: geometric mean {mean_ratio(chains):.2f}", flush=True)
    subprocess.run([Path(tenon).with_name("streaming_add")], check=True)


if __name__ == "__main__":
    main()
