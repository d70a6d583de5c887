"""Seeds and runs the fuzz targets, which the preset `sanitize` builds. Each keeps its corpus in BUILD/fuzz/TARGET."""

import argparse
import io
import os
import re
import subprocess
import sys
import wave
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

from tools.check_onnx_nodes import read_cases
from tools.narrow_seeds import onnx_narrow_seeds, tflite_block_seeds
from tools.tiny_transformers import all_models

SOURCE = Path(__file__).parent.parent
LONGEST = 24 << 10
LONGEST_WITH_FREE_SIZES = 2 << 10  # a seed is planned five times, and larger ones then leave no time for new inputs
NODE_CASES = read_cases()  # the package collects them only once, and several threads want them


def small_files(folder: Path, pattern: str) -> Iterator[bytes]:
    return (path.read_bytes() for path in sorted(folder.rglob(pattern)) if path.stat().st_size <= LONGEST)


def onnx_seeds() -> Iterator[bytes]:
    """In ONNX's node tests, all inputs but the first become constants, whose values the fuzzer can then change."""
    yield from (model.SerializeToString() for model in all_models())
    yield from onnx_narrow_seeds()
    for case in NODE_CASES:
        model = onnx.load_from_string(case.model.SerializeToString())
        for port, values in list(zip(model.graph.input, case.inputs, strict=False))[1:]:
            model.graph.initializer.append(onnx.numpy_helper.from_array(values, port.name))
        if model.ByteSize() <= LONGEST:
            yield model.SerializeToString()


def with_free_sizes(seed: bytes) -> bytes:
    """An ONNX model whose inputs' sizes have names, one for each number."""
    model = onnx.load_from_string(seed)
    for port in model.graph.input:
        for size in port.type.tensor_type.shape.dim:
            size.dim_param = size.dim_param or f"size_{size.dim_value}"
    return bytes(model.SerializeToString())


def shape_seeds(build: Path, others: Iterable[bytes]) -> Iterator[bytes]:
    """Models with free sizes, and a share of them as .tenon files."""
    yield from others
    source, target = build / "fuzz/free.onnx", build / "fuzz/free.tenon"
    for index, seed in enumerate(map(with_free_sizes, onnx_seeds())):
        if index >= 8 and len(seed) > LONGEST_WITH_FREE_SIZES:
            continue
        yield seed
        source.write_bytes(seed)
        command: list[str | Path] = [build / "bin/tenon", "convert", source, "-o", target]
        if (index < 8 or index % 8 == 0) and subprocess.run(command, capture_output=True, check=False).returncode == 0:
            yield target.read_bytes()


def npy_seeds() -> Iterator[bytes]:
    for kind in ("<f4", ">f8", "<f2", "i1", ">u2", "<i8", "?"):
        for values in (np.arange(6).reshape(1, 2, 3), np.asfortranarray(np.arange(6).reshape(2, 3))):
            np.save(file := io.BytesIO(), values.astype(kind))
            yield file.getvalue()


def text_seeds() -> list[bytes]:
    return [b"1 2 3\n4 5 6\n", b"\xef\xbb\xbf1.5,-2e3,nan\r\n0x4;inf\t6 # end\r\n", b"[[true, false, 1], [0, 1, 0]]"]


def wav_seeds() -> Iterator[bytes]:
    for sample_bytes in (1, 2, 3, 4):
        with wave.open(file := io.BytesIO(), "wb") as sound:
            sound.setparams((2, sample_bytes, 16000, 3, "NONE", ""))
            sound.writeframes(bytes(range(6 * sample_bytes)))
        yield file.getvalue()


def label_seeds() -> list[bytes]:
    return [b"a\r\nb\r\nc\r\n", b"id,name\n2,c\n0,a\n1,b", b"{0: 'a',\n 3: 'b'}", b'"a": 1,\n"b": 3,\n"c": 2']


def key_seeds() -> list[bytes]:
    return [
        b"backends\nCpuAcc, CpuRef\nlogging-severity\ninfo\nnumber-of-threads\n2\n",
        b"internal-profiling-detail\n1\ndebug-data\nTrue\ntimeline-profiling\n0\ngpu-tuning-file\nfile\n",
    ]


def image_seeds() -> Iterator[bytes]:
    pixels = Image.fromarray(np.random.default_rng(0).integers(0, 256, (9, 11, 4), np.uint8))
    exif = Image.Exif()
    exif[0x0112] = 6  # its orientation
    kinds = {
        "PNG": ["1", "L", "LA", "P", "RGBA", "I;16"],
        "JPEG": ["L", "RGB", "CMYK"],
        "BMP": ["1", "P", "RGB", "RGBA"],
    }
    for kind, modes in kinds.items():
        for mode in modes:
            for progressive in (False, True):
                pixels.convert(mode).save(file := io.BytesIO(), kind, exif=exif, progressive=progressive)
                yield file.getvalue()


