"""What a model's file says of itself reaches inspect and Python."""

import io
import json
import zipfile

import pytest
from conftest import MODELS

import tenon as package

LABELS = ["red", "grün, or green", "blue"]
LABEL_TEXT = "\n".join(LABELS)


def pack(path, text=LABEL_TEXT, model="described", method=zipfile.ZIP_STORED):
    """Appends labels to a model as TFLite's metadata tools do."""
    path.write_bytes((MODELS / f"{model}.tflite").read_bytes())
    with zipfile.ZipFile(path, "a", method) as archive:
        archive.writestr("readme.txt", "first")
        archive.writestr("labels.txt", text)
    return path


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_python_reads_entries_normalization_and_labels(tmp_path, method):
    metadata = package.load(
        pack(tmp_path / "m.tflite", "\ufeff" + "\r\n".join(LABELS) + "\r\n", method=method)
    ).metadata
    assert metadata.entries == {
        "name": "Colours",
        "license": "MIT\x1b[2J",
        "producer": "a test",
        "min_runtime_version": "1.5",
    }
    assert metadata.inputs == [("photo", "", "image", [10, 20, 30], [2], [], [])]
    assert metadata.outputs[0].labels == LABELS
    assert package.load(MODELS / "floats.tflite").metadata == ({}, [], [])


def test_inspect_shows_metadata_as_text_and_as_json(tenon, tmp_path):
    pack(tmp_path / "m.tflite")
    shown = tenon("inspect", "m.tflite").stdout
    assert "license: MIT\\x1b[2J" in shown
    assert "mean 10,20,30" in shown
    assert "3 labels" in shown
    metadata = json.loads(tenon("inspect", "m.tflite", "--json").stdout)["metadata"]
    assert metadata["entries"]["name"] == "Colours"
    assert metadata["inputs"][0]["deviation"] == [2]
    assert metadata["outputs"][0]["labels"] == LABELS


def test_an_archive_that_was_joined_with_cat(tmp_path):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("labels.txt", LABEL_TEXT)
    (tmp_path / "m.tflite").write_bytes((MODELS / "described.tflite").read_bytes() + packed.getvalue())
    assert package.load(tmp_path / "m.tflite").metadata.outputs[0].labels == LABELS


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"blue", b"glue", "checksum is wrong"),
        (b"PK\5\6", b"....", "no packed files"),
        (b"M001", b"M002", "metadata can't be read"),
    ],
)
def test_damaged_metadata_is_left_out_with_a_warning(tenon, tmp_path, old, new, cause):
    path = pack(tmp_path / "m.tflite")
    path.write_bytes(path.read_bytes().replace(old, new))
    done = tenon("inspect", "m.tflite")
    assert cause in done.stderr
    assert "3 labels" not in done.stdout


def test_labels_that_swell_past_the_limit_are_left_out(tenon, tmp_path):
    pack(tmp_path / "m.tflite", "\n" * 10_000_000, method=zipfile.ZIP_DEFLATED)
    assert "more than 16777216 bytes" in tenon("inspect", "m.tflite").stderr
