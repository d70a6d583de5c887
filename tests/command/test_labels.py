"""Each class gets its own name, from a label file or from the model."""

import json

import pytest
from conftest import MODELS
from PIL import Image
from test_metadata import LABELS, pack


@pytest.fixture
def run_with(tenon, tmp_path):
    """On four classes whose scores fall from the first to the last."""

    def run(text, status=0):
        (tmp_path / "x.txt").write_text("4 3 2 1")
        (tmp_path / "labels").write_bytes(text.encode())
        return tenon("run", MODELS / "vector.tflite", "-i", "x.txt", "--labels", "labels", status=status)

    return run


def names_in(shown):
    return [line.split(maxsplit=1)[1] for line in shown.splitlines()]


@pytest.mark.parametrize(
    "text",
    [
        "a\nb, or {b}\nc\nd",
        "\ufeffa \r\nb, or {b}\r\nc\r\nd\r\n\r\n",
        "0  a\n1  b, or {b}\n2  c\n3  d\n",
        "2 c\n0 a\n\n3 d\n1 b, or {b}\n",
        "\uff10,a\n1,b, or {b}\n\uff13,d\n2,c",
        "03:d\n02:c\n01:b, or {b}\n00:a",
        'id,name\n3,d\n1,"b, or {b}"\n0,a\n2,c',
        '3.0,d,\n1.0,"b, or {b}",\n0.0,a,\n2.0,c,',
        "4. d\n1. a\n2. b, or {b}\n3. c",
        "{3: 'd',\n 0: 'a',\n 1: 'b, or {b}',\n 2: 'c'}",
        '{\n  "1": "b, or {b}",\n  "0": "a",\n  "2": "c",\n  "3": "d"\n}',
        "d\t3\na\t0\nc\t2\nb, or {b}\t1",
    ],
)
def test_labels_go_by_their_numbers_or_else_by_their_order(run_with, text):
    assert names_in(run_with(text).stdout) == ["a", "b, or {b}", "c", "d"]


@pytest.mark.parametrize(
    "names",
    [
        ["90 degrees", "0 degrees", "270 degrees", "180 degrees"],
        ["1 star", "2 stars", "3 stars", "4 stars"],
        ["1 cent", "2 cents", "1 euro", "2 euros"],
        ["none", "1 finger", "2 fingers", "3 fingers"],
        ["3", "002", "1", "0"],
    ],
)
def test_a_number_that_is_part_of_a_name_stays(run_with, names):
    assert names_in(run_with("\n".join(names)).stdout) == names


def test_a_class_that_a_numbered_file_skips_is_shown_by_its_number(run_with):
    assert names_in(run_with("3 d\n1 b").stdout) == ["0", "b", "2", "d"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cat\ndog\n", "2 lines, but the model has 4 classes"),
        ("0 cat\n1 dog\n", "2 lines, but the model has 4 classes"),
        ("0 a\n1 b\n1 c\n3 d", "two have the number 1 and none has the number 2"),
        ("0 a\n1 b\n2 c\n7 d", "none has the number 3"),
        ("n/a,c\n0,a\n1,b\n3,d", "none has the number 2"),
        ("", "0 lines"),
    ],
)
def test_labels_that_do_not_suit_the_model(run_with, text, cause):
    assert cause in run_with(text, status=1).stderr


def test_packed_labels_are_the_default(tenon, tmp_path):
    Image.new("RGB", (1, 1), (110, 220, 30)).save(tmp_path / "x.png")
    run = ("run", pack(tmp_path / "m.tflite"), "-i", "x.png")
    assert names_in(tenon(*run).stdout) == [LABELS[1], LABELS[0], LABELS[2]]
    (output,) = json.loads(tenon(*run, "--json").stdout)["outputs"]
    assert (output["classes"][0], output["values"]) == ({"label": LABELS[1], "score": 100}, [50, 100, 0])
    assert "50 100 0" in tenon(*run, "--no-labels").stdout
    (tmp_path / "labels").write_text("r\ng\nb")
    assert names_in(tenon(*run, "--labels", "labels").stdout) == ["g", "r", "b"]

    pack(tmp_path / "m.tflite", "too\nfew")
    done = tenon(*run)
    assert "50 100 0" in done.stdout
    assert "2 for 3 classes" in done.stderr


def test_packed_labels_name_the_values_of_a_detector(tenon, tmp_path):
    (tmp_path / "x.txt").write_text("2 0 7")
    run = ("run", pack(tmp_path / "m.tflite", model="described_values"), "-i", "x.txt")
    assert "blue; red; 7" in tenon(*run).stdout
    assert json.loads(tenon(*run, "--json").stdout)["outputs"][0]["labels"] == ["blue", "red", "7"]
