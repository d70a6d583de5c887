"""Where the meaning of a TFLite file is in its runtime's kernels, Tenon's is LiteRT's."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from runtimes import check, in_litert, in_tenon

from tools.tflite_writer import ModelWriter, Quantization


def check_model(model, inputs, **tolerance):
    check(in_tenon(model, inputs), in_litert(model, inputs), **tolerance)


def check_operator(name, x, constants, options=None, **tolerance):
    """Of a varying input and constants, with an output of the input's type."""
    writer = ModelWriter()
    source = writer.tensor("x", x.shape, x.dtype, None)
    others = [writer.constant("constant", values, quantization) for values, quantization in constants]
    result = writer.operator(name, [source, *others], writer.tensor("y", (), x.dtype, None), options)
    check_model(writer.finish([source], [result]), [x], **tolerance)


@pytest.mark.parametrize("bounds", [(0, 2, 0.01), (0.3, 0.9, 0.1), (1, -700, -0.07), (-2.2, 3.3, 1.1)])
def test_a_range_is_counted_in_floats(bounds):
    writer = ModelWriter()
    x, values, result = (writer.tensor(name, (1,), np.float32, None) for name in ("x", "range", "y"))
    writer.operator("RANGE", [writer.constant("bound", np.array(bound, np.float32), None) for bound in bounds], values)
    check_model(writer.finish([x], [writer.operator("ADD", [values, x], result)]), [np.zeros(1, np.float32)])


@pytest.mark.parametrize(
    ("name", "input_shape", "filter_shape", "options"),
    [
        ("FULLY_CONNECTED", (1, 8), (5, 8), schema.FullyConnectedOptionsT()),
        ("FULLY_CONNECTED", (3, 8), (5, 8), schema.FullyConnectedOptionsT()),
        ("CONV_2D", (1, 5, 5, 2), (5, 3, 3, 2), schema.Conv2DOptionsT(strideW=1, strideH=1)),
    ],
)
def test_hybrid_weights_tagged_uint8_are_signed(name, input_shape, filter_shape, options):
    random = np.random.default_rng(0)
    weights = random.integers(-127, 128, filter_shape, np.int8).view(np.uint8)
    x = random.uniform(-1, 1, input_shape).astype(np.float32)
    # LiteRT also quantizes the input.
    check_operator(name, x, [(weights, Quantization(0.01)), (np.ones(5, np.float32), None)], options, atol=0.05)


def test_an_embedding_table_tagged_uint8_is_signed():
    writer = ModelWriter()
    rows = writer.tensor("rows", (2,), np.int32, None)
    table = writer.constant("table", np.array([[1, 200], [255, 127]], np.uint8), Quantization(0.5))
    result = writer.operator("EMBEDDING_LOOKUP", [rows, table], writer.tensor("y", (2, 2), np.float32, None))
    check_model(writer.finish([rows], [result]), [np.array([1, 0], np.int32)])


@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize(("depth", "offset"), [(10, 0), (3000, 0), (40, -7)])
def test_batch_matmul_gives_int32_sums(depth, offset, is_constant):
    random = np.random.default_rng(0)
    x, y = (random.integers(60, 128, shape, np.int8) for shape in ((2, 3, depth), (depth, 4)))
    writer = ModelWriter()
    left = writer.tensor("x", x.shape, np.int8, Quantization(0.1, offset))
    scale = Quantization(0.2)
    right = writer.constant("y", y, scale) if is_constant else writer.tensor("y", y.shape, np.int8, scale)
    result = writer.tensor("z", (2, 3, 4), np.int32, Quantization(0.02))
    writer.operator("BATCH_MATMUL", [left, right], result, schema.BatchMatMulOptionsT())
    count = 1 if is_constant else 2
    check_model(writer.finish([left, right][:count], [result]), [x, y][:count])


@pytest.mark.parametrize("seed", range(12))
def test_a_strided_slice_counts_offsets_from_where_it_starts(seed):
    random = np.random.default_rng(seed)
    strides = random.choice([1, 2, -1], 3).astype(np.int32)
    begins = random.choice([2, -3], 3).astype(np.int32)
    lengths = (random.integers(1, 3, 3) * np.sign(strides)).astype(np.int32)
    options = schema.StridedSliceOptionsT(offset=True, beginMask=int(random.integers(8)))
    x = np.arange(5 * 6 * 7, dtype=np.float32).reshape(5, 6, 7)
    check_operator("STRIDED_SLICE", x, [(begins, None), (lengths, None), (strides, None)], options)


