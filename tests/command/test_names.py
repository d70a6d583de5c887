"""A model's names are text wherever they are written."""

import csv
import io
import json
import re
import subprocess

import pytest
from conftest import BUILD, MODELS, call

MODEL = MODELS / "names.tflite"
SHOWN = r'=1+1,"];MARK</b>&lt;{}%s*/\\x0a#error\x0d\x1b[2J\xc2\x9b\xff\xed\xa0\x80/../../été'


@pytest.fixture(autouse=True)
def numbers(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/x.txt").write_text("1 2")


@pytest.mark.parametrize(
    "command",
    [
        ["run", "-i", "in/x.txt"],
        ["run"],
        ["run", "-i", "nobody=in/x.txt"],
        ["inspect"],
        ["inspect", "--shape", "nobody=1"],
        ["bench", "--runs", "1", "--profile"],
    ],
)
def test_the_terminal_gets_no_control_character(tmp_path, command):
    done = subprocess.run([BUILD / "bin/tenon", *command, MODEL], capture_output=True, cwd=tmp_path, check=False)
    text = (done.stdout + done.stderr).decode()
    assert SHOWN in text or "nobody=" in text
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)


def test_json_and_traces_keep_the_name(tenon, tmp_path):
    tenon("bench", MODEL, "--runs", "1", "--trace", "trace.json")
    documents = [
        tenon("inspect", MODEL, "--json").stdout,
        tenon("bench", MODEL, "--runs", "1", "--profile", "--json").stdout,
        tenon("run", MODEL, "-i", "in", "--json").stdout,
        (tmp_path / "trace.json").read_text(),
    ]
    for document in documents:
        assert json.dumps('"];MARK</b>&lt;{}%s*/\\\n#error\r\x1b[2J')[1:-1] in json.dumps(json.loads(document))
        assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", document)


def test_csv_has_it_in_one_cell_that_is_no_formula(tenon):
    rows = list(csv.reader(io.StringIO(tenon("run", MODEL, "-i", "in").stdout)))
    assert rows[0] == ["file", "'" + SHOWN, "error"]


def test_graphviz_shows_it_as_it_is(tenon, tmp_path):
    tenon("inspect", MODEL, "--dot", "graph.dot")
    drawn = call("dot", "-Tjson", tmp_path / "graph.dot")
    nodes = json.loads(drawn.stdout)["objects"]
    assert drawn.stderr == ""
    assert [node["name"] for node in nodes] == ["input0", "layer0", "output0"]
    assert SHOWN in [step.get("text") for step in nodes[1]["_ldraw_"]]


def test_it_reaches_no_path_and_no_kernel(tenon, tmp_path, monkeypatch):
    monkeypatch.setenv("TENON_CACHE_DIR", str(tmp_path / "cache"))
    tenon("run", MODEL, "-c", "GpuAcc", "-i", "in/x.txt", "-o", "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["output_0.npy"]
    [entry] = (tmp_path / "cache").iterdir()
    assert re.fullmatch(r"[0-9a-f]{16}\.clbin", entry.name)
    assert b"#define LAUNCH_NAME kernel0" in entry.read_bytes()
    assert b"MARK" not in entry.read_bytes()