def metadata_seeds(build: Path) -> Iterator[bytes]:
    for model in small_files(build / "tests/models", "described*.tflite"):
        for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            with zipfile.ZipFile(file := io.BytesIO(model), "a", method) as archive:
                archive.writestr(zipfile.ZipInfo("labels.txt"), "red\ngreen\nblue\n", method)
            yield file.getvalue()


def tuning_seeds(build: Path) -> Iterator[bytes]:
    file = build / "fuzz/tuning.json"
    options = ["--option", "GpuAcc.TuningLevel=1", "--option", f"GpuAcc.TuningFile={file}"]
    model = build / "tests/models/twice.tflite"
    subprocess.run([build / "bin/tenon", "inspect", model, "-c", "GpuAcc", *options], check=True, capture_output=True)
    yield file.read_bytes()


def save_with_arm_nn(file: Path) -> None:
    """A network with most kinds of layer, as Arm NN's own serializer writes it."""
    program = file.with_suffix("")
    libraries = ["-larmnn", "-larmnnSerializer", "-larmnnTfLiteParser"]
    subprocess.run(["c++", "-std=c++17", SOURCE / "tests/twin/Twin.cpp", "-o", program, *libraries], check=True)
    model = SOURCE / "samples/classifier/digits/digits.tflite"
    subprocess.run([program, "CpuRef", model, file], check=True, capture_output=True)


def seeds_by_target(build: Path, corpus: Path) -> dict[str, Callable[[], Iterable[bytes]]]:
    made = build / "fuzz/made"
    if not made.exists():
        made.mkdir(parents=True)
        tests = [str(build / "bin/tenon_tests"), "--test-suite=formats", "--minimal"]
        subprocess.run(tests, env={**os.environ, "TENON_SEED_DIR": str(made)}, check=True)
        save_with_arm_nn(made / "twin.armnn")

    def models(suffix: str) -> Callable[[], Iterable[bytes]]:
        folders = [made, build / "tests/models", corpus]
        return lambda: [seed for folder in folders for seed in small_files(folder, f"*.{suffix}")]

    return {
        "tflite": lambda: [*models("tflite")(), *tflite_block_seeds()],
        "onnx": onnx_seeds,
        "armnn": models("armnn"),
        "tenon": models("tenon"),
        "graph": lambda: [np.random.default_rng(seed).bytes(200) for seed in range(500)],
        "shapes": lambda: shape_seeds(build, models("tflite")()),
        "npy": npy_seeds,
        "text": text_seeds,
        "wav": wav_seeds,
        "labels": label_seeds,
        "keys": key_seeds,
        "image": image_seeds,
        "metadata": lambda: metadata_seeds(build),
        "tuning": lambda: tuning_seeds(build),
    }


def fuzz(build: Path, target: str, seeds: Iterable[bytes], options: list[str]) -> bool:
    folder = build / "fuzz" / target
    if not folder.exists():
        folder.mkdir()
        for index, seed in enumerate(seed for seed in seeds if len(seed) <= LONGEST):
            (folder / f"seed{index}").write_bytes(seed)
    limits = [f"-max_len={LONGEST}", "-len_control=100", "-timeout=25", "-rss_limit_mb=2048", "-malloc_limit_mb=512"]
    result = subprocess.run(
        [build / "bin/tenon_fuzz", *limits, f"-artifact_prefix={folder}-", *options, folder],
        env={**os.environ, "TENON_FUZZ_TARGET": target},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    progress = re.compile(r"#\d+\s+(NEW|REDUCE|pulse)|INFO:|\".*\" # Uses|#####")
    lines = [line for line in result.stderr.splitlines() if not progress.match(line)]
    print(f"{target}:", "\n".join(lines if result.returncode else lines[-2:]), flush=True)
    return result.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="all by default")
    parser.add_argument("--build", type=Path, default=SOURCE / "build/sanitize")
    parser.add_argument("--corpus", type=Path, default=SOURCE / "../shared/corpus", help="more seeds, if it exists")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--runs", type=int, default=-1, help="stop each target after this many inputs")
    parser.add_argument("--seed", type=int, default=0, help="0 picks one")
    arguments = parser.parse_args()
    os.environ["LSAN_OPTIONS"] = f"suppressions={SOURCE / '.ci/leaks.txt'}:print_suppressions=0"
    os.environ["TENON_CACHE_DIR"] = str(arguments.build / "fuzz/programs")
    seeds = seeds_by_target(arguments.build, arguments.corpus)
    options = [f"-max_total_time={arguments.seconds}", f"-runs={arguments.runs}", f"-seed={arguments.seed}"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passes = pool.map(lambda name: fuzz(arguments.build, name, seeds[name](), options), arguments.targets or seeds)
        sys.exit(not all(list(passes)))


if __name__ == "__main__":
    main()
