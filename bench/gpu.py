"""Times GpuAcc beside PyTorch on an NVIDIA GPU, in Float32 without TF32, and prints Markdown tables.

It needs torch and torchvision. Run it after ./dev test has built Tenon's side: python bench/gpu.py
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from typing import Any

import torch
import torchvision


def median_ms(runs: int, work: Callable[[], object], in_a_row: int = 1) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        for _ in range(in_a_row):
            work()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e3 / in_a_row)
    return statistics.median(times)


def run_tenon(program: str, *arguments: object) -> Any:  # noqa: ANN401
    result = json.loads(subprocess.check_output([program, *map(str, arguments)]))
    if result["device"] != torch.cuda.get_device_name():
        raise SystemExit(f"GpuAcc is on {result['device']}, and PyTorch on {torch.cuda.get_device_name()}")
    return result


def compare_elementwise(program: str) -> None:
    a, b, c, d, out = (torch.rand(1 << 26, device="cuda") + 1 for _ in range(5))
    copy = median_ms(15, lambda: out.copy_(a), 20)
    eager = median_ms(15, lambda: ((a + b) * c - d) / b > a, 20)
    ours = run_tenon(program, "elementwise")
    copy_rate, add_rate = 2 * a.nbytes / min(copy, ours["copy"]) / 1e6, 3 * a.nbytes / ours["add"] / 1e6
    print(f"Add: {add_rate:.0f} GB/s, which is {add_rate / copy_rate:.0%} of the faster device copy's {copy_rate:.0f}")
    print(f"((a+b)*c-d)/b > a: {ours['expression']:.3f} ms, {eager / ours['expression']:.2f} times as fast as eager")


def time_graph(name: str, batch: int) -> tuple[float, float]:
    """A CUDA graph's replay alone, and with copies from and to ordinary host memory, as Tenon has."""
    network = torchvision.models.get_model(name).eval().cuda()
    host = torch.rand(batch, 3, 224, 224)
    image = host.cuda()
    for _ in range(3):
        network(image)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = network(image)

    def with_copies() -> None:
        image.copy_(host, non_blocking=True)
        graph.replay()
        logits.cpu()

    runs = 300 if batch == 1 else 40
    return median_ms(runs, graph.replay), median_ms(runs, with_copies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/release/bin/gpu_bench")
    program = parser.parse_args().program
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    print(f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}\n")
    compare_elementwise(program)

    print("\n| Network | Batch | PyTorch's replay, ms | With copies, ms | Tenon, ms | Speed-up | Tenon's load, ms |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for name, batch in [("mobilenet_v2", 1), ("resnet50", 1), ("resnet50", 32)]:
        replay, theirs = time_graph(name, batch)
        run_tenon(program, name, batch)  # fills the program cache
        ours = run_tenon(program, name, batch)
        figures = f"{replay:.2f} | {theirs:.2f} | {ours['run']:.2f} | {theirs / ours['run']:.2f} | {ours['load']:.0f}"
        print(f"| {name} | {batch} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
