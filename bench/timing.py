"""How the benchmarks take and sum up their times."""

import argparse
import json
import platform
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

Key = TypeVar("Key")

ROUNDS = 15
SECONDS_EACH = 0.12
SECONDS_TO_SETTLE = 0.05  # in which the threads of the runtime before stop spinning
HIGHEST_RATIO = 3  # in a mean, so that one weak case of the peer's can't carry it


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tenon", default="build/release/bin/tenon", help="the command")
    return parser


def describe_processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    facts = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    if "model name" not in facts:
        return platform.machine()
    return f"{facts['model name']} (family {facts.get('cpu family')}, model {facts.get('model')})"


def describe_machine(tenon: str, peer: str = "ai-edge-litert") -> str:
    backends = json.loads(subprocess.check_output([tenon, "backends", "--json"]))["backends"]
    kernels = next(backend["description"] for backend in backends if backend["id"] == "CpuAcc").split(",")[0]
    return f"{describe_processor()}; CpuAcc with {kernels}; {peer} {version(peer)}"


def time_calls(call: Callable[[], object]) -> float:
    """The median of one round, in microseconds."""
    times: list[float] = []
    end = time.perf_counter() + SECONDS_EACH
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def take_turns(calls: Mapping[Key, Callable[[], object]], rounds: int, threads: int) -> dict[Key, float]:
    """The best of each call's rounds. They take turns, so that they meet the same noise."""
    times: dict[Key, list[float]] = {key: [] for key in calls}
    for _ in range(rounds):
        for key, call in calls.items():
            if threads > 1:
                time.sleep(SECONDS_TO_SETTLE)
            times[key].append(time_calls(call))
    return {key: min(medians) for key, medians in times.items()}


def time_tenon(
    tenon: str, model: Path, threads: int, expected_microseconds: float, options: Sequence[str] = ()
) -> float:
    """One round of the command, in microseconds."""
    runs = max(7, round(SECONDS_EACH * 1e6 / expected_microseconds))
    command = [tenon, "bench", str(model), "--threads", str(threads), "--runs", str(runs), "--json", *options]
    return float(json.loads(subprocess.check_output(command))["median_ms"]) * 1e3


def mean_ratio(ratios: Iterable[float]) -> float:
    return statistics.geometric_mean(min(ratio, HIGHEST_RATIO) for ratio in ratios)