def test_a_strided_slice_counts_offsets_past_an_ellipsis_and_down_to_the_first_place():
    """LiteRT can't be asked: it reads out of bounds for these."""
    x = np.arange(5 * 6 * 7, dtype=np.float32).reshape(5, 6, 7)
    writer = ModelWriter()
    source, result = (writer.tensor(name, x.shape, x.dtype, None) for name in "xy")
    lists = [
        writer.constant("list", row, None) for row in np.array([[2, 0, 0, -3], [-3, 0, 0, 2], [-1, 1, 1, 1]], "i4")
    ]
    options = schema.StridedSliceOptionsT(offset=True, newAxisMask=2, ellipsisMask=4)
    writer.operator("STRIDED_SLICE", [source, *lists], result, options)
    check(in_tenon(writer.finish([source], [result]), [x]), x[2::-1, None, ..., 4:6])


def test_bilinear_resize_keeps_large_and_infinite_pixels():
    x = np.array([3e38, -3e38, 1, 2, np.inf, np.inf], np.float32).reshape(1, 1, 6, 1)
    writer = ModelWriter()
    source, result = writer.tensor("x", x.shape, x.dtype, None), writer.tensor("y", (), x.dtype, None)
    size = writer.constant("size", np.array([1, 3], np.int32), None)
    writer.operator("RESIZE_BILINEAR", [source, size], result, schema.ResizeBilinearOptionsT(halfPixelCenters=True))
    expected = np.array([0, 1.5, np.inf], np.float32).reshape(1, 1, 3, 1)
    check(in_tenon(writer.finish([source], [result]), [x]), expected)


def test_doubles_keep_their_digits():
    writer = ModelWriter()
    x, result = writer.tensor("x", (2,), np.float64, None), writer.tensor("y", (2,), np.int32, None)
    writer.operator("CAST", [x], result)
    check_model(writer.finish([x], [result]), [np.array([1850586811.9, -(2.0**24) - 1])])


@pytest.mark.parametrize("bias_scale", [None, Quantization(1.0)])
@pytest.mark.parametrize("has_projection", [False, True])
@pytest.mark.parametrize("has_norm", [False, True])
def test_an_lstms_bias_counts_in_units_of_its_sum(has_norm, has_projection, bias_scale):
    random, writer, units = np.random.default_rng(0), ModelWriter(), 6
    byte = Quantization(2**-7)

    def weights(count):
        values = random.integers(-127, 128, (count, units, units), np.int8)
        return [writer.constant("weights", matrix, Quantization(2**-9)) for matrix in values]

    def biases(count, largest):
        values = random.integers(-largest, largest, (count, units), np.int32)
        return [writer.constant("bias", row, bias_scale) for row in values]

    def state(dtype, quantization):
        index = writer.tensor("state", (1, units), dtype, quantization)
        writer.graph.tensors[index].isVariable = True
        return index

    states = [state(np.int8, byte), state(np.int16, Quantization(2**-11))]
    x, result = (writer.tensor(name, (1, units), np.int8, byte) for name in "xy")
    norm = np.full(units, 2**12, np.int16)
    inputs = [x, *weights(8), -1, -1, -1, *biases(4, 2**22 if has_norm else 2**17)]
    inputs += [*weights(1), *biases(1, 2**15)] if has_projection else [-1, -1]
    inputs += states + [writer.constant("norm", norm, Quantization(2**-12)) if has_norm else -1 for _ in range(4)]
    inner = [writer.tensor("gate", (0,), np.int16, Quantization(2**-12)) for _ in range(4)]
    inner.append(writer.tensor("hidden", (0,), np.int8, byte))
    options = schema.LSTMOptionsT(fusedActivationFunction=schema.ActivationFunctionType.TANH)
    writer.operator("LSTM", inputs, result, options)
    writer.graph.operators[0].intermediates = inner
    # LiteRT rounds each gate, and Tenon only the result.
    check_model(writer.finish([x], [result]), [random.integers(-128, 128, (1, units), np.int8)], atol=3)
