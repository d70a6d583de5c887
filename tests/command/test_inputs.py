"""Files as NumPy, Pillow, editors and spreadsheets save them reach the model as the same values."""

import numpy as np
import pytest
from conftest import BUILD, DIGITS
from PIL import Image, ImageOps

MODELS = BUILD / "tests/models"
VALUES = np.array([[[1, -2, 3], [40, 5, 6]]])
PIXELS = (np.arange(72).reshape(4, 6, 3) * 3).astype("u1")


@pytest.fixture
def echo(tenon, tmp_path):
    def run(model, file, *options):
        tenon("run", MODELS / f"{model}.tflite", "-i", file, "-o", "out", *options)
        return np.load(tmp_path / "out/output_0.npy")

    return run


@pytest.fixture
def refusal(tenon, tmp_path):
    def run(model, file):
        message = tenon("run", MODELS / f"{model}.tflite", "-i", file, "-o", "none", status=1).stderr
        assert not (tmp_path / "none").exists()
        assert file in message
        return message

    return run


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "f2", "<i8", ">i2", "i1"])
@pytest.mark.parametrize("order", "CF")
def test_npy_of_any_type_and_order(echo, tmp_path, dtype, order):
    np.save(tmp_path / "x.npy", VALUES.astype(dtype, order=order))
    for model, stored in (("floats", "f4"), ("integers", "i4")):
        result = echo(model, "x.npy")
        assert result.dtype == stored
        assert result.tolist() == VALUES.tolist()


def test_npy_version_2_without_a_batch_and_raw_bytes(echo, tmp_path):
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, VALUES[0], version=(2, 0))
    VALUES.astype("f4").tofile(tmp_path / "x.bin")
    assert echo("floats", "x.npy").tolist() == echo("floats", "x.bin").tolist() == VALUES.tolist()


def test_a_quantized_input_takes_stored_values_or_reals_and_does_not_guess(echo, refusal, tmp_path):
    for name, values in {
        "stored": VALUES.astype("i1"),
        "real": VALUES / 1,
        "either": VALUES,
        "big": VALUES * 3,
    }.items():
        np.save(tmp_path / name, values)
    assert echo("quantized", "stored.npy").tolist() == VALUES.tolist()
    assert echo("quantized", "real.npy").tolist() == (VALUES * 2 + 10).tolist()
    assert echo("quantized", "big.npy").tolist() == (VALUES * 3).tolist()
    assert "--values stored or --values real" in refusal("quantized", "either.npy")
    assert echo("quantized", "either.npy", "--values", "real").tolist() == (VALUES * 2 + 10).tolist()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (VALUES.transpose(0, 2, 1), "is Signed32[1,2,3], but the file has the shape [1,3,2]"),
        (VALUES + 0.5, "the value 1.5 at index 0"),
        (VALUES << 30, "the value 3221225472 at index 2"),
        (VALUES.astype("c8"), "'<c8'"),
        (VALUES.astype("O"), "'|O'"),
    ],
)
def test_an_array_that_does_not_fit(refusal, tmp_path, values, cause):
    np.save(tmp_path / "x.npy", values)
    assert cause in refusal("integers", "x.npy")


@pytest.mark.parametrize(
    "text",
    [
        "1 -2 3 40 5 6",
        "\ufeff1,-2,3\r\n40,5,6\r\n\r\n",
        "1;-2;3\r40;5;6",
        "sep=;\r\n1;-2;3\r\n40;5;6",
        '"1"\t"-2"\t"+3"\n4e1\t5.0\t6.\n',
        "# from savetxt\n[[1, -2, 3],\n [40, 5, 6]]",
    ],
)
def test_numbers_as_text(echo, tmp_path, text):
    (tmp_path / "x.csv").write_bytes(text.encode())
    assert echo("floats", "x.csv").tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.csv", b"1,2,3\na,b,c", "line 2: 'a' is not a number"),
        ("x.csv", b"1,5;2,5;3,5\n4,5;5,5;6,5", "write 1234.5"),
        ("x.txt", "1 2 3 4 5 6".encode("utf-16"), "not UTF-8"),
        ("x.csv", b"1,(2),3\n4,5,6", "line 1: (2) may be a spreadsheet's negative number"),
        ("x.csv", b"1,2,3\n4,#DIV/0!,6", "line 2: '#DIV/0!' is not a number"),
        ("x.txt", b"", "empty"),
        ("x.bin", bytes(23), "23 bytes, and not 24"),
        ("x.npy", b"\x93NUMPY\x01\x00\x76", "truncated"),
    ],
)
def test_a_file_that_does_not_fit(refusal, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert cause in refusal("floats", name)


@pytest.mark.parametrize(
    ("mode", "name"),
    [("RGB", "x.png"), ("RGBA", "x.png"), ("L", "x.png"), ("P", "x.png"), ("RGB", "x.bmp"), ("L", "x.bmp")],
)
def test_an_image_spans_0_to_1(echo, refusal, tmp_path, mode, name):
    path = tmp_path / name
    Image.fromarray(PIXELS).convert(mode).save(path)
    np.testing.assert_allclose(echo("image", name)[0] * 255, Image.open(path).convert("RGB"), atol=1e-3)
    path.write_bytes(path.read_bytes()[:-25])
    assert "truncated" in refusal("image", name)


def test_mean_scale_and_planes(echo, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "x.png")
    assert (echo("image", "x.png", "--mean", "1,2,3", "--scale", "0.5")[0] == (PIXELS - np.array([1, 2, 3])) / 2).all()
    assert (echo("planes", "x.png")[0] == PIXELS.transpose(2, 0, 1).astype(int) - 128).all()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright_and_resized(echo, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(PIXELS).resize((90, 60), Image.BILINEAR).save(tmp_path / "x.jpg", exif=exif, quality=98)
    expected = ImageOps.exif_transpose(Image.open(tmp_path / "x.jpg")).resize((6, 4), Image.BILINEAR)
    np.testing.assert_allclose(echo("image", "x.jpg")[0] * 255, expected, atol=6)


@pytest.mark.parametrize(("start", "line"), [("", "{1}\n"), ("\ufeff", "{1} \r\n"), ("", "{0}  {1}\n")])
def test_labels(tenon, tmp_path, start, line):
    names = ["zero", "one", "two", "three", "four", "five", "six", "7, or {sieben}", "eight", "nine"]
    (tmp_path / "labels").write_bytes(
        (start + "".join(line.format(*pair) for pair in enumerate(names)) + "\n").encode()
    )
    for digit in (0, 7):
        shown = tenon("run", DIGITS / "digits.tflite", "-i", DIGITS / f"{digit}.png", "--labels", "labels").stdout
        assert shown.splitlines()[0].split(maxsplit=1)[1] == names[digit]


def test_labels_for_another_model(tenon, tmp_path):
    (tmp_path / "labels").write_text("cat\ndog\n")
    done = tenon("run", DIGITS / "digits.tflite", "-i", DIGITS / "7.png", "--labels", "labels", status=1)
    assert "2 lines, but the model has 10 classes" in done.stderr
