"""Fourier transforms beside NumPy's, and the operators around them beside their home runtimes."""

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from single_operators import (
    Fed,
    as_parts,
    check_builtin,
    check_node,
    check_outputs,
    loaded,
    onnx_node,
    reals,
    tflite_operator,
)


def complexes(*shape, seed=0):
    return reals(*shape, seed=seed) + 1j * reals(*shape, seed=seed + 1)


def check_dft(x, expected, length=None, axis=1, **attributes):
    model = onnx_node("DFT", [Fed(x, (0,)), length, axis], **attributes)
    tolerance = (3e-6 if x.dtype == np.float32 else 1e-13) * abs(expected).max()
    check_outputs([ours(x) for ours in loaded(model)], [expected.astype(x.dtype)], atol=tolerance)


# Among these are primes that CpuAcc takes whole, by a matrix and by a chirp.
@pytest.mark.parametrize("length", [1, 2, 8, 61, 67, 400, 512, 1031, 6000])
@pytest.mark.parametrize("lines", [1, 19])
def test_transforms_of_any_length(lines, length):
    lines = min(lines, 3) if length > 1000 else lines
    x, z = reals(lines, length), complexes(lines, length)
    check_dft(x[..., None], as_parts(np.fft.rfft(x.astype(np.float64))), onesided=1)
    check_dft(as_parts(z), as_parts(np.fft.ifft(z.astype(np.complex128))), inverse=1)


@pytest.mark.parametrize("length", [4, 9])
@pytest.mark.parametrize("axis", [0, 1, -2])
def test_a_transform_along_any_axis_cuts_or_pads_it(axis, length):
    z = complexes(5, 6, 7).astype(np.complex128)
    check_dft(as_parts(z), as_parts(np.fft.fft(z, length, axis + (axis < 0))), length, axis)


@pytest.mark.parametrize("length", [None, 7, 12])
def test_the_inverse_of_a_one_sided_transform_is_real(length):
    z = complexes(2, 5)
    check_dft(as_parts(z), np.fft.irfft(z, length)[..., None], length, inverse=1, onesided=1)


@pytest.mark.parametrize(
    ("step", "window", "length"), [(160, reals(400), None), (7, None, 16), (Fed(np.array(3)), reals(8), 8)]
)
def test_short_time_transforms(step, window, length):
    check_node("STFT", [Fed(reals(2, 1003, 1), (1,)), step, window, length], atol=1e-3)


@pytest.mark.parametrize("name", ["Hann", "Hamming", "Blackman"])
@pytest.mark.parametrize("periodic", [0, 1])
def test_windows(name, periodic):
    check_node(f"{name}Window", [Fed(np.array(25))], periodic=periodic, atol=1e-6)


@pytest.mark.parametrize(
    ("mels", "length", "lowest", "highest"), [(8, 16, 0, 4096), (80, 400, 20, 7600), (40, 512, 125, 3800)]
)
def test_mel_weights(mels, length, lowest, highest):
    check_node("MelWeightMatrix", [Fed(np.array(mels)), length, 16000, *np.float32([lowest, highest])], atol=1e-6)


@pytest.mark.parametrize("lengths", [(1, 16), (8, 4), (4, 32)])
def test_tflites_transform(lengths):
    check_builtin("RFFT2D", [Fed(reals(3, 5, 12)), np.int32(lengths)], [np.complex64], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "more", "dtype", "options"),
    [
        ("REAL", [], np.float32, None),
        ("IMAG", [], np.float32, None),
        ("COMPLEX_ABS", [], np.float32, None),
        ("CAST", [], np.float32, None),
        ("SHAPE", [], np.int32, schema.ShapeOptionsT(schema.TensorType.INT32)),
        ("MUL", [complexes(4, seed=5)], np.complex64, schema.MulOptionsT()),
        ("RESHAPE", [np.int32([2, -1])], np.complex64, None),
        ("EXPAND_DIMS", [np.int32(-1)], np.complex64, None),
        ("SQUEEZE", [], np.complex64, schema.SqueezeOptionsT([-2])),
    ],
)
def test_operators_of_complex_numbers(name, more, dtype, options):
    check_builtin(name, [Fed(complexes(3, 1, 4)), *more], [dtype], options, atol=1e-6)


def test_a_real_number_is_cast_to_a_complex_one():
    check_builtin("CAST", [Fed(reals(2, 3))], [np.complex64])


def test_other_operators_of_complex_numbers_are_refused_by_name():
    with pytest.raises(Exception, match=r"unsupported operators: TANH \(COMPLEX\)"):
        next(loaded(tflite_operator("TANH", [Fed(complexes(2))], [np.complex64])))


def test_the_phase_of_an_empty_bin_is_0_and_other_quotients_of_zeros_stay_nan():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 20]>
        phase (float[3, 4, 1] x) => (y, other) {
            spectrum = DFT<onesided = 1>(x)
            real, imaginary = Split<axis = 2, num_outputs = 2>(spectrum)
            tangent = Div(imaginary, real)
            y = Atan(tangent)
            ratio = Div(x, x)
            other = Atan(ratio)
        }
    """)
    x = np.float32([[0, 0, 0, 0], [2, 1, 0, 0], [np.nan, 0, 0, 0]])[..., None]
    for ours in loaded(model.SerializeToString()):
        phases, other = ours(x)
        np.testing.assert_allclose(phases[..., 0], [[0, 0, 0], [0, np.arctan(-0.5), 0], [np.nan] * 3], atol=1e-6)
        assert np.isnan(other[0]).all()
