"""A detector's boxes and a segmenter's classes are printed and drawn where they are in the photo."""

import csv
import io
import json

import numpy as np
import pytest
from conftest import DIGITS, MODELS
from PIL import Image
from test_images import exif_of

GREY = (40, 40, 40)
WIDTH, HEIGHT = 240, 160

# What a camera stores for each EXIF orientation, given the upright photo.
STORED = {1: None, 3: Image.ROTATE_180, 5: Image.TRANSPOSE, 6: Image.ROTATE_90, 8: Image.ROTATE_270}


def save(upright, path, orientation=1):
    stored = upright if STORED[orientation] is None else upright.transpose(STORED[orientation])
    stored.save(path, exif=exif_of(orientation))


def read(path):
    return np.asarray(Image.open(path)).astype(int)


@pytest.fixture
def run(tenon, tmp_path):
    """Runs a model on photo.png, and on an input for each list of numbers."""
    save(Image.new("RGB", (WIDTH, HEIGHT), GREY), tmp_path / "photo.png")

    def run(model, lists, *options, status=0, photo="photo.png"):
        inputs = ["-i", photo]
        for index, numbers in enumerate(lists):
            np.save(tmp_path / f"{index}.npy", np.ravel(numbers).astype("float32"))
            inputs += ["-i", f"{index}.npy"]
        return tenon("run", MODELS / model, *inputs, *options, status=status)

    return run


TWO_FOUND = [np.zeros(8), [[0, 0.1, 0.9, 0], [0, 0, 0, 0.6]]]


@pytest.mark.parametrize("orientation", STORED)
def test_boxes_are_printed_and_drawn_in_the_upright_photos_own_pixels(run, tmp_path, orientation):
    save(Image.new("RGB", (WIDTH, HEIGHT), GREY), tmp_path / "photo.png", orientation)
    (tmp_path / "labels").write_text("ant\nbee\ncat")
    lines = run("box_layer.tenon", TWO_FOUND, "--labels", "labels", "--draw", "out.png").stdout.splitlines()
    assert "2 boxes" in lines[0]
    assert "240 by 160" in lines[0]
    assert [line.split() for line in lines[2:]] == [
        ["0.9000", "30", "40", "90", "120", "bee"],
        ["0.6000", "150", "100", "210", "140", "cat"],
    ]

    drawn = read(tmp_path / "out.png")
    assert drawn.shape == (HEIGHT, WIDTH, 3)
    changed = (drawn != GREY).any(axis=2)
    assert np.flatnonzero(changed[70]).tolist() == [30, 31, 88, 89]
    assert np.flatnonzero(changed[130]).tolist() == [150, 151, 208, 209]
    assert np.flatnonzero(changed[:, 85]).tolist() == [40, 41, 118, 119]
    assert (drawn[70, 30] != drawn[130, 150]).any()
    assert (drawn[27:40, 30:70] == 0).all(axis=2).sum() > 40  # the label's letters, above the box


@pytest.mark.parametrize(
    ("letters", "box"),
    [
        ("xyxy", [0.25, 0.1, 0.75, 0.5]),
        ("xyxy", [10, 2, 30, 10]),
        ("yxyx", [2, 10, 10, 30]),
        ("xywh", [10, 2, 20, 8]),
        ("cxcywh", [0.5, 0.3, 0.5, 0.4]),
    ],
)
def test_a_flag_gives_the_format_and_the_values_tell_scores_from_classes(run, letters, box):
    classes, boxes, scores = [7, 1, 2], [box, [0, 0, 1, 1], [np.nan, 0, 1, 1]], [0.75, 0.25, 0.9]
    found = [{"label": "7", "class": 7, "score": 0.75, "box": [60, 16, 180, 80]}]
    for lists in ([classes, boxes, scores], [scores, boxes, classes]):
        line = json.loads(run("boxes.tflite", lists, "--boxes", letters, "--json").stdout)
        assert line == {"file": "photo.png", "detections": found}


def test_rows_of_six_are_sorted_cut_to_the_photo_and_held_to_the_threshold(run):
    rows = [[-5, 0, 20, 50, 0.3, 1], [0, 0, 40, 10, 0.4, 0]]
    assert run("box_rows.tflite", [rows], "--boxes", "xyxy").stdout.startswith("0 boxes")
    shown = run("box_rows.tflite", [rows], "--boxes", "xyxy", "--threshold", "0.3", "--json").stdout
    assert [found["box"] for found in json.loads(shown)["detections"]] == [[0, 0, 240, 80], [0, 0, 120, 160]]


def test_metadata_gives_the_format_and_numbers_stay_available(run, tenon):
    lists = [[2, 3, 1, 2], [0.5]]
    tenon("convert", MODELS / "box_metadata.tflite", "-o", "m.tenon")
    assert "box_format: wcxhcy" in tenon("inspect", "m.tenon").stdout
    line = json.loads(run("box_metadata.tflite", lists, "--json").stdout)
    assert line["detections"] == [{"score": 0.5, "box": [12, 12, 24, 20]}]
    assert line["outputs"][0]["values"] == lists[0]
    assert "2 3 1 2" in run("box_metadata.tflite", lists, "--no-labels").stdout


