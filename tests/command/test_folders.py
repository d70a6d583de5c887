import csv
import io
import json
import os
import pty
import re
import shutil
import subprocess

import numpy as np
import pytest
from conftest import BUILD, DIGITS, MODELS
from PIL import Image

CLASSIFIER = DIGITS / "digits.tflite"


@pytest.fixture(autouse=True)
def _folder(tmp_path):
    (tmp_path / "in/more").mkdir(parents=True)
    shutil.copy(DIGITS / "7.png", tmp_path / 'in/=1+1,"a"\n.png')
    shutil.copy(DIGITS / "2.png", tmp_path / "in/more/é.png")
    (tmp_path / "in/!broken.png").write_bytes((DIGITS / "4.png").read_bytes()[:40])
    (tmp_path / "in/.hidden").write_text("x")
    (tmp_path / "labels").write_text("\n".join(["a", "b", "002", "d", "e", "f", "g", "@SUM(A1)", "i", "j"]))


def test_csv_has_a_line_for_each_file_and_keeps_text_as_text(tenon):
    done = tenon("run", CLASSIFIER, "-i", "in", "--labels", "labels", status=1)
    broken, seven, two = csv.DictReader(io.StringIO(done.stdout))
    assert len(done.stdout.splitlines()) == 4
    assert (seven["file"], seven["label"], seven["error"]) == ('\'=1+1,"a"\\x0a.png', "'@SUM(A1)", "")
    assert (two["file"], two["label"]) == ("more/é.png", "002")
    assert float(two["score"]) > 0.5
    assert broken["label"] == ""
    assert broken["error"] in done.stderr
    assert "1 of 3 files failed" in done.stderr
    assert "\r" not in done.stderr


def test_json_lines_and_saved_outputs_agree_with_a_single_run(tenon, tmp_path):
    lines = tenon("run", CLASSIFIER, "-i", "in", "--json", "-o", "all", status=1).stdout.splitlines()
    broken, seven, two = map(json.loads, lines)
    assert set(broken) == {"file", "error"}
    assert seven["file"] == '=1+1,"a"\n.png'
    alone = json.loads(tenon("run", CLASSIFIER, "-i", "in/more/é.png", "--json", "-o", "one").stdout)
    assert two["outputs"] == alone["outputs"]
    assert (tmp_path / "all/more/é.png/output_0.npy").read_bytes() == (tmp_path / "one/output_0.npy").read_bytes()


def test_files_of_other_sizes_and_a_second_input(tenon, tmp_path):
    (tmp_path / "a").mkdir()
    for height in (1, 2):
        np.save(tmp_path / f"a/{height}.npy", np.full((1, height, 1, 3), 0.1))
    rows = list(csv.reader(io.StringIO(tenon("run", MODELS / "free.tflite", "-i", "x=a").stdout)))
    assert [json.loads(row[1]) for row in rows[1:]] == [[0.1] * 3, [0.1] * 6]

    (tmp_path / "b").mkdir()
    (tmp_path / "b/first").write_text("10 30")
    (tmp_path / "fixed").write_text("1 2")
    shown = tenon("run", MODELS / "difference.tflite", "-i", "b=c=b", "-i", "fixed").stdout
    assert shown.splitlines()[1] == '"first","[-9.0,-28.0]",-65.0,'


def test_photos_that_fit_the_memory_only_one_at_a_time_all_run(tenon, tmp_path, monkeypatch):
    (tmp_path / "large").mkdir()
    for index in range(4):
        Image.new("RGB", (1000, 1000), (index, 0, 0)).save(tmp_path / f"large/{index}.png")
    monkeypatch.setenv("TENON_MAX_MEMORY_BYTES", str(11_000_000))  # one takes 9 MB
    lines = tenon("run", MODELS / "image.tflite", "-i", "large", "--range", "0,255", "--json").stdout.splitlines()
    assert [json.loads(line)["outputs"][0]["values"][0] for line in lines] == [0, 1, 2, 3]


def test_a_terminal_sees_a_gpu_build_go_on(tmp_path):
    reader, terminal = pty.openpty()
    subprocess.run(
        [BUILD / "bin/tenon", "inspect", MODELS / "twice.tflite", "-c", "GpuAcc", "--option", "GpuAcc.TuningLevel=1"],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env={**os.environ, "POCL_KERNEL_CACHE": "0"},
        check=True,
    )
    assert re.search(rb"GpuAcc tunes its kernels \[.*\] \d+ of \d+, \d+ s", os.read(reader, 4096))


def test_an_empty_folder_is_an_error(tenon, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "has no files" in tenon("run", CLASSIFIER, "-i", "empty", status=1).stderr


def test_a_terminal_gets_a_progress_bar(tmp_path):
    reader, terminal = pty.openpty()
    subprocess.run(
        [BUILD / "bin/tenon", "run", CLASSIFIER, "-i", tmp_path / "in"],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        check=False,
    )
    assert b"] 1 of 3" in os.read(reader, 4096)
