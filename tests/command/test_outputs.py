"""No output replaces a file that the command reads, and none is left stale or half written."""

import json
import os
import shutil
import signal
import subprocess

import numpy as np
import pytest
from conftest import BUILD, MODELS

TENON = BUILD / "bin/tenon"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def _files(tmp_path):
    shutil.copy(MODELS / "floats.tflite", tmp_path / "m.tflite")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/x.txt").write_text("1 2 3 4 5 6")
    (tmp_path / "labels").write_text("a\nb\nc")
    (tmp_path / "tuning").write_text('{"format_version": 1, "devices": {}}')


@pytest.fixture
def keeps_all(tenon, tmp_path):
    def run(*arguments):
        before = contents(tmp_path)
        assert "would replace" in tenon(*arguments, status=1).stderr
        assert contents(tmp_path) == before

    return run


@pytest.mark.parametrize("command", ["convert -o", "inspect --dot", "bench --trace"])
def test_the_model_is_kept_under_any_spelling(keeps_all, tmp_path, command):
    (tmp_path / "soft").symlink_to("m.tflite")
    (tmp_path / "here").symlink_to(".")
    os.link(tmp_path / "m.tflite", tmp_path / "hard")
    name, option = command.split()
    for spelling in ("m.tflite", "in/../m.tflite", tmp_path / "m.tflite", "soft", "hard", "here/m.tflite"):
        keeps_all(name, "m.tflite", option, spelling)
    keeps_all(name, "soft", option, "m.tflite")


def test_inputs_and_tuning_files_are_kept(keeps_all):
    keeps_all("convert", "m.tflite", "-i", "x=in/x.txt", "-o", "in/x.txt")
    keeps_all("bench", "m.tflite", "-i", "in/x.txt", "--trace", "./in/x.txt")
    keeps_all("inspect", "m.tflite", "--option", "GpuAcc.TuningFile=tuning", "--dot", "tuning")


@pytest.mark.parametrize("read", ["m.tflite", "in/x.txt", "labels"])
@pytest.mark.parametrize("output", ["output_0.npy", "output_3.npy"])
def test_a_run_neither_replaces_nor_removes_what_it_reads(keeps_all, tmp_path, read, output):
    (tmp_path / "out/x.txt").mkdir(parents=True)
    for folder in ("out", "out/x.txt"):
        (tmp_path / folder / output).symlink_to(tmp_path / read)
    for inputs in (["-i", "in/x.txt"], ["-i", "in/x.txt", "--json"], ["-i", "in"]):
        keeps_all("run", "m.tflite", *inputs, "--labels", "labels", "-o", "out")


def test_a_device_may_be_written(tenon):
    assert tenon("inspect", "m.tflite", "--dot", "/dev/stdout").stdout.startswith("digraph")


def test_a_run_leaves_no_stale_outputs_and_nothing_else_is_removed(tenon, tmp_path):
    (tmp_path / "out").mkdir()
    for name in ("output_0.npy", "output_1.npy", "output_12.npy", "output_01.npy", "output_1.npy.old", "output_.npy"):
        (tmp_path / "out" / name).write_text("earlier")
    tenon("run", "m.tflite", "-i", "in/x.txt", "-o", "out")
    left = {path.name for path in (tmp_path / "out").iterdir()}
    assert left == {"output_0.npy", "output_01.npy", "output_1.npy.old", "output_.npy"}
    assert np.load(tmp_path / "out/output_0.npy").sum() == 21


def test_a_file_that_fails_keeps_no_outputs_of_an_earlier_run(tenon, tmp_path):
    tenon("run", "m.tflite", "-i", "in", "-o", "out")
    (tmp_path / "in/x.txt").write_text("1")
    tenon("run", "m.tflite", "-i", "in", "-o", "out", status=1)
    assert not contents(tmp_path / "out")


def test_a_folder_run_does_not_take_its_own_outputs_for_inputs(tenon, tmp_path):
    for _ in range(2):
        with (tmp_path / "in/results.jsonl").open("w") as results:
            command = [TENON, "run", "m.tflite", "-i", "in", "-o", tmp_path / "in/out", "--json"]
            subprocess.run(command, stdout=results, cwd=tmp_path, check=True)
        assert json.loads((tmp_path / "in/results.jsonl").read_text())["file"] == "x.txt"
    assert "another folder" in tenon("run", "m.tflite", "-i", "in", "-o", "./in/", status=2).stderr

    # The outputs of one run are still good inputs for another.
    assert "output_0.npy" in tenon("run", "m.tflite", "-i", "in/out/x.txt", "-o", "in/out").stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_folder_run_ends_on_a_whole_line(tmp_path, number):
    (tmp_path / "many").mkdir()
    for index in range(5):
        np.save(tmp_path / f"many/{index}.npy", np.ones((1, 200, 100, 3)))  # a line is more than a pipe holds
    with subprocess.Popen(
        [TENON, "run", MODELS / "free.tflite", "-i", tmp_path / "many", "--json"],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        start = process.stdout.read(1)
        process.send_signal(number)
        shown = start + process.stdout.read()
    assert process.returncode == -number
    assert shown.endswith(b"\n")
    assert json.loads(shown)["file"] == "0.npy"
