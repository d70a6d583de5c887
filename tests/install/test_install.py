"""Installs the committed sources in each way that the docs name, and runs a model in an empty folder.

These build the library again, so they are a stage of CI and not part of ./dev test.
"""

import json
import os
import re
import shutil

import pytest
from conftest import BUILD, DIGITS, SOURCE, call

RUN = ["run", DIGITS / "digits.tflite", "-i", DIGITS / "7.png"]


def test_the_deb_names_its_dependencies_and_has_no_file_of_arm_nns(tmp_path):
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    package = next(tmp_path.glob("tenon-nn_*.deb"))
    for needed in ("libfmt", "libonnx", "libprotobuf", "libstdc++"):
        assert needed in call("dpkg-deb", "--field", package, "Depends").stdout
    assert "opencl" not in call("dpkg-deb", "--field", package, "Depends").stdout
    call("apt-get", "install", "--simulate", package)
    call("dpkg-deb", "--extract", package, tmp_path / "root")
    files = {f"/{file.relative_to(tmp_path / 'root')}" for file in (tmp_path / "root").rglob("*") if not file.is_dir()}
    assert any(file.endswith("/tenon-nn/libarmnnDelegate.so") for file in files)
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
    options = [f"-DTENON_URL={SOURCE.resolve().as_uri()}", f"-DTENON_TAG={head}"]
    options += ["-DTENON_WITH_CPUACC=OFF", "-DTENON_WITH_ONNX=OFF"]  # ccache can't help here
    call("cmake", "-B", "build", "-G", "Ninja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options, cwd=tmp_path)
    call("cmake", "--build", "build", "--parallel", os.cpu_count(), cwd=tmp_path)
    assert "sum: 11 2 -7" in call(tmp_path / "build/app").stdout

    commands = json.loads((tmp_path / "build/compile_commands.json").read_text())
    [own] = [entry["command"] for entry in commands if entry["file"].endswith("/main.cpp")]
    assert not re.search(r" -(W|f|O|D|std=c\+\+20)", own)
    assert "Total Tests: 0" in call("ctest", "--show-only", cwd=tmp_path / "build").stdout


def test_the_library_without_onnx_is_under_6_mb(tmp_path):
    build = SOURCE / "build/no-onnx"  # beside the release build, whose objects ccache has in CI
    options = ["-DCMAKE_COMPILE_WARNING_AS_ERROR=ON", "-DTENON_WITH_ONNX=OFF"]
    call("cmake", "--preset", "release", "-B", build, *options, cwd=SOURCE)
    call("cmake", "--build", build, "--target", "tenon", "--parallel", os.cpu_count())
    call("strip", "-o", tmp_path / "stripped", build / "lib/libtenon.so")
    assert (tmp_path / "stripped").stat().st_size < 6e6


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """The prefix of a small build with the static library. In CI, ccache has its objects already."""
    prefix = tmp_path_factory.mktemp("small")
    options = ["-DCMAKE_COMPILE_WARNING_AS_ERROR=ON", "-DTENON_BUILD_SAMPLES=OFF", "-DTENON_BUILD_STATIC=ON"]
    call("cmake", "--preset", "small", *options, cwd=SOURCE)
    call("cmake", "--build", "--preset", "small", "--parallel", os.cpu_count(), cwd=SOURCE)
    call("cmake", "--install", SOURCE / "build/small", "--prefix", prefix, "--strip")
    return prefix


def test_the_small_build_has_the_size_in_the_docs_and_names_what_it_lacks(small, tmp_path):
    megabytes = re.search(r"\| the preset `small`.*?\| ([\d.]+) MB", (SOURCE / "docs/install.md").read_text())[1]
    assert next(small.rglob("libtenon.so")).stat().st_size == pytest.approx(float(megabytes) * 1e6, rel=0.1)
    assert "QAsymm" in call(small / "bin/tenon", *RUN, "-c", "GpuAcc,CpuAcc").stdout
    (tmp_path / "model.onnx").write_bytes(b"\x08\x08\x3a\x00")
    assert "TENON_WITH_ONNX" in call(small / "bin/tenon", "inspect", tmp_path / "model.onnx", status=1).stderr


def test_a_program_with_the_static_library_needs_no_file_of_tenons(small, tmp_path):
    shutil.copy(SOURCE / "samples/arithmetic/Arithmetic.cpp", tmp_path / "main.cpp")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(App CXX)\nfind_package(Tenon REQUIRED)\n"
        "add_executable(app main.cpp)\ntarget_link_libraries(app PRIVATE Tenon::static)\n"
    )
    call("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={small}", cwd=tmp_path)
    call("cmake", "--build", "build", cwd=tmp_path)
    assert "libtenon" not in call("ldd", tmp_path / "build/app").stdout
    assert "sum: 11 2 -7" in call(tmp_path / "build/app").stdout
