"""Fits the figures of GpuAcc's cost models to a tuner's trials, and writes them to src/backends/cl/tuning/Costs.hpp.

The tuner logs each trial at the level Debug. After `python -m bench.gpu` has exported its networks:

    for folder in build/gpu-models/*; do for precision in exact fast half; do
        build/release/bin/gpu_bench $folder $precision 2
    done; done 2>trials.log
    python -m bench.fit_gpu_costs trials.log --write
"""

import argparse
import json
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

COSTS = Path(__file__).parents[1] / "src/backends/cl/tuning/Costs.hpp"
COST = re.compile(r'\{"(\w+)", ([\d.]+)\}')
MARK = "GpuAcc's trial: "

# Only the order of one layer's tilings matters, so an error that all of them share counts this much less.
WEIGHT_OF_SHARED_ERRORS = 0.3

# Holds a figure near its old value where few trials say anything about it.
PULL_TO_OLD_FIGURES = 0.15


@dataclass
class Trials:
    counts: Floats  # [trial, limit, cost], with the limits of tuning/Estimate.hpp
    cycles: Floats
    layers: list[NDArray[np.intp]]  # each layer's trials


def read_trials(logs: list[Path], names: list[str], gigahertz: float) -> Trials:
    lines = [line for log in logs for line in log.read_text().splitlines() if MARK in line]
    trials = [json.loads(line.partition(MARK)[2]) for line in lines]
    if not trials:
        raise SystemExit("the logs have no trials")
    counts = np.zeros((len(trials), 4, len(names)))
    layers: dict[str, list[int]] = {}
    for index, trial in enumerate(trials):
        layers.setdefault(trial["shape"], []).append(index)
        for limit, name, count in trial["terms"]:
            counts[index, limit, names.index(name)] += count
    cycles = np.array([trial["nanoseconds"] * gigahertz for trial in trials])
    return Trials(counts, cycles, [np.array(indices) for indices in layers.values()])


def estimate(trials: Trials, costs: Floats) -> tuple[Floats, Floats]:
    """Estimate::Cycles for each trial, and how its logarithm grows with that of each cost."""
    terms = trials.counts * costs
    limits = terms.sum(axis=2)
    overlapping = np.linalg.norm(limits[:, :3], axis=1)
    cycles = limits[:, 3] + overlapping
    slopes = terms[:, 3] + np.einsum("tl,tlc->tc", limits[:, :3] / overlapping[:, None], terms[:, :3])
    return cycles, slopes / cycles[:, None]


def fit(trials: Trials, old: Floats) -> Floats:
    """Gauss-Newton on logarithms, which keeps each cost positive. Tilings far behind a layer's best count less."""
    costs = old.copy()
    for _ in range(60):
        cycles, slopes = estimate(trials, costs)
        rows = np.column_stack([slopes, np.log(trials.cycles / cycles)])
        for layer in trials.layers:
            weights = trials.cycles[layer].min() / np.minimum(trials.cycles[layer], cycles[layer] * 1.5)
            weights = np.minimum(weights, 1)
            shared = np.average(rows[layer], axis=0, weights=weights**2)
            rows[layer] = (rows[layer] - (1 - WEIGHT_OF_SHARED_ERRORS) * shared) * weights[:, None]
        pull = PULL_TO_OLD_FIGURES * np.column_stack([np.eye(len(old)), np.log(old / costs)])
        rows = np.vstack([rows, pull])
        step = np.linalg.lstsq(rows[:, :-1], rows[:, -1], rcond=None)[0]
        costs *= np.exp(np.clip(step / 2, -0.5, 0.5))
    return costs


def slowdown(trials: Trials, costs: Floats) -> float:
    """The time of the tiling that the models would choose over that of the best, as a geometric mean over layers."""
    cycles = estimate(trials, costs)[0]
    return statistics.geometric_mean(
        trials.cycles[layer[cycles[layer].argmin()]] / trials.cycles[layer].min() for layer in trials.layers
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("logs", nargs="+", type=Path)
    parser.add_argument("--gigahertz", type=float, default=1.98, help="the device's clock")
    parser.add_argument("--write", action="store_true", help="change Costs.hpp, and don't just print the figures")
    arguments = parser.parse_args()

    header = COSTS.read_text()
    old = {name: float(cycles) for name, cycles in COST.findall(header)}
    trials = read_trials(arguments.logs, list(old), arguments.gigahertz)
    before = np.array(list(old.values()))
    after = fit(trials, before)
    new = {
        name: np.format_float_positional(cycles, precision=3, fractional=False, trim="-")
        for name, cycles in zip(old, after, strict=True)
    }
    for name, cycles in new.items():
        print(f"{name:28} {old[name]:8g} -> {cycles}")
    print(f"{len(trials.cycles)} trials of {len(trials.layers)} layers")
    print(
        f"The choice takes {slowdown(trials, before):.3f} of the best time before, {slowdown(trials, after):.3f} after"
    )
    if arguments.write:
        COSTS.write_text(COST.sub(lambda cost: f'{{"{cost[1]}", {new[cost[1]]}}}', header))


if __name__ == "__main__":
    main()
