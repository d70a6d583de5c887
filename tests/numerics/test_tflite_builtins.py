"""TFLite's rarer operators and forms beside LiteRT."""

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from runtimes import in_litert
from single_operators import (
    Fed,
    Stored,
    check_builtin,
    check_outputs,
    check_tflite,
    integers,
    loaded,
    reals,
    tflite_operator,
)

from tools.tflite_writer import Quantization


def edited(model, edit):
    unpacked = schema.ModelT.InitFromPackedBuf(model, 0)
    edit(unpacked)
    builder = flatbuffers.Builder()
    builder.Finish(unpacked.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


@pytest.mark.parametrize("starts", [(1, 2, 1), (-4, 9, 9)])
@pytest.mark.parametrize("shape", [(1, 5, 6), (4, 1, 6), (2, 2, 3), (4, 5, 6)])
def test_an_update_is_moved_until_it_fits(shape, starts):
    inputs = [Fed(reals(4, 5, 6)), Fed(reals(*shape, seed=1)), Fed(np.int32(starts))]
    check_builtin("DYNAMIC_UPDATE_SLICE", inputs, [np.float32])


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize("function", ["SUM", "PROD", "MAX", "MIN"])
def test_unsorted_segments(function, dtype):
    inputs = [Fed(integers(dtype, 5, 3)), Fed(np.int32([3, 0, -1, 3, 1])), np.int32(5)]
    check_builtin(f"UNSORTED_SEGMENT_{function}", inputs, [dtype])


@pytest.mark.parametrize(
    ("name", "inputs", "dtype", "options"),
    [
        ("SEGMENT_SUM", [Fed(integers(np.float32, 5, 2)), Fed(np.int32([0, 0, 1, 2, 2]))], np.float32, None),
        (
            "SPARSE_TO_DENSE",
            [Fed(np.int32([[0, 1], [2, 2]])), np.int32([3, 4]), Fed(reals(2)), np.float32(7)],
            np.float32,
            schema.SparseToDenseOptionsT(),
        ),
        (
            "SPARSE_TO_DENSE",
            [Fed(np.int32([1, 3])), np.int32([5]), np.int32(1), np.int32(0)],
            np.int32,
            schema.SparseToDenseOptionsT(),
        ),
        ("MATRIX_DIAG", [Fed(reals(2, 3))], np.float32, None),
        ("MATRIX_SET_DIAG", [Fed(reals(2, 4, 3)), Fed(reals(2, 3))], np.float32, None),
        ("MATRIX_SET_DIAG", [Fed(reals(2, 3)), Fed(reals(2))], np.float32, None),
        (
            "REVERSE_SEQUENCE",
            [Fed(reals(3, 4, 2)), Fed(np.int32([4, 0, 3]))],
            np.float32,
            schema.ReverseSequenceOptionsT(1, 0),
        ),
        (
            "REVERSE_SEQUENCE",
            [Fed(reals(4, 3, 2)), Fed(np.int64([4, 2]))],
            np.float32,
            schema.ReverseSequenceOptionsT(0, 2),
        ),
        (
            "BUCKETIZE",
            [Fed(integers(np.float32, 4, 9, lowest=-3, highest=4))],
            np.int32,
            schema.BucketizeOptionsT([-1, 0.5, 2]),
        ),
    ],
)
def test_operators_that_compute_places(name, inputs, dtype, options):
    check_builtin(name, inputs, [dtype], options)


@pytest.mark.parametrize(("source", "target"), [(np.int16, np.int32), (np.int32, np.int16), (np.int32, np.int8)])
def test_quantizing_to_and_from_int32(source, target):
    x = Fed(integers(source, 50, lowest=-30000, highest=30000), quantization=Quantization(0.01))
    scale = {np.int32: 0.0003, np.int16: 0.007, np.int8: 2}[target]
    check_builtin("QUANTIZE", [x], [Stored(target, Quantization(scale))], atol=1)


@pytest.mark.parametrize(("dtype", "offset"), [(np.int8, -3), (np.uint8, 100)])
def test_a_softmax_of_bytes_gives_int16(dtype, offset):
    x = Fed(integers(dtype, 2, 9, lowest=0), quantization=Quantization(0.05, offset))
    check_builtin("SOFTMAX", [x], [Stored(np.int16, Quantization(2**-16, -32768))], schema.SoftmaxOptionsT(1), atol=64)


def test_fake_quantization():
    check_builtin(
        "FAKE_QUANT", [Fed(reals(200, scale=3))], [np.float32], schema.FakeQuantOptionsT(-1.1, 2, 5), atol=1e-6
    )


@pytest.mark.parametrize("scales", [0.1, [0.1, 0.2, 0.05, 0.15]])
@pytest.mark.parametrize(
    ("name", "shape", "filter_shape", "options"),
    [
        ("FULLY_CONNECTED", (2, 6), (4, 6), schema.FullyConnectedOptionsT()),
        ("CONV_2D", (1, 4, 4, 3), (4, 3, 3, 3), schema.Conv2DOptionsT(strideW=1, strideH=1)),
    ],
)
def test_int4_weights(name, shape, filter_shape, options, scales):
    x = Fed(integers(np.int8, *shape), quantization=Quantization(0.5, 2))
    weights = integers(np.int8, *filter_shape, lowest=-7, highest=8)
    bias = Stored(np.int32, Quantization(np.multiply(scales, 0.5)), values=integers(np.int32, 4))
    inputs = [x, Stored(np.int8, Quantization(scales), values=weights), bias]

    def pack(model):
        halves = weights.view(np.uint8).ravel() & 15
        model.subgraphs[0].tensors[1].type = schema.TensorType.INT4
        model.buffers[1].data = halves[::2] | halves[1::2] << 4

    model = tflite_operator(name, inputs, [Stored(np.int8, Quantization(2.0))], options)
    check_tflite(edited(model, pack), [x.values], atol=1)


@pytest.mark.parametrize(("padding", "output"), [(0, (1, 6, 4, 6, 2)), (1, (1, 7, 5, 6, 2))])
def test_a_transposed_convolution_in_three_dimensions(padding, output):
    inputs = [np.int32(output), reals(3, 2, 3, 2, 4), Fed(reals(1, 3, 4, 2, 4)), reals(2)]
    options = schema.Conv3DOptionsT(padding, strideD=2, strideH=1, strideW=3)
    check_builtin("CONV_3D_TRANSPOSE", inputs, [np.float32], options, atol=1e-5)


@pytest.mark.parametrize(("padding", "output"), [(0, (1, 6, 12, 2)), (1, (1, 8, 12, 2))])
def test_mediapipes_transposed_convolution_is_the_builtin_one(padding, output):
    x, weights, bias = Fed(reals(1, 3, 4, 5)), reals(2, 4, 3, 5), reals(2)
    options = schema.TransposeConvOptionsT(padding, strideW=3, strideH=2)
    builtin = tflite_operator("TRANSPOSE_CONV", [np.int32(output), weights, x, bias], [np.float32], options)

    def name(model):
        model.operatorCodes[0].customCode = "Convolution2DTransposeBias"
        model.subgraphs[0].operators[0].customOptions = np.int32([padding + 1, 3, 2]).view(np.uint8)

    custom = edited(tflite_operator("CUSTOM", [x, weights, bias], [np.float32]), name)
    check_outputs([ours(x.values) for ours in loaded(custom)], [in_litert(builtin, [x.values])], atol=1e-5)


def test_an_operator_that_is_not_read_is_refused_by_name():
    with pytest.raises(Exception, match="unsupported operators: STABLEHLO_SORT"):
        next(loaded(tflite_operator("STABLEHLO_SORT", [Fed(reals(2))], [np.float32])))


def quantized(dtype, *shape, scale=0.02):
    return Fed(integers(dtype, *shape, lowest=0), quantization=Quantization(scale))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int16])
