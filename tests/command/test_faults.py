"""Limits from the environment, full disks, kills, and processes that share a cache."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import BUILD, DIGITS, MODELS, call

TENON = BUILD / "bin/tenon"


def faulty(fault, folder):
    return {**os.environ, "LD_PRELOAD": BUILD / "lib/libfailing_disk.so", "FAULT": fault, "FAULT_FOLDER": folder}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def classify(*options, **settings):
    return call(TENON, "run", DIGITS / "digits.tflite", "-i", DIGITS / "7.png", *options, **settings).stdout


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("TENON_MAX_RANK", "3", "past the limit of 3 dimensions"),
        ("TENON_MAX_LAYERS", "4", "past the limit of 4 layers"),
        ("TENON_MAX_TENSOR_BYTES", "50", "past the limit of 50 bytes for a tensor"),
        ("TENON_MAX_MEMORY_BYTES", "3000", "past the limit of 3000 bytes of memory"),
        ("TENON_MAX_MEMORY_BYTES", "2G", "must be a whole number"),
    ],
)
def test_a_limit_comes_from_the_environment(tenon, monkeypatch, variable, value, cause):
    monkeypatch.setenv(variable, value)
    message = tenon("inspect", DIGITS / "digits.tflite", status=1).stderr
    assert cause in message
    assert variable in message


@pytest.mark.parametrize(("fault", "status"), [("full", 1), ("kill", -signal.SIGKILL)])
def test_convert_leaves_the_earlier_file_whole_and_no_other(tenon, tmp_path, fault, status):
    target = tmp_path / "model.tenon"
    tenon("convert", MODELS / "floats.tflite", "-o", target)
    before = contents(tmp_path)
    failed = call(TENON, "convert", DIGITS / "digits.tflite", "-o", target, status=status, env=faulty(fault, tmp_path))
    assert contents(tmp_path) == before
    assert fault == "kill" or "model.tenon: can't be written: No space left on device" in failed.stderr


def test_a_cache_that_cannot_be_written_costs_only_a_build(tmp_path, monkeypatch):
    monkeypatch.setenv("TENON_CACHE_DIR", str(tmp_path))
    call(TENON, "inspect", MODELS / "twice.tflite", "-c", "GpuAcc")
    before = contents(tmp_path)
    classify("-c", "GpuAcc", env=faulty("kill", tmp_path), status=-signal.SIGKILL)
    assert classify("-c", "GpuAcc", env=faulty("full", tmp_path)) == classify("-c", "CpuRef")
    assert len(before) == 1
    assert contents(tmp_path) == before


def test_processes_share_one_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TENON_CACHE_DIR", str(tmp_path / "cache"))
    with ThreadPoolExecutor(4) as pool:
        results = set(pool.map(lambda _: classify("-c", "GpuAcc"), range(8)))
    assert results == {classify("-c", "CpuRef")}
    assert len(contents(tmp_path / "cache")) == 1
