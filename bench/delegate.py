"""Times LiteRT's `invoke` with Tenon's delegate, beside `tenon bench`. The aim is at most 5% and 3 µs more.

Run it from the project's root, with the package installed: python -m bench.delegate CASE_FOLDER...
"""

import json
from pathlib import Path

import numpy as np

from bench.timing import ROUNDS, argument_parser, describe_machine, time_calls, time_tenon
from tools.check_delegate import delegated, run

ALLOWED_RATIO = 1.05
ALLOWED_MICROSECONDS = 3


def time_case(case: Path, command: str, threads: int, rounds: int) -> tuple[float, float]:
    """The best round of Tenon alone and of the delegate, in microseconds. They take turns."""
    spec = json.loads((case / "case.json").read_text())
    model, inputs = case / spec["model"], [case / file for file in spec["inputs"]]
    interpreter = delegated(model.read_bytes(), number_of_threads=threads, disable_tflite_runtime_fallback=True)
    run(interpreter, [np.load(file) for file in inputs])
    options = [part for file in inputs for part in ("-i", str(file))]
    alone, through = [], []
    for _ in range(rounds):
        through.append(time_calls(interpreter.invoke))
        alone.append(time_tenon(command, model, threads, through[-1], options))
    return min(alone), min(through)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    arguments = parser.parse_args()
    print(describe_machine(arguments.tenon))
    print("\n| Model | Tenon alone, µs | Delegate, µs | Aim, µs | Met |\n| --- | ---: | ---: | ---: | --- |")
    for case in arguments.cases:
        alone, through = time_case(case, arguments.tenon, arguments.threads, arguments.rounds)
        aim = alone * ALLOWED_RATIO + ALLOWED_MICROSECONDS
        print(f"| {case.name} | {alone:.1f} | {through:.1f} | {aim:.1f} | {'yes' if through <= aim else 'no'} |")


if __name__ == "__main__":
    main()
