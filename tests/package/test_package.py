"""Builds programs outside the tree, against an installed Tenon that has been moved."""

import os
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, DIGITS, SOURCE, call


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    call("cmake", "--install", BUILD, "--prefix", folder / "installed")
    return (folder / "installed").rename(folder / "moved")


@pytest.fixture(scope="module")
def flags(prefix):
    folder = next(prefix.rglob("tenon.pc")).parent
    found = call("pkg-config", "--cflags", "--libs", "tenon", env={**os.environ, "PKG_CONFIG_PATH": str(folder)})
    return shlex.split(found.stdout)


def build(source, prefix):
    call("cmake", "-S", source, "-B", source / "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", source / "build")
    return source / "build"


def build_sample(name, prefix, folder):
    return build(Path(shutil.copytree(SOURCE / "samples" / name, folder / name)), prefix)


def test_an_application_builds_with_find_package(prefix, tmp_path):
    shown = call(build_sample("arithmetic", prefix, tmp_path) / "arithmetic").stdout
    assert shown.splitlines()[-3:] == ["sum: 11 2 -7 14 5 -4", "difference: -9 2 13 -6 5 16", "greater: 1 0 0 1 0 0"]


@pytest.mark.parametrize(("name", "backend"), [("backend-minimal", "Minimal"), ("backend-accelerator", "Accelerator")])
def test_a_sample_backend_builds_and_conforms(prefix, tmp_path, name, backend):
    plugins = build_sample(name, prefix, tmp_path)
    assert (
        ", 0 failed" in call(prefix / "bin/tenon", "conform", backend, "--backend-path", plugins, cwd=tmp_path).stdout
    )


def test_the_library_exports_the_api_only(prefix):
    names = call(
        "nm", "--dynamic", "--defined-only", "--just-symbols", next(prefix.rglob("libtenon.so"))
    ).stdout.split()
    assert "_ZN5tenon7VersionEv" in names
    assert [name for name in names if not re.match(r"_Z[A-Z]+\d+(armnn|tenon)", name)] == []
    assert [name for name in names if re.search(r"5tenon\d+(neon|onnx|opencl|reference|tflite)", name)] == []


def test_the_minimal_backend_is_under_100_lines():
    assert len((SOURCE / "samples/backend-minimal/Minimal.cpp").read_text().splitlines()) < 100


def test_the_guide_leads_to_a_passing_plugin(prefix, tmp_path):
    """Each block of code that follows a line naming a file is added to that file."""
    guide = (SOURCE / "docs/custom-backends.md").read_text()
    blocks = re.findall(r"`([\w.]+)`:\n\n```(?:cpp|cmake)\n(.*?)```", guide, re.DOTALL)
    assert len(blocks) == guide.count("```cpp") + guide.count("```cmake")
    for name, code in blocks:
        with (tmp_path / name).open("a") as file:
            file.write(code)
    plugins = build(tmp_path, prefix)
    assert ", 0 failed" in call(prefix / "bin/tenon", "conform", "Mine", "--backend-path", plugins, cwd=tmp_path).stdout
    call("ctest", "--test-dir", plugins, "--no-tests=error")


def test_the_headers_are_cpp17_and_take_none_of_arm_nns(prefix, flags, tmp_path):
    assert Path("/usr/include/armnn/ArmNN.hpp").exists()
    headers = sorted((prefix / "include/tenon-nn").rglob("*.hpp"))
    (tmp_path / "all.cpp").write_text("".join(f'#include "{header}"\n' for header in headers))
    strict = ["-std=c++17", "-pedantic-errors", "-Wall", "-Wextra", "-Werror"]
    included = call("c++", *strict, "-fsyntax-only", "-H", tmp_path / "all.cpp", flags[0]).stderr
    assert "/tenon-nn/armnn/INetwork.hpp" in included
    assert "/usr/include/armnn" not in included


def test_one_program_gives_the_same_answers_with_arm_nn_and_with_tenon(flags, tmp_path):
    files = [DIGITS / "digits.tflite", tmp_path / "saved.armnn"]  # Arm NN writes it, and Tenon reads it

    def answers(name, libraries, backends):
        call("c++", "-std=c++17", SOURCE / "tests/twin/Twin.cpp", "-o", tmp_path / name, *libraries)
        return [call(tmp_path / name, backend, *files).stdout.splitlines() for backend in backends]

    [theirs] = answers("armnn", ["-larmnn", "-larmnnSerializer", "-larmnnTfLiteParser"], ["CpuRef"])
    for ours in answers("tenon", flags, ["CpuRef", "CpuAcc"]):
        assert ours[0] != theirs[0]  # the version of the headers
        assert len(ours) == len(theirs) > 10
        for our_line, their_line in zip(ours[1:], theirs[1:], strict=True):
            (our_type, *our_values), (their_type, *their_values) = our_line.split(), their_line.split()
            assert our_type == their_type
            np.testing.assert_allclose(np.array(our_values, float), np.array(their_values, float), atol=1e-4)