@pytest.mark.parametrize("text", ["a\nb\nc", "???\na\nb\nc", "2 c\n1 b", "1 a\n2 b\n3 c", "id,name\n2,c\n0,a\n1,b"])
def test_a_detectors_labels_may_be_numbered_or_start_with_the_background(run, tmp_path, text):
    (tmp_path / "labels").write_text(text)
    lines = run("box_layer.tenon", TWO_FOUND, "--labels", "labels").stdout.splitlines()
    assert [line.split()[-1] for line in lines[2:]] == ["b", "c"]


def test_labels_stay_text(run, tmp_path):
    (tmp_path / "labels").write_text("a\n=1+1 {} %s\x1b[2J\n猫" + "x" * 500)
    shown = run("box_layer.tenon", TWO_FOUND, "--labels", "labels", "--draw", "out.bmp").stdout
    assert "=1+1 {} %s\\x1b[2J" in shown
    assert "猫" in shown
    assert read(tmp_path / "out.bmp").shape == (HEIGHT, WIDTH, 3)


def patches():
    """Red, with green at the top left and blue at the bottom right."""
    photo = Image.new("RGB", (WIDTH, HEIGHT), (100, 0, 0))
    photo.paste((0, 100, 0), (0, 0, 120, 80))
    photo.paste((0, 0, 100), (180, 120, WIDTH, HEIGHT))
    return photo


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize(
    ("model", "options"), [("mask_layer.tenon", []), ("free.tflite", ["--mask", "--range", "0,1"])]
)
def test_a_mask_lies_on_the_upright_photo(run, tmp_path, orientation, model, options):
    save(patches(), tmp_path / "photo.png", orientation)
    (tmp_path / "labels").write_text("red\ngreen\nblue")
    lines = run(model, [], *options, "--labels", "labels", "--draw", "out.png").stdout.splitlines()
    assert [line.split() for line in lines[1:]] == [["68.75%", "red"], ["25.00%", "green"], ["6.25%", "blue"]]
    original = np.asarray(patches())
    changed = (read(tmp_path / "out.png") != original).any(axis=2)
    np.testing.assert_array_equal(changed, original[..., 0] == 0)


def test_a_mask_may_have_its_classes_first(run, tmp_path):
    photo = Image.new("RGB", (6, 4), (0, 0, 200))
    photo.paste((0, 200, 0), (0, 0, 6, 1))
    photo.save(tmp_path / "photo.png")
    segments = json.loads(run("planes.tflite", [], "--mask", "--json").stdout)["segments"]
    assert segments == [{"label": "2", "class": 2, "share": 0.75}, {"label": "1", "class": 1, "share": 0.25}]


@pytest.mark.parametrize(("low", "high"), [(0.4, 0.6), (-0.2, 0.2), (0, 1)])
def test_one_score_for_each_pixel_is_a_probability_or_a_logit(run, tmp_path, low, high):
    run("mask_scores.tflite", [[low] * 7 + [high]], "--draw", "out.png")
    changed = (read(tmp_path / "out.png") != GREY).any(axis=2)
    assert np.argwhere(changed[20:])[[0, -1]].tolist() == [[60, 180], [139, 239]]


def test_a_folder_is_drawn_file_by_file_under_the_same_names(run, tmp_path):
    (tmp_path / "in/more").mkdir(parents=True)
    save(patches(), tmp_path / "in/a.png")
    save(patches().resize((90, 120)), tmp_path / "in/more/b.JPG", 6)
    (tmp_path / "in/notes.txt").write_text("0")
    done = run("mask_layer.tenon", [], "--draw", "out", photo="in", status=1)
    first, second, notes = csv.DictReader(io.StringIO(done.stdout))
    assert list(first) == ["file", "segments", "error"]
    assert [segment["class"] for segment in json.loads(second["segments"])] == [0, 1, 2]
    assert notes["error"]
    drawings = [Image.open(tmp_path / "out" / name) for name in ("a.png", "more/b.JPG")]
    assert [(image.format, image.size) for image in drawings] == [("PNG", (WIDTH, HEIGHT)), ("JPEG", (90, 120))]
    for folder in ("in", "in/more", "./in/new/"):
        assert "another folder" in run("mask_layer.tenon", [], "--draw", folder, photo="in", status=2).stderr


def test_no_drawing_replaces_the_photo(run, tmp_path):
    before = (tmp_path / "photo.png").read_bytes()
    for options in ([], ["--json"]):
        run("mask_layer.tenon", [], "--draw", "./photo.png", *options, status=1)
    assert (tmp_path / "photo.png").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--boxes", "xyxy"], "--boxes expects boxes of [N,4]"),
        (["--mask"], "--mask expects an output of [1,H,W]"),
        (["--draw", "out.png"], "--draw expects boxes"),
        (["--boxes", "xyz"], "as in xyxy"),
        (["--boxes", "xxxy"], "as in xyxy"),
        (["--draw", "out.webp"], ".png, .jpg or .bmp"),
    ],
)
def test_a_flag_that_does_not_fit_says_what_it_expected(tenon, options, expected):
    message = tenon("run", DIGITS / "digits.tflite", "-i", DIGITS / "7.png", *options, status=2).stderr
    assert expected in message
    assert ("[1,10]" in message) == expected.startswith("--")


def test_labels_for_other_classes_are_refused(run, tmp_path):
    (tmp_path / "labels").write_text("a\nb")
    for model, lists in (("box_layer.tenon", TWO_FOUND), ("mask_layer.tenon", [])):
        assert "2 lines, but the model has 3 classes" in run(model, lists, "--labels", "labels", status=1).stderr
