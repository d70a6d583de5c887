"""Times GpuAcc beside PyTorch on an NVIDIA GPU at each precision, and prints Markdown tables.

It needs torch, torchvision, transformers, onnxscript and onnxruntime. Run it after ./dev test has built Tenon's side:
python -m bench.gpu
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bench import gpu_models

PRECISIONS = ["exact", "fast", "half"]
BATCHES = [1, 32]


def median_ms(runs: int, work: Callable[[], object], in_a_row: int = 1) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        for _ in range(in_a_row):
            work()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e3 / in_a_row)
    return statistics.median(times)


def run_tenon(program: str, *arguments: object, **variables: str) -> Any:  # noqa: ANN401
    result = json.loads(subprocess.check_output([program, *map(str, arguments)], env=os.environ | variables))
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


def time_pytorch(network: torch.nn.Module, inputs: list[torch.Tensor], precision: str) -> tuple[float, torch.Tensor]:
    """A CUDA graph's replay with copies from and to ordinary host memory, as Tenon has, and its result.

    `exact` is without TF32, `fast` allows it everywhere, and `half` is fp16 with channels last. For that one, the
    network is converted in place.
    """
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "exact"
    if precision == "half":
        network.half().to(memory_format=torch.channels_last)
    copies = [tensor.cuda() for tensor in inputs]

    def forward() -> torch.Tensor:
        if precision == "half" and copies[0].is_floating_point():
            return network(copies[0].to(torch.half, memory_format=torch.channels_last))
        return network(*copies)

    for _ in range(3):
        forward()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = forward()

    def with_copies() -> None:
        for copy, tensor in zip(copies, inputs, strict=True):
            copy.copy_(tensor, non_blocking=True)
        graph.replay()
        result.cpu()

    return median_ms(200 if len(inputs[0]) == 1 else 20, with_copies), result.float().cpu()


def compare_network(program: str, name: str, batch: int, folder: Path) -> list[float]:
    """Prints a row, and returns the speed-up at each precision."""
    network, inputs = gpu_models.make(name, batch)
    network.cuda()
    cells, speed_ups, errors, expected = [], [], [], None
    for precision in PRECISIONS:
        theirs, result = time_pytorch(network, inputs, precision)
        # The host's time for a launch differs from one process to the next, and at batch 1 that shows.
        ours = statistics.median(run_tenon(program, folder, precision)["run"] for _ in range(3 if batch == 1 else 1))
        expected = result.numpy().ravel() if expected is None else expected
        error = np.abs(np.fromfile(folder / "output.bin", np.float32) - expected).max() / np.abs(expected).max()
        speed_ups.append(theirs / ours)
        cells.append(f"{theirs:.3f} / {ours:.3f} = {theirs / ours:.2f}")
        errors.append(f"{error:.0e}")
    print(f"| {name} | {batch} | {' | '.join(cells)} | {', '.join(errors)} |", flush=True)
    return speed_ups


def time_loads(program: str, folder: Path) -> None:
    """Once the context exists: with no program in Tenon's cache or in the driver's, and then with all."""
    with tempfile.TemporaryDirectory() as caches:
        variables = {"TENON_CACHE_DIR": f"{caches}/tenon", "CUDA_CACHE_PATH": f"{caches}/driver"}
        cold, *warm = (run_tenon(program, folder, "half", **variables)["load"] / 1e3 for _ in range(4))
    print(f"{folder.name} loads in {cold:.2f} s cold, and in {statistics.median(warm):.2f} s warm")


def compare_decoder(program: str, decoder: Path) -> None:
    """128 tokens after a prompt of 32, as gpu_bench has it. Only the shape of the ONNX file's model counts."""
    network = gpu_models.make_smollm2().cuda()
    prompt = torch.ones(1, 32, dtype=torch.int64, device="cuda")

    def generate(tokens: int) -> None:
        mask = torch.ones_like(prompt)
        network.generate(prompt, attention_mask=mask, min_new_tokens=tokens, max_new_tokens=tokens, do_sample=False)

    torch.backends.cuda.matmul.allow_tf32 = False
    for precision in ("exact", "half"):
        if precision == "half":
            network.half()
        generate(4)
        theirs = median_ms(1, lambda: generate(128)) / 128
        ours = run_tenon(program, "generate", decoder, precision)["token"]
        print(f"SmolLM2-135M, {precision}, ms a token: {theirs:.2f} / {ours:.2f} = {theirs / ours:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/release/bin/gpu_bench")
    parser.add_argument("--folder", type=Path, default=Path("build/gpu-models"), help="where the exports are kept")
    parser.add_argument("--decoder", type=Path, help="SmolLM2-135M as ONNX with a past, to time beside generate()")
    arguments = parser.parse_args()
    names = gpu_models.NAMES + gpu_models.UNSEEN_NAMES
    cases = [(name, batch) for batch in BATCHES for name in names] + [("resnet50_int8", 32)]
    folders = {(name, batch): arguments.folder / f"{name}-{batch}" for name, batch in cases}
    if missing := [(*case, folder) for case, folder in folders.items() if not (folder / "model.onnx").exists()]:
        with multiprocessing.get_context("spawn").Pool(len(missing)) as pool:
            pool.starmap(gpu_models.export, missing)

    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    print(f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}\n")
    compare_elementwise(arguments.program)

    print("\nPyTorch's ms / Tenon's = speed-up. Errors are shares of the largest output of PyTorch without TF32.\n")
    print("| Network | Batch | exact | fast | half | Tenon's errors |\n| --- | ---: | ---: | ---: | ---: | --- |")
    for batch in BATCHES:
        rows = [compare_network(arguments.program, name, batch, folders[name, batch]) for name in gpu_models.NAMES]
        means = [f"{statistics.geometric_mean(column):.2f}" for column in zip(*rows, strict=True)]
        print(f"| geometric mean | {batch} | {' | '.join(means)} | |")
        for name in gpu_models.UNSEEN_NAMES:
            compare_network(arguments.program, name, batch, folders[name, batch])
    print(f"\nresnet50 in int8, batch 32: {run_tenon(arguments.program, folders[cases[-1]], 'exact')['run']:.2f} ms")
    time_loads(arguments.program, folders["resnet50", 1])
    if arguments.decoder:
        compare_decoder(arguments.program, arguments.decoder)


if __name__ == "__main__":
    main()
