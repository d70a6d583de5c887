"""The wheel, made from the committed sources as ./dev package makes it."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import onnx
import pytest
from conftest import DIGITS, SOURCE, call

RUN = ["run", DIGITS / "digits.tflite", "-i", DIGITS / "7.png"]
RUN_ONNX = "print(tenon.load('twice.onnx')(numpy.float32([1, 2]))[0])"


@pytest.fixture(scope="module")
def local_wheel(tmp_path_factory):
    """As pip install makes it from a git URL. Its paths and flags are like CI's, so that ccache has its objects."""
    folder = tmp_path_factory.mktemp("local")
    options = ["--no-deps", "--config-settings=build-dir=build/wheel"]
    options += ["--config-settings=cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON"]
    variables = os.environ | {"CXX": "c++", "TMPDIR": str(folder), "CCACHE_BASEDIR": str(folder)}
    call(sys.executable, "-m", "pip", "wheel", *options, f"git+{SOURCE.resolve().as_uri()}", cwd=folder, env=variables)
    return next(folder.glob("tenon_nn-*.whl"))


@pytest.fixture(scope="module")
def wheel(local_wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("portable")
    call(sys.executable, SOURCE / "tools/portable_wheel.py", local_wheel, folder)
    return next(folder.glob("tenon_nn-*.whl"))


@pytest.fixture(scope="module")
def packages(wheel, tmp_path_factory):
    """A folder for PYTHONPATH, which adds the wheel to this Python's packages."""
    folder = tmp_path_factory.mktemp("packages")
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, wheel, "nanobind-backend")
    return folder


def save_onnx_model(folder):
    text = '<ir_version: 8, opset_import: ["": 17]> twice (float[2] x) => (float[2] y) { y = Add(x, x) }'
    onnx.save(onnx.parser.parse_model(text), folder / "twice.onnx")


@pytest.mark.parametrize("kind", ["local_wheel", "wheel"])
def test_the_wheel_has_one_library_for_python_the_command_and_plugins(kind, request, tmp_path):
    call(sys.executable, "-m", "venv", tmp_path / "venv")
    call(tmp_path / "venv/bin/pip", "install", request.getfixturevalue(kind))
    assert json.loads(call(tmp_path / "venv/bin/tenon", *RUN, "--json").stdout)["outputs"][0]["values"][7] > 0.5

    def python(code):
        return call(tmp_path / "venv/bin/python", "-c", f"import numpy, tenon; {code}", cwd=tmp_path).stdout.strip()

    prefix = Path(python("print(tenon.prefix())"))
    assert len(list(prefix.rglob("libtenon*"))) == 1
    assert (prefix / "py.typed").exists()
    call("cmake", "-S", SOURCE / "samples/backend-minimal", "-B", tmp_path / "plugins", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path / "plugins")
    load = f"model = tenon.load({str(DIGITS / 'digits.tflite')!r}, ['Minimal', 'CpuAcc'], backend_paths='plugins')"
    assert python(f"{load}; print(model(numpy.zeros(model.inputs[0].shape))[0].shape)") == "(1, 10)"


def test_the_ray_sample_scores_a_folder_on_a_local_cluster(packages, tmp_path):
    images = shutil.copytree(DIGITS, tmp_path / "images", ignore=shutil.ignore_patterns("*.tflite"))
    variables = {"PYTHONPATH": str(packages), "RAY_ADDRESS": "local", "RAY_USAGE_STATS_ENABLED": "0"}
    script = [SOURCE / "samples/ray/score.py", DIGITS / "digits.tflite", images, tmp_path / "results"]
    call(sys.executable, *script, cwd=tmp_path, env=os.environ | variables, timeout=600)
    rows = [json.loads(line) for file in (tmp_path / "results").iterdir() for line in file.read_text().splitlines()]
    assert {Path(row["file"]).stem: row["class"] for row in rows} == {"0": 0, "2": 2, "4": 4, "7": 7, "README": -1}


def test_the_wheel_needs_only_glibc_and_libstdcxx_and_shares_no_symbol_with_protobuf(wheel, packages):
    tag = re.fullmatch(r"tenon_nn-[\d.]+-cp310-abi3-(manylinux_\w+)\.whl", wheel.name)[1]
    assert f'"{tag}"' in call(sys.executable, "-m", "auditwheel", "show", wheel).stdout

    binaries = [*(packages / "tenon").rglob("*.so*"), packages / "tenon/bin/tenon"]
    loaded = re.findall(r"(\w+)\S*\.so\S* => (\S+)", call("ldd", *binaries).stdout)
    outside = {name for name, path in loaded if not Path(path).resolve().is_relative_to(packages)}
    assert outside <= {"libc", "libgcc_s", "libm", "libstdc"}
    symbols = call("nm", "--dynamic", "--just-symbols", *binaries).stdout.split()
    assert [name for name in symbols if re.match(r"_Z\w*(6google8protobuf|N4onnx)", name)] == []


@pytest.mark.parametrize("modules", ["onnx, onnxruntime, tenon", "tenon, onnxruntime, onnx"])
def test_the_wheel_runs_beside_packages_with_their_own_protobuf(packages, tmp_path, modules):
    save_onnx_model(tmp_path)
    theirs = "onnxruntime.InferenceSession(onnx.load('twice.onnx').SerializeToString())"
    code = f"import numpy, {modules}; {RUN_ONNX}; print({theirs}.run(None, dict(x=numpy.float32([3, 4])))[0])"
    done = call(sys.executable, "-c", code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(packages)})
    assert done.stdout == "[2. 4.]\n[6. 8.]\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap and chroot need root")
def test_the_wheel_runs_in_a_bare_debian_13_with_only_python(wheel, tmp_path):
    root = tmp_path / "root"
    call("debootstrap", "--variant=minbase", "--include=python3-venv", "trixie", root)
    for_its_python = ["--python-version=3.13", "--only-binary=:all:", f"--dest={root / 'wheels'}"]
    call(sys.executable, "-m", "pip", "download", *for_its_python, wheel)
    save_onnx_model(root)
    shutil.copytree(DIGITS, root / "digits")

    def inside(*command):
        return call("chroot", root, *command).stdout

    inside("/usr/bin/python3", "-m", "venv", "/venv")
    inside("/venv/bin/pip", "install", "--no-index", "--find-links=/wheels", "tenon-nn")
    load_delegate = "ctypes.CDLL(tenon.delegate_path())"
    assert inside("/venv/bin/python", "-c", f"import ctypes, numpy, tenon; {load_delegate}; {RUN_ONNX}") == "[2. 4.]\n"
    result = inside("/venv/bin/tenon", "run", "/digits/digits.tflite", "-i", "/digits/7.png", "--json")
    assert json.loads(result)["outputs"][0]["values"][7] > 0.5
    assert "no OpenCL driver is installed" in inside("/venv/bin/tenon", "backends")
