"""Builds programs outside the tree, against an installed Tenon that has been moved."""

import os
import re
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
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
    for backend in ("Mine", "Npu"):
        assert (
            ", 0 failed"
            in call(prefix / "bin/tenon", "conform", backend, "--backend-path", plugins, cwd=tmp_path).stdout
        )
    call("ctest", "--test-dir", plugins, "--no-tests=error")


def test_each_header_compiles_alone_and_takes_none_of_arm_nns(prefix, flags, tmp_path):
    folder = prefix / "include/tenon-nn"
    # TContainer.hpp needs only the name of a template from a library that Tenon doesn't depend on.
    (tmp_path / "mapbox").mkdir()
    (tmp_path / "mapbox/variant.hpp").write_text(
        "namespace mapbox { namespace util { template <class...> class variant; } }"
    )

    def compile_alone(header: Path) -> None:
        name = header.relative_to(folder)
        standard = "c++17" if name.parts[0] == "tenon" or name.name == "Filesystem.hpp" else "c++14"
        strict = [f"-std={standard}", "-pedantic-errors", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-H"]
        done = call("c++", *strict, flags[0], f"-I{tmp_path}", "-xc++", "-", input=f"#include <{name}>\n")
        assert str(name) in done.stderr
        assert "/usr/include/armnn" not in done.stderr

    headers = [header for header in folder.rglob("*.hpp") if not header.read_text().startswith("#error")]
    assert len(headers) == len(list((SOURCE / "include").rglob("*.hpp")))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(compile_alone, headers))


def test_no_header_can_come_from_an_installed_arm_nn(prefix, flags):
    theirs = [header.relative_to("/usr/include") for header in Path("/usr/include").glob("armnn*/**/*.hpp")]
    assert Path("armnn/ArmNN.hpp") in theirs
    of_their_profiler = ("armnn/profiling/client/", "armnn/profiling/common/")
    wanted = [name for name in theirs if not str(name).startswith(of_their_profiler)]
    assert [name for name in wanted if not (prefix / "include/tenon-nn" / name).exists()] == []
    refusal = call("c++", flags[0], "-E", "-xc++", "-", input="#include <armnn/ILayerVisitor.hpp>\n", status=1)
    assert "use armnn/IStrategy.hpp" in refusal.stderr


def test_a_cpp14_program_runs_with_what_arm_nns_headers_bring_in(flags, tmp_path):
    call("c++", "-std=c++14", "-pedantic-errors", SOURCE / "tests/package/Cpp14.cpp", "-o", tmp_path / "old", *flags)
    assert call(tmp_path / "old").stdout == "tenon: info: BoundedReLu\n0 6\n"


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


def test_a_program_with_tflites_declarations_makes_a_delegate(prefix, tmp_path):
    source = Path(shutil.copytree(SOURCE / "tests/package/delegate", tmp_path / "app"))
    shown = call(build(source, prefix) / "app").stdout
    assert shown == "CpuAcc1\nthe delegate doesn't implement the option ReduceFp32ToBf16\n"


def test_the_delegate_finds_libtenon_and_exports_only_its_api(prefix):
    [library] = prefix.glob("lib*/**/tenon-nn/libarmnnDelegate.so")
    assert re.search(f"libtenon.* => {re.escape(str(prefix))}", call("ldd", library).stdout)
    names = call("nm", "--dynamic", "--defined-only", "--just-symbols", "--demangle", library).stdout.splitlines()
    assert {name.partition("(")[0] for name in names} == {
        "armnnDelegate::DelegateOptions::DelegateOptions",
        "armnnDelegate::TfLiteArmnnDelegateCreate",
        "armnnDelegate::TfLiteArmnnDelegateDelete",
        "armnnDelegate::TfLiteArmnnDelegateOptionsDefault",
        "tflite_plugin_create_delegate",
        "tflite_plugin_destroy_delegate",
    }
