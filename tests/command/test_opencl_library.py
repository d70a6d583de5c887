"""Which library GpuAcc takes OpenCL from. A folder on LD_LIBRARY_PATH stands in for what a machine has installed."""

import os
import re

import pytest
from conftest import BUILD, DIGITS, call

RUN = [BUILD / "bin/tenon", "run", DIGITS / "digits.tflite", "-i", DIGITS / "7.png"]


@pytest.fixture
def without_loader(tmp_path):
    """An environment in which the loader's names lead to files that can't be loaded."""
    for name in ("libOpenCL.so", "libOpenCL.so.1"):
        (tmp_path / name).touch()
    return os.environ | {"LD_LIBRARY_PATH": str(tmp_path), "TENON_GPU_DEVICE": "PoCL"}


def test_without_opencl_a_list_falls_through_gpuacc(without_loader):
    assert "unavailable: no OpenCL driver is installed" in call(RUN[0], "backends", env=without_loader).stdout
    assert call(*RUN, "-c", "GpuAcc,CpuAcc", env=without_loader).stdout == call(*RUN, "-c", "CpuAcc").stdout


@pytest.mark.parametrize("name", ["libGLES_mali.so", "libmali.so"])
def test_without_a_loader_gpuacc_uses_malis_own_library(without_loader, tmp_path, name):
    loader = call("c++", "-print-file-name=libOpenCL.so.1").stdout.strip()
    (tmp_path / name).symlink_to(loader)
    assert re.search(r"GpuAcc .*PoCL", call(RUN[0], "backends", env=without_loader).stdout)
