"""A WAV file reaches the model as its samples, or is refused with the reason."""

import struct

import numpy as np
import pytest

SAMPLES = np.arange(-12, 12) / 16
INTEGERS, FLOATS, EXTENSIBLE = 1, 3, 0xFFFE


def chunk(name, data, size=None):
    return name + struct.pack("<I", len(data) if size is None else size) + data + b"\0" * (len(data) % 2)


def wav(*, bits=16, coding=INTEGERS, channels=1, rate=16000, extensible=False, before=b"", after=b"", size=None):
    if coding == FLOATS:
        data = SAMPLES.astype(f"<f{bits // 8}").tobytes()
    elif bits == 8:
        data = (SAMPLES * 128 + 128).astype("u1").tobytes()
    else:
        data = b"".join(int(x * 2 ** (bits - 1)).to_bytes(bits // 8, "little", signed=True) for x in SAMPLES)
    frame = channels * bits // 8
    header = struct.pack("<HHIIHH", EXTENSIBLE if extensible else coding, channels, rate, rate * frame, frame, bits)
    header += struct.pack("<HHIH14x", 22, bits, 0, coding) if extensible else b""
    return chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", header) + before + chunk(b"data", data, size) + after)


@pytest.fixture
def heard(echo, tmp_path):
    def run(content, model="sound_free", *options):
        (tmp_path / "x.wav").write_bytes(content)
        return echo(model, "x.wav", *options).tolist()

    return run


@pytest.mark.parametrize(
    "content",
    [
        *(wav(bits=bits) for bits in (8, 16, 24, 32)),
        *(wav(bits=bits, coding=FLOATS) for bits in (32, 64)),
        wav(bits=24, extensible=True),
        wav(bits=32, coding=FLOATS, extensible=True),
        wav(before=chunk(b"LIST", b"odd"), after=chunk(b"id3 ", b"tags")),
        wav(size=0xFFFFFFFF),
        wav(size=0),
    ],
    ids=range(11),
)
def test_each_kind_gives_the_same_samples_and_sets_a_free_length(heard, content):
    assert heard(content) == [SAMPLES.tolist()]


def test_channels_go_where_the_input_has_them(heard):
    assert heard(wav(channels=2), "sound_planes") == [(SAMPLES.reshape(12, 2).T * 32768).tolist()]
    assert heard(wav(channels=2, rate=8000), "sound_metadata") == [SAMPLES.tolist()]


def test_flags_give_the_rate_and_the_scale(heard):
    assert heard(wav(rate=44100), "sound_free", "--rate", 44100, "--scale", 32768) == [(SAMPLES * 32768).tolist()]


@pytest.mark.parametrize(
    ("model", "content", "cause"),
    [
        ("sound_free", wav(rate=44100), "give --rate 44100"),
        ("sound_metadata", wav(channels=2), "is 16000 Hz, but the model takes 8000 Hz"),
        ("sound_metadata", wav(rate=8000), "1 channel, but the input 'x' takes 2"),
        ("sound_free", wav(channels=2), "2 channels, but the input 'x' takes 1"),
        ("vector", wav(), "24 samples (0.0015 s), and not 4 samples"),
        ("image", wav(), "features"),
        ("sound_free", wav()[:-2], "46 of 48 bytes"),
        ("sound_free", wav()[:30], "cut short"),
        ("sound_free", wav(bits=8, coding=7), "compressed"),
    ],
    ids=range(9),
)
def test_a_sound_that_does_not_fit_is_refused(refusal, tmp_path, model, content, cause):
    (tmp_path / "x.wav").write_bytes(content)
    assert cause in refusal(model, "x.wav")
