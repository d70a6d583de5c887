"""Shows what a preference list does to one model: where its layers run, why, and how long a run takes.

    python compare_lists.py MODEL [LIST...]

A list is as in GpuAcc,CpuAcc. Each layer goes to the first backend of the list that takes it.
"""

import argparse
import statistics
import time
from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

import tenon


def median_milliseconds(model: tenon.Model, inputs: list[ArrayLike], runs: int) -> float:
    model(*inputs)  # the first run also warms the caches
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        model(*inputs)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def show(title: str, model: tenon.Model, runs: int) -> None:
    inputs: list[ArrayLike] = [np.zeros(port.shape, port.dtype) for port in model.inputs]
    layers = Counter(layer.backend for layer in model.placement)
    copies = sum(not step.layers for step in model.profile(*inputs, runs=1))
    print(f"{title}: {median_milliseconds(model, inputs, runs):.3f} ms")
    print(f"  layers: {', '.join(f'{count} on {backend}' for backend, count in layers.items())}")
    print(f"  copies between memories: {copies}")
    reasons = Counter(f"{backend} {why}" for layer in model.placement for backend, why in layer.refusals.items())
    for reason, count in reasons.items():
        print(f"  {count} passed on: {reason}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("lists", nargs="*", default=["CpuRef", "CpuAcc,CpuRef", "GpuAcc,CpuAcc,CpuRef"])
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--backend-path", default=(), help="a folder with backend plugins")
    arguments = parser.parse_args()

    for backends in arguments.lists:
        show(backends, tenon.load(arguments.model, backends, backend_paths=arguments.backend_path), arguments.runs)

    # A single layer can be sent to another backend of the list, by its name.
    first = tenon.load(arguments.model).placement[0].name
    moved = tenon.load(arguments.model, layer_backends={first: "CpuRef"})
    show(f"CpuAcc,CpuRef with {first!r} on CpuRef", moved, arguments.runs)


if __name__ == "__main__":
    main()