def test_a_dense_layer_gives_int16_from_any_type(dtype):
    weights = Stored(dtype, Quantization(0.01), values=integers(dtype, 3, 8, lowest=0))
    inputs = [quantized(dtype, 2, 8), weights, Stored(np.int32, Quantization(2e-4), values=integers(np.int32, 3))]
    check_builtin(
        "FULLY_CONNECTED", inputs, [Stored(np.int16, Quantization(0.001))], schema.FullyConnectedOptionsT(), atol=1
    )


def test_matrices_of_int16_times_matrices_of_int8():
    x, y = quantized(np.int16, 2, 3, 4), quantized(np.int8, 2, 4, 3)
    model = tflite_operator(
        "BATCH_MATMUL", [x, y], [Stored(np.int16, Quantization(0.01))], schema.BatchMatMulOptionsT()
    )
    expected = np.round(x.values @ y.values.astype(np.float64) * 0.04).astype(np.int16)
    check_outputs([ours(x.values, y.values) for ours in loaded(model)], [expected], atol=1)


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("PADV2", [Fed(reals(2, 3)), np.int32([[1, 0], [0, 2]]), Fed(np.float32(3))]),
        ("PADV2", [Fed(integers(np.int32, 2, 3)), np.int32([[1, 0], [0, 2]]), np.int32(2**30 + 1)]),
        ("DILATE", [Fed(reals(2, 3, 2)), np.int32([2, 3, 1]), np.float32(5)]),
        ("GATHER_ND", [Fed(reals(4, 3)), Fed(np.int16([[1], [2]]))]),
    ],
)
def test_rare_forms_of_movement(name, inputs):
    check_builtin(name, inputs, [inputs[0].values.dtype])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_angle_of_a_point(dtype):
    values = np.array([0.0, -0.0, 1e-20, 0.3, -0.3, -7, 1e20, np.inf, -np.inf, np.nan], dtype)
    y, x = (np.ascontiguousarray(grid) for grid in np.meshgrid(values, values))
    check_builtin("ATAN2", [Fed(y), Fed(x)], [dtype], atol=8 * float(np.finfo(dtype).eps))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.int32, np.uint32])
def test_bitwise_operators(dtype):
    x = Fed(integers(dtype, 2, 40, lowest=-(2**31), highest=2**31))
    check_builtin("BITWISE_XOR", [x, Fed(integers(dtype, 40))], [dtype])
    check_builtin("RIGHT_SHIFT", [x, Fed(np.arange(-2, 38).astype(dtype))], [dtype])


@pytest.mark.parametrize(
    ("x", "dtype"),
    [
        (reals(2, 3), np.int32),
        (reals(2, 3), np.uint8),
        (integers(np.int64, 3, lowest=-(2**62), highest=2**62), np.int16),
        (integers(np.int8, 3, 4), np.int32),
        (integers(np.int32, 3, 2), np.int64),
    ],
)
def test_bit_casts(x, dtype):
    check_builtin("BITCAST", [Fed(x)], [dtype])


def test_a_product_of_int16_gives_bytes():
    x = Fed(integers(np.int16, 50, lowest=-30000, highest=30000), quantization=Quantization(2**-15))
    check_builtin("MUL", [x, x], [Stored(np.int8, Quantization(2**-7))], schema.MulOptionsT(), atol=1)
