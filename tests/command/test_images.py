"""An image reaches the model as a viewer shows it, in the range that the model takes, or is refused."""

import io
import os
import struct
import zlib

import numpy as np
import pytest
from conftest import BUILD, MODELS, call
from PIL import Image, ImageOps

PIXELS = (np.arange(72).reshape(4, 6, 3) * 3).astype("u1")
NOISE = np.random.default_rng(1).integers(0, 256, (64, 96, 3), np.uint8)
LEVELS = ("--range", "0,255")


def encoded(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png_of(samples, *, size=None, before=b"", after=b"", damage=lambda stream: [stream]):
    """Pillow writes no colour in 16 bits, and no damage."""
    height, width, channels = samples.shape
    colour_type = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    header = struct.pack(">IIBBBBB", *(size or (width, height)), 8 * samples.itemsize, colour_type, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(samples.dtype.newbyteorder(">")).tobytes() for row in samples)
    pixels = b"".join(chunk(b"IDAT", part) for part in damage(zlib.compress(rows)))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + before + pixels + after + chunk(b"IEND", b"")


def exif_of(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.fixture
def seen(echo, tmp_path):
    def run(content, model="image", options=LEVELS):
        (tmp_path / "x").write_bytes(content)
        return echo(model, "x", *options)[0]

    return run


@pytest.mark.parametrize(
    ("mode", "kind"),
    [(mode, "PNG") for mode in ("RGB", "RGBA", "L", "LA", "P", "1")]
    + [(mode, "BMP") for mode in ("RGB", "L", "1")]
    + [(mode, "JPEG") for mode in ("RGB", "L", "CMYK")],
)
def test_each_kind_of_image_is_read_as_pillow_does_and_is_refused_if_cut_short(seen, refusal, tmp_path, mode, kind):
    content = encoded(Image.fromarray(PIXELS).convert(mode), kind)
    expected = Image.open(io.BytesIO(content)).convert("RGB")
    np.testing.assert_allclose(seen(content), expected, atol=1 if kind == "JPEG" else 0)
    (tmp_path / "short").write_bytes(content[:-14])
    assert "truncated" in refusal("image", "short")


def test_a_float_input_needs_its_range(tenon, seen, tmp_path):
    content = encoded(Image.fromarray(PIXELS), "PNG")
    np.testing.assert_allclose(seen(content, options=("--range", "-1,1")), PIXELS / 127.5 - 1, atol=1e-7)
    np.testing.assert_allclose(seen(content, options=("--range", "[1, 0]")), 1 - PIXELS / 255, atol=1e-7)
    assert (seen(content, options=("--mean", "1,2,3", "--scale", "0.5")) == (PIXELS - np.array([1, 2, 3])) / 2).all()

    run = ("run", MODELS / "image.tflite", "-i", "x")
    done = tenon(*run, "-o", "none", status=2)
    assert all(option in done.stderr for option in ("--range LOW,HIGH", "--mean", "--scale"))
    assert not (tmp_path / "none").exists()
    for wrong in ("--range 1", "--range 0,1,2", "--range 1,1", "--range 0,nan", "--range 0,1 --mean 3", "--scale 0,5"):
        assert wrong.split()[0] in tenon(*run, *wrong.split(), status=2).stderr
    tenon("bench", MODELS / "image.tflite", "-i", "x", "--runs", "1")


def test_an_8_bit_input_is_spanned_unless_a_range_is_given(seen):
    content = encoded(Image.fromarray(PIXELS), "PNG")
    planes = PIXELS.transpose(2, 0, 1).astype(int)
    assert (seen(content, "planes", ()) == planes - 128).all()
    assert (seen(content, "planes", ("--range", "0,8.5")) == planes // 3).all()


def test_a_value_that_an_integer_input_cannot_hold_is_refused(tenon, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "x.png")
    assert "can't hold" in tenon("run", MODELS / "rgba.tflite", "-i", "x.png", "--mean", "100", status=1).stderr


def test_the_normalization_that_a_model_states_is_the_default(seen):
    content = encoded(Image.new("RGB", (1, 1), (110, 220, 30)), "PNG")
    assert seen(content, "described", ()).ravel().tolist() == [50, 100, 0]
    assert seen(content, "described", LEVELS).ravel().tolist() == [110, 220, 30]
    assert seen(content, "described_int8", ()).ravel().tolist() == [30, 55, 5]
    assert seen(content, "described_uint8", ()).ravel().tolist() == [110, 220, 30]  # it states that of its bytes


@pytest.mark.parametrize("channels", [1, 3])
def test_16_bits_keep_their_precision(seen, channels):
    samples = np.random.default_rng(2).integers(0, 65536, (4, 6, channels), np.uint16)
    expected = np.broadcast_to(samples, (4, 6, 3))
    np.testing.assert_allclose(seen(png_of(samples), options=("--range", "0,1")), expected / 65535, atol=1e-7)
    assert (seen(png_of(samples[..., :1]), "gray", ()) == samples[..., :1]).all()
    assert (seen(png_of(np.full((9, 13, channels), 1001, np.uint16)), options=("--range", "0,65535")) == 1001).all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright_and_resized(seen, orientation, kind):
    photo = Image.fromarray(PIXELS).resize((90, 60), Image.BILINEAR)
    content = encoded(photo, kind, exif=exif_of(orientation), quality=98)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    np.testing.assert_allclose(seen(content), upright.resize((6, 4), Image.BILINEAR), atol=6)
    np.testing.assert_allclose(seen(content, "free"), upright, atol=1)


def test_a_png_may_have_its_exif_last_and_a_faulty_colour_profile(seen):
    content = png_of(PIXELS, before=chunk(b"iCCP", b"x"), after=chunk(b"eXIf", exif_of(3).tobytes()))
    assert (seen(content) == PIXELS[::-1, ::-1]).all()


def test_transparent_pixels_lie_on_white_unless_the_input_has_alpha(seen):
    drawing = np.zeros((4, 6, 4), np.uint8)
    drawing[..., 3] = PIXELS[..., 0]
    for samples in (drawing, drawing[..., 2:], drawing.astype(np.uint16) * 257):
        assert (seen(png_of(samples)) == 255 - drawing[..., 3:]).all()
    assert (seen(png_of(drawing), "rgba", ()) == drawing).all()

    keyed = seen(png_of(PIXELS, before=chunk(b"tRNS", struct.pack(">HHH", *PIXELS[0, 0]))))
    assert keyed[0, :2].tolist() == [[255] * 3, PIXELS[0, 1].tolist()]
    palette = Image.frombytes("P", (6, 4), bytes([0, 1] * 12))
    palette.putpalette([0, 0, 0, 9, 9, 9])
    assert seen(encoded(palette, "PNG", transparency=0))[0, :2, 0].tolist() == [255, 9]


def damaged_images():
    whole = png_of(PIXELS)
    yield "a wrong CRC", whole[:-13] + bytes([whole[-13] ^ 1]) + whole[-12:]
    yield "a wrong CRC of a text", png_of(PIXELS, before=chunk(b"tEXt", b"a\0b")[:-4] + bytes(4))
    yield "a wrong Adler sum", png_of(PIXELS, damage=lambda stream: [stream[:-4] + bytes(4)])
    yield "a wrong Adler sum, apart", png_of(PIXELS, damage=lambda stream: [stream[:-4], bytes(4)])
    yield "too few rows", png_of(PIXELS, size=(6, 8))
    for progressive in (False, True):
        whole = encoded(Image.fromarray(NOISE), "JPEG", progressive=progressive)
        half = len(whole) // 2
        yield f"half a JPEG, {progressive=}", whole[:half]
        yield f"half a JPEG with its end, {progressive=}", whole[:half] + whole[-2:]
        yield f"half of it zeros, {progressive=}", whole[:half] + bytes(2 * half) + whole[-2:]
    yield "no last scan", whole[: whole.rindex(b"\xff\xda")] + whole[-2:]
    whole = encoded(Image.fromarray(NOISE), "BMP")
    yield "half a BMP that states no size", whole[:2] + bytes(4) + whole[6 : len(whole) // 2]


@pytest.mark.parametrize("content", [pytest.param(content, id=name) for name, content in damaged_images()])
def test_a_damaged_image_is_an_error(refusal, tmp_path, content):
    (tmp_path / "x").write_bytes(content)
    assert "damaged" in refusal("image", "x")


def test_a_progressive_jpeg_with_bytes_after_its_end(seen):
    content = encoded(Image.fromarray(NOISE), "JPEG", progressive=True)
    np.testing.assert_allclose(seen(content + b"a video", "free"), Image.open(io.BytesIO(content)), atol=1)


def test_the_size_of_an_image_counts_against_the_limit_before_it_is_decoded(tmp_path):
    jpeg = encoded(Image.fromarray(PIXELS), "JPEG")
    size_at = jpeg.index(b"\xff\xc0") + 5
    for content in (
        png_of(PIXELS, size=(9000, 8000)),
        jpeg[:size_at] + struct.pack(">HH", 8000, 9000) + jpeg[size_at + 4 :],
    ):
        (tmp_path / "x").write_bytes(content)
        command = [BUILD / "bin/tenon", "run", MODELS / "image.tflite", "-i", tmp_path / "x"]
        message = call(*command, status=1, env={**os.environ, "TENON_MAX_MEMORY_BYTES": "100000000"}).stderr
        assert "9000 by 8000 pixels" in message
        assert "TENON_MAX_MEMORY_BYTES" in message


def test_too_many_pixels_are_refused_before_they_are_decoded(refusal, tmp_path):
    (tmp_path / "x").write_bytes(png_of(PIXELS[..., :1], size=(20000, 12501)))
    assert "the limit is 250000000" in refusal("image", "x")


@pytest.mark.parametrize("kind", ["WebP", "GIF", "TIFF", "FLAC"])
def test_another_format_is_named(refusal, tmp_path, kind):
    sound = b"fLaC\0\0\0\x22"
    (tmp_path / "x.png").write_bytes(sound if kind == "FLAC" else encoded(Image.fromarray(PIXELS), kind))
    assert kind in refusal("image", "x.png")
