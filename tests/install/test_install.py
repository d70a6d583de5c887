"""Installs the committed sources in each way that the docs name, and runs a model in an empty folder.

These build the library again, so they are a stage of CI and not part of ./dev test.
"""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from conftest import BUILD, DIGITS, SOURCE, call

RUN = ["run", DIGITS / "digits.tflite", "-i", DIGITS / "7.png"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """As pip install makes it from a git URL."""
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", f"git+{SOURCE.resolve().as_uri()}", cwd=folder)
    return next(folder.glob("tenon_nn-*.whl"))


def test_the_wheel_has_one_library_for_python_the_command_and_plugins(wheel, tmp_path):
    call(sys.executable, "-m", "venv", tmp_path / "venv")
    call(tmp_path / "venv/bin/pip", "install", wheel)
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


def test_the_ray_sample_scores_a_folder_on_a_local_cluster(wheel, tmp_path):
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "packages", wheel)
    images = shutil.copytree(DIGITS, tmp_path / "images", ignore=shutil.ignore_patterns("*.tflite"))
    variables = {"PYTHONPATH": str(tmp_path / "packages"), "RAY_ADDRESS": "local", "RAY_USAGE_STATS_ENABLED": "0"}
    script = [SOURCE / "samples/ray/score.py", DIGITS / "digits.tflite", images, tmp_path / "results"]
    call(sys.executable, *script, cwd=tmp_path, env=os.environ | variables, timeout=600)
    rows = [json.loads(line) for file in (tmp_path / "results").iterdir() for line in file.read_text().splitlines()]
    assert {Path(row["file"]).stem: row["class"] for row in rows} == {"0": 0, "2": 2, "4": 4, "7": 7, "README": -1}


def test_the_deb_names_its_dependencies_and_has_no_file_of_arm_nns(tmp_path):
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    package = next(tmp_path.glob("tenon-nn_*.deb"))
    for needed in ("libfmt", "libonnx", "libprotobuf", "libstdc++", "libopencl1"):
        assert needed in call("dpkg-deb", "--field", package, "Depends").stdout
    call("apt-get", "install", "--simulate", package)
    call("dpkg-deb", "--extract", package, tmp_path / "root")
    files = {f"/{file.relative_to(tmp_path / 'root')}" for file in (tmp_path / "root").rglob("*") if not file.is_dir()}
    assert not files & set(call("dpkg", "--listfiles", "libarmnn-dev", "libarmnn22").stdout.split())
    assert "QAsymm" in call(tmp_path / "root/usr/bin/tenon", *RUN, cwd=tmp_path).stdout


def test_fetch_content_brings_the_library_and_nothing_else(tmp_path):
    [block] = re.findall(
        r"```cmake\n(include\(FetchContent.*?)```", (SOURCE / "docs/install.md").read_text(), re.DOTALL
    )
    shutil.copy(SOURCE / "samples/arithmetic/Arithmetic.cpp", tmp_path / "main.cpp")
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.25)\nproject(App CXX)\nenable_testing()\n{block}"
    )
    head = call("git", "-C", SOURCE, "rev-parse", "HEAD").stdout.strip()
    options = [f"-DTENON_URL={SOURCE.resolve().as_uri()}", f"-DTENON_TAG={head}", "-DTENON_WITH_ONNX=OFF"]
    call("cmake", "-B", "build", "-G", "Ninja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options, cwd=tmp_path)
    call("cmake", "--build", "build", "--parallel", os.cpu_count(), cwd=tmp_path)
    assert "sum: 11 2 -7" in call(tmp_path / "build/app").stdout

    commands = json.loads((tmp_path / "build/compile_commands.json").read_text())
    [own] = [entry["command"] for entry in commands if entry["file"].endswith("/main.cpp")]
    assert not re.search(r" -(W|f|O|D|std=c\+\+20)", own)
    assert "Total Tests: 0" in call("ctest", "--show-only", cwd=tmp_path / "build").stdout
    call("strip", "-o", tmp_path / "stripped", next(tmp_path.rglob("libtenon.so")))
    assert (tmp_path / "stripped").stat().st_size < 6e6
