"""Measures what a call from Python adds to a run, on a model that does next to nothing.

Run it from the project's root, with the package installed: python -m bench.python_call
"""

import tempfile
import timeit
from pathlib import Path

import numpy as np

import tenon
from bench.timing import ROUNDS, argument_parser, describe_machine, time_tenon
from tools.tflite_writer import ModelWriter

CALLS = 50_000


def main() -> None:
    command = argument_parser(__doc__).parse_args().tenon
    writer = ModelWriter()
    tensor = writer.tensor("x", (1, 16), np.float32, None)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.tflite"
        path.write_bytes(writer.finish([tensor], [tensor]))
        model, x = tenon.load(path), np.ones((1, 16), np.float32)
        from_python = min(timeit.repeat(lambda: model(x), number=CALLS, repeat=ROUNDS)) / CALLS * 1e6
        by_name = min(timeit.repeat(lambda: model(x=x), number=CALLS, repeat=ROUNDS)) / CALLS * 1e6
        native = min(time_tenon(command, path, 1, from_python) for _ in range(ROUNDS))
    print(describe_machine(command, "numpy"))
    print(
        f"A call adds {from_python - native:.2f} µs, or {by_name - native:.2f} µs by name, to a run of {native:.2f} µs"
    )


if __name__ == "__main__":
    main()
