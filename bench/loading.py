"""Measures how long Tenon and LiteRT take to load a model and run it once, and the memory that this adds to a process.

Run it from the project's root: python -m bench.loading MODEL...
"""

import json
import multiprocessing
import re
import statistics
import subprocess
import time
from pathlib import Path

from ai_edge_litert.interpreter import Interpreter

from bench.timing import ROUNDS, argument_parser, describe_machine

SMALLEST_MODEL = Path("samples/classifier/digits/digits.tflite")


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def load_in_litert(model: Path) -> tuple[float, float, float]:
    start = time.perf_counter()
    interpreter = Interpreter(model_path=str(model), num_threads=1)
    interpreter.allocate_tensors()
    loaded = time.perf_counter()
    interpreter.invoke()
    return (loaded - start) * 1e3, (time.perf_counter() - start) * 1e3, peak_megabytes()


def measure_litert(model: Path) -> tuple[float, float, float]:
    with multiprocessing.get_context("spawn").Pool(1) as process:
        return process.apply(load_in_litert, (model,))


def measure_tenon(tenon: str, model: Path) -> tuple[float, float, float]:
    result = json.loads(subprocess.check_output([tenon, "bench", model, "--threads", "1", "--runs", "1", "--json"]))
    return result["load_ms"], result["load_ms"] + result["first_run_ms"], result["peak_rss_mb"]


def measure_both(tenon: str, model: Path) -> list[float]:
    """Medians of LiteRT's three figures and then Tenon's, each from a new process."""
    rounds = [measure_litert(model) + measure_tenon(tenon, model) for _ in range(ROUNDS)]
    return [statistics.median(figures) for figures in zip(*rounds, strict=True)]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    arguments = parser.parse_args()

    print(f"{describe_machine(arguments.tenon)}; each cell is LiteRT / Tenon\n")
    print("| Model | Load, ms | With the first run, ms | Added memory, MiB |\n| --- | ---: | ---: | ---: |")
    _, _, their_base, _, _, our_base = measure_both(arguments.tenon, SMALLEST_MODEL)
    for model in arguments.models:
        their_load, their_first, their_peak, load, first, peak = measure_both(arguments.tenon, model)
        print(
            f"| {model.stem} | {their_load:.1f} / {load:.1f} | {their_first:.1f} / {first:.1f} "
            f"| {their_peak - their_base:.0f} / {peak - our_base:.0f} |"
        )


if __name__ == "__main__":
    main()
