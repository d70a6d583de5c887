"""Measures how much faster Tenon runs a model on several threads than on one. Each round is a new process for each.

Run it from the project's root: python -m bench.scaling MODEL... [--threads 8]
"""

import argparse
import json
import statistics
import subprocess
from pathlib import Path

ROUNDS = 15


def milliseconds(tenon: str, model: Path, threads: int) -> float:
    command = [tenon, "bench", str(model), "--threads", str(threads), "--json"]
    return float(json.loads(subprocess.check_output(command))["median_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=8)
    parser.add_argument("--tenon", default="build/release/bin/tenon", help="the command")
    arguments = parser.parse_args()

    print(f"| Model | One thread, ms | {arguments.threads} threads, ms | Speed-up | Worst and best round |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for model in arguments.models:
        rounds = [
            [milliseconds(arguments.tenon, model, threads) for threads in (1, arguments.threads)] for _ in range(ROUNDS)
        ]
        alone, together = map(statistics.median, zip(*rounds, strict=True))
        ratios = [one / many for one, many in rounds]
        print(
            f"| {model.stem} | {alone:.1f} | {together:.1f} | {alone / together:.2f} "
            f"| {min(ratios):.1f} to {max(ratios):.1f} |"
        )


if __name__ == "__main__":
    main()
