"""Times Tenon and LiteRT in turn on one model file."""

import argparse
import functools
import json
import math
import platform
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tools.tflite_writer import ModelWriter

ROUNDS = 15
SECONDS_EACH = 0.12
HIGHEST_RATIO = 3  # in a mean, so that one weak case of the peer's can't carry it


@dataclass(frozen=True)
class Times:
    """Microseconds for one run."""

    litert: float
    tenon: float

    @property
    def ratio(self) -> float:
        return self.litert / self.tenon


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tenon", default="build/release/bin/tenon", help="the command")
    return parser


def describe_machine(tenon: str, peer: str = "ai-edge-litert") -> str:
    names = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    backends = json.loads(subprocess.check_output([tenon, "backends", "--json"]))["backends"]
    kernels = next(backend["description"] for backend in backends if backend["id"] == "CpuAcc").split(",")[0]
    processor = names[0].partition(": ")[2] if names else platform.machine()
    return f"{processor}; CpuAcc with {kernels}; {peer} {version(peer)}"


def load_litert(model: bytes, threads: int) -> Interpreter:
    """With XNNPACK, which is LiteRT's default, and with random inputs in place."""
    interpreter = Interpreter(model_content=model, num_threads=threads)
    interpreter.allocate_tensors()
    random = np.random.default_rng(1)
    for port in interpreter.get_input_details():
        is_float = np.issubdtype(port["dtype"], np.floating)
        values = random.uniform(-1, 1, port["shape"]) if is_float else random.integers(256, size=port["shape"])
        interpreter.set_tensor(port["index"], values.astype(port["dtype"]))
    return interpreter


def time_calls(call: Callable[[], object]) -> float:
    times: list[float] = []
    end = time.perf_counter() + SECONDS_EACH
    while len(times) < 7 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


@functools.cache
def python_overhead() -> float:
    """What a call takes for a model that does nothing. LiteRT is not charged for it."""
    writer = ModelWriter()
    tensor = writer.tensor("x", (1,), np.float32, None)
    interpreter = load_litert(writer.finish([tensor], [tensor]), 1)
    return statistics.median(time_calls(interpreter.invoke) for _ in range(ROUNDS))


def time_tenon(
    tenon: str, model: Path, threads: int, expected_microseconds: float, options: Sequence[str] = ()
) -> float:
    runs = max(7, round(SECONDS_EACH * 1e6 / expected_microseconds))
    command = [tenon, "bench", str(model), "--threads", str(threads), "--runs", str(runs), "--json", *options]
    return float(json.loads(subprocess.check_output(command))["median_ms"]) * 1e3


def time_both(tenon: str, model: Path, threads: int) -> Times:
    """The best of the rounds' medians. The two take turns, so that they meet the same noise."""
    litert: list[float] = []
    ours: list[float] = []
    for _ in range(ROUNDS):
        # The interpreter goes before Tenon's turn, and its spinning threads with it.
        litert.append(time_calls(load_litert(model.read_bytes(), threads).invoke))
        ours.append(time_tenon(tenon, model, threads, ours[-1] if ours else litert[-1]))
    return Times(min(litert) - python_overhead(), min(ours))


def mean_ratio(all_times: Iterable[Times]) -> float:
    return math.exp(statistics.fmean(math.log(min(times.ratio, HIGHEST_RATIO)) for times in all_times))
