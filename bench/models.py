"""Times Tenon beside LiteRT on every .tflite file below some folders, and prints a Markdown table.

Run it from the project's root: python -m bench.models FOLDER... [--threads N]
"""

from pathlib import Path

from bench.timing import argument_parser, describe_machine, mean_ratio, time_both


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    models = sorted(model for folder in arguments.folders for model in folder.rglob("*.tflite"))
    if not models:
        parser.error("there is no .tflite file in those folders")

    print(f"{describe_machine(arguments.tenon)}; threads: {arguments.threads}\n")
    print("| Model | LiteRT, µs | Tenon, µs | Speed-up |\n| --- | ---: | ---: | ---: |")
    results = []
    for model in models:
        times = time_both(arguments.tenon, model, arguments.threads)
        results.append(times)
        name = model.parent.name if model.stem == "model" else model.stem
        print(f"| {name} | {times.litert:.1f} | {times.tenon:.1f} | {times.ratio:.2f} |", flush=True)
    print(f"| Geometric mean | | | {mean_ratio(results):.2f} |")


if __name__ == "__main__":
    main()
