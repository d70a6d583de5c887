"""Times Tenon beside the fastest of LiteRT, ONNX Runtime and OpenVINO, and prints a Markdown table.

It takes .tflite and .onnx files, and folders with such files below them. Run it from the project's root, with the
package on Python's path: python -m bench.models PATH... [--threads N]. A peer that isn't installed is left out.
"""

import argparse
import dataclasses
import functools
import importlib.util
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import onnx

from bench.runtimes import PEERS, TENON, Case, Runtime, Settings, read_case
from bench.timing import ROUNDS, describe_processor, mean_ratio, take_turns, time_calls

LEAST_SHARE = 0.1  # of a call's time that counts as the model's. Less would be lost in the noise of the call itself


def write_idle_model(folder: Path, suffix: str, outputs: int) -> Path:
    """A model whose outputs are all its input."""
    path = folder / f"idle{suffix}"
    if suffix == ".tflite":
        from tools.tflite_writer import ModelWriter

        writer = ModelWriter()
        tensor = writer.tensor("x", (1,), "float32", None)
        path.write_bytes(writer.finish([tensor], [tensor] * outputs))
    else:
        ports = ", ".join(f"float[1] y{index}" for index in range(outputs))
        nodes = " ".join(f"y{index} = Identity(x)" for index in range(outputs))
        text = f'<ir_version: 8, opset_import: ["" : 17]> idle (float[1] x) => ({ports}) {{ {nodes} }}'
        onnx.save(onnx.parser.parse_model(text), path)
    return path


@functools.cache
def time_of_call(runtime: Runtime, suffix: str, outputs: int) -> float:
    """What the way from Python into a runtime and back takes. No runtime is charged for it."""
    with tempfile.TemporaryDirectory() as folder:
        run = runtime.load(read_case(write_idle_model(Path(folder), suffix, outputs)), Settings())
        return min(time_calls(run) for _ in range(3))


def time_case(case: Case, peers: list[Runtime], settings: Settings, rounds: int) -> dict[Runtime, float]:
    """Microseconds for Tenon, and for each peer that can run the case."""
    runs = {TENON: TENON.load(case, settings)}
    for peer in peers:
        if case.model.suffix in peer.suffixes:
            try:
                run = peer.load(case, settings)
                run()
                runs[peer] = run
            except Exception as error:  # each peer has exceptions of its own
                print(f"{peer.name} can't run {case.name}: {' '.join(str(error).split())[-150:]}", file=sys.stderr)
    times = take_turns(runs, rounds, settings.threads)
    return {
        runtime: max(time - time_of_call(runtime, case.model.suffix, case.output_count), time * LEAST_SHARE)
        for runtime, time in times.items()
    }


def is_installed(peer: Runtime) -> bool:
    return importlib.util.find_spec(peer.package.replace("-", "_")) is not None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--precision", choices=["exact", "fast", "half"], default="exact", help="Tenon's")
    parser.add_argument("--fast", nargs="+", default=[], metavar="NAME", help="models that Tenon runs with `fast`")
    parser.add_argument("--peer-defaults", action="store_true", help="let OpenVINO compute in bf16 or int8")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    arguments = parser.parse_args()
    settings = Settings(arguments.threads, arguments.precision, peers_in_float32=not arguments.peer_defaults)
    files = [file for path in arguments.paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    models = [file for file in files if file.suffix in TENON.suffixes]
    if not models:
        parser.error("there is no .tflite or .onnx file there")

    peers = [peer for peer in PEERS if is_installed(peer)]
    versions = ", ".join(f"{peer.name} {version(peer.package)}" for peer in peers)
    print(f"{describe_processor()}; {versions}; threads: {settings.threads}; precision: {settings.precision}\n")
    print("| Model | Fastest peer | Its time, µs | Tenon, µs | Speed-up |\n| --- | --- | ---: | ---: | ---: |")
    ratios = []
    for model in models:
        case = read_case(model)
        own = dataclasses.replace(settings, precision="fast") if case.name in arguments.fast else settings
        times = time_case(case, peers, own, arguments.rounds)
        ours = times.pop(TENON)
        if times:
            peer = min(times, key=times.__getitem__)
            ratios.append(times[peer] / ours)
            print(f"| {case.name} | {peer.name} | {times[peer]:.1f} | {ours:.1f} | {ratios[-1]:.2f} |", flush=True)
    print(f"| Geometric mean | | | | {mean_ratio(ratios):.2f} |")


if __name__ == "__main__":
    main()
