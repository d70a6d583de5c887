"""Times Tenon beside ONNX Runtime on one thread, on MiniLM and on each case in a folder, and prints a Markdown table.

A case is a folder with model.onnx and input_N.npy. Run it from the project's root: python -m bench.onnx_models FOLDER
"""

import functools
import statistics
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

from bench.timing import ROUNDS, argument_parser, describe_machine, time_calls, time_tenon
from tools.check_onnx_runtime import Feed, input_options, minilm


def load_session(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options)


def read_case(folder: Path) -> tuple[Path, Feed]:
    ports = load_session(folder / "model.onnx").get_inputs()
    return folder / "model.onnx", {
        port.name: np.load(folder / f"input_{index}.npy") for index, port in enumerate(ports)
    }


def time_both(tenon: str, model: Path, feed: Feed) -> tuple[float, float]:
    """The best of the rounds' medians. ONNX Runtime's arrays are bound beforehand, as Tenon's are."""
    session = load_session(model)
    binding = session.io_binding()
    for name, values in feed.items():
        binding.bind_cpu_input(name, values)
    outputs = [onnxruntime.OrtValue.ortvalue_from_numpy(values) for values in session.run(None, feed)]
    for port, output in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_ortvalue_output(port.name, output)
    theirs: list[float] = []
    ours: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        options = input_options(feed, Path(folder))
        for _ in range(ROUNDS):
            theirs.append(time_calls(functools.partial(session.run_with_iobinding, binding)))
            ours.append(time_tenon(tenon, model, 1, theirs[-1], options))
    return min(theirs), min(ours)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    onnxruntime.disable_telemetry_events()
    cases = {case.name: read_case(case) for case in sorted(arguments.folder.iterdir())} | {
        "MiniLM, 128 tokens": minilm()
    }

    print(f"{describe_machine(arguments.tenon, 'onnxruntime')}\n")
    print("| Model | ONNX Runtime, µs | Tenon, µs | Speed-up |\n| --- | ---: | ---: | ---: |")
    ratios = []
    for name, case in cases.items():
        theirs, ours = time_both(arguments.tenon, *case)
        ratios.append(theirs / ours)
        print(f"| {name} | {theirs:.1f} | {ours:.1f} | {ratios[-1]:.2f} |", flush=True)
    print(f"| Geometric mean | | | {statistics.geometric_mean(ratios):.2f} |")


if __name__ == "__main__":
    main()
