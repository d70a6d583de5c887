"""Times Tenon beside OpenVINO's defaults, which use AMX, and prints a Markdown table with the errors of both.

It exports the networks of bench/gpu_models.py into FOLDER, unless they are there, and so needs PyTorch. Floats run with
`half`. An error is the root mean square of the difference from ONNX Runtime's unoptimized result, over that result's.
Run it from the project's root: python -m bench.amx FOLDER [--threads 1 8].
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import openvino
from numpy.typing import NDArray
from onnxruntime import quantization

from bench.timing import argument_parser, describe_processor, mean_ratio, time_calls, time_tenon

NAMES = ["resnet50_int8", "mobilenet_v2_int8", "resnet50", "mobilenet_v2", "vit_b_16", "minilm"]


def quantize(folder: Path) -> None:
    """With unsigned activations, without which OpenVINO is several times slower."""

    class Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
        feeds = iter([{"input_0": np.fromfile(folder / "input_0.bin", np.float32).reshape(1, 3, 224, 224)}])

        def get_next(self) -> dict[str, Any] | None:
            return next(self.feeds, None)

    floats = (folder / "model.onnx").rename(folder / "floats.onnx")
    quantization.quantize_static(
        floats, folder / "model.onnx", Samples(), per_channel=True, activation_type=quantization.QuantType.QUInt8
    )


def prepare(folder: Path) -> None:
    """Writes the model that the folder is named after, its inputs and the expected output."""
    if (folder / "expected.npy").exists():
        return
    from bench import gpu_models

    gpu_models.export(folder.name.removesuffix("_int8"), 1, folder)
    if folder.name.endswith("_int8"):
        quantize(folder)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(folder / "model.onnx", options, providers=["CPUExecutionProvider"])
    feeds = {}
    for port in session.get_inputs():
        dtype = np.float32 if port.type == "tensor(float)" else np.int64
        feeds[port.name] = np.fromfile(folder / f"{port.name}.bin", dtype).reshape(port.shape)
        np.save(folder / f"{port.name}.npy", feeds[port.name])
    np.save(folder / "expected.npy", session.run(None, feeds)[0])


def error_of(output: NDArray[Any], folder: Path) -> float:
    expected = np.load(folder / "expected.npy")
    return float(np.linalg.norm(output - expected) / np.linalg.norm(expected))


def load_openvino(model: Path, threads: int) -> Any:
    config = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    try:
        return openvino.Core().compile_model(model, "CPU", config).create_infer_request()
    except RuntimeError:
        print(f"OpenVINO can't compile {model} with its defaults, so its floats stay Float32", file=sys.stderr)
        config["INFERENCE_PRECISION_HINT"] = "f32"
        return openvino.Core().compile_model(model, "CPU", config).create_infer_request()


def compare(tenon: str, folder: Path, threads: int, rounds: int) -> float:
    """Prints a row of the table, and returns its speed-up."""
    model = folder / "model.onnx"
    inputs = sorted(folder.glob("input_*.npy"))
    request = load_openvino(model, threads)
    their_error = error_of(request.infer([np.load(path) for path in inputs])[0], folder)

    options = ["--precision", "exact" if folder.name.endswith("_int8") else "half"]
    options += [word for path in inputs for word in ("-i", str(path))]
    with tempfile.TemporaryDirectory() as outputs:
        subprocess.run([tenon, "run", model, "-o", outputs, *options], check=True, stdout=subprocess.DEVNULL)
        our_error = error_of(np.load(Path(outputs) / "output_0.npy"), folder)

    theirs = ours = float("inf")
    for _ in range(rounds):
        theirs = min(theirs, time_calls(lambda: request.infer(share_outputs=True)))
        ours = min(ours, time_tenon(tenon, model, threads, theirs, options))
    times = f"{theirs / 1e3:.2f} | {ours / 1e3:.2f} | {theirs / ours:.2f}"
    print(f"| {folder.name} | {threads} | {times} | {their_error:.2%} | {our_error:.2%} |", flush=True)
    return theirs / ours


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    folders = [arguments.folder / name for name in NAMES]
    with ProcessPoolExecutor(len(folders)) as pool:
        list(pool.map(prepare, folders))

    print(f"{describe_processor()}; OpenVINO {openvino.__version__}\n")
    print("| Model | Threads | OpenVINO, ms | Tenon, ms | Speed-up | OpenVINO's error | Tenon's error |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for threads in arguments.threads:
        ratios = [compare(arguments.tenon, folder, threads, arguments.rounds) for folder in folders]
        print(f"| Geometric mean | {threads} | | | {mean_ratio(ratios):.2f} | | |")


if __name__ == "__main__":
    main()
