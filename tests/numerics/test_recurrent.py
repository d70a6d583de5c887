"""Recurrent operators beside their home runtimes."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from single_operators import (
    Fed,
    Stored,
    check_builtin,
    check_node,
    check_outputs,
    in_onnx_runtime,
    integers,
    loaded,
    onnx_node,
    reals,
)

from tools.tflite_writer import Quantization

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
TANH = schema.ActivationFunctionType.TANH
UNITS, WIDTH = 5, 3


def onnx_inputs(operator, steps=6, batch=3, directions=1, lengths=None):
    rows = GATES[operator] * UNITS
    states = [Fed(reals(directions, batch, UNITS, seed=seed), (1,)) for seed in range(1 + (operator == "LSTM"))]
    weights = [reals(directions, rows, WIDTH), reals(directions, rows, UNITS, scale=0.5), reals(directions, 2 * rows)]
    return [Fed(reals(steps, batch, WIDTH), (0, 1)), *weights, lengths, *states]


def check_recurrent(operator, inputs, **attributes):
    check_node(operator, inputs, 2 + (operator == "LSTM"), atol=2e-5, hidden_size=UNITS, **attributes)


@pytest.mark.parametrize("operator", GATES)
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(("batch", "lengths"), [(1, None), (3, None), (3, Fed(np.int32([6, 2, 4]), (0,)))])
def test_directions_and_lengths(operator, direction, batch, lengths):
    inputs = onnx_inputs(operator, batch=batch, directions=1 + (direction == "bidirectional"), lengths=lengths)
    check_recurrent(operator, inputs, direction=direction)


@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"clip": 0.4}),
        ("RNN", {"clip": 0.4}),
        ("LSTM", {"clip": 0.4}),
        ("LSTM", {"input_forget": 1}),
        ("GRU", {"activations": ["HardSigmoid", "Softsign"]}),
        ("GRU", {"activations": ["Sigmoid", "LeakyRelu"], "activation_alpha": [0.3]}),
        ("GRU", {"activations": ["Sigmoid", "ThresholdedRelu"], "activation_alpha": [0.3]}),
        ("LSTM", {"activations": ["Sigmoid", "Elu", "Softplus"]}),
        (
            "LSTM",
            {
                "activations": ["HardSigmoid", "ScaledTanh", "Affine"],
                "activation_alpha": [0.25, 1.5, 0.7],
                "activation_beta": [0.4, 0.6, 0.1],
            },
        ),
    ],
)
def test_attributes(operator, attributes):
    peepholes = [reals(1, 3 * UNITS)] if operator == "LSTM" else []
    check_recurrent(operator, onnx_inputs(operator) + peepholes, **attributes)


def test_a_layout_with_the_batch_first():
    """ONNX Runtime has no such layout."""
    x, *weights, _, hidden, cell = onnx_inputs("LSTM", directions=2)
    attributes = {"direction": "bidirectional", "hidden_size": UNITS}
    feed = [given.values for given in (x, hidden, cell)]
    sequence, *states = in_onnx_runtime(onnx_node("LSTM", [x, *weights, None, hidden, cell], 3, **attributes), feed)

    feed = [np.ascontiguousarray(values.swapaxes(0, 1)) for values in feed]
    model = onnx_node("LSTM", [Fed(feed[0]), *weights, None, *map(Fed, feed[1:])], 3, layout=1, **attributes)
    expected = [sequence.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]
    check_outputs([ours(*feed) for ours in loaded(model)], expected, atol=2e-5)


def test_one_model_takes_any_number_of_steps():
    inputs = onnx_inputs("GRU", batch=1)
    model, first = onnx_node("GRU", inputs, 2, hidden_size=UNITS), inputs[-1].values
    models = list(loaded(model))
    for steps in (3, 20000, 1):
        feed = [reals(steps, 1, WIDTH), first]
        check_outputs([ours(*feed) for ours in models], in_onnx_runtime(model, feed), atol=2e-5)
    check_outputs([ours(reals(0, 1, WIDTH), first) for ours in models], [reals(0, 1, 1, UNITS), first])


@pytest.mark.parametrize("is_per_channel", [False, True])
@pytest.mark.parametrize(("dtype", "zero"), [(np.int8, 0), (np.uint8, 128)])
def test_a_dynamically_quantized_lstm(dtype, zero, is_per_channel):
    x, _, _, biases, *rest = onnx_inputs("LSTM", directions=2)
    weights = [integers(dtype, 2, rows, 4 * UNITS, lowest=zero - 60, highest=zero + 60) for rows in (WIDTH, UNITS)]
    scales = 0.006 + reals(*([2, 4 * UNITS] if is_per_channel else [2]), scale=0.002)
    inputs = [x, *weights, biases, *rest, None, *[scales, np.full(scales.shape, zero, dtype)] * 2]
    # ONNX Runtime also quantizes the inputs and the state.
    check_node("com.microsoft.DynamicQuantizeLSTM", inputs, 3, atol=0.01, hidden_size=UNITS, direction="bidirectional")


def state(*shape):
    return Stored(np.float32, shape=shape)


def matrix(rows, columns, seed, is_hybrid=False):
    if not is_hybrid:
        return reals(rows, columns, seed=seed, scale=columns**-0.5)
    return Stored(
        np.int8, Quantization((1 + seed / 9) / 100 / columns**0.5), values=integers(np.int8, rows, columns, seed=seed)
    )


def lstm_weights(seed, units=UNITS, outputs=UNITS, width=WIDTH, is_plain=True, is_hybrid=False):
    """If it is not plain, it has no input gate, but peepholes and a projection."""
    weights = [matrix(units, columns, seed + gate, is_hybrid) for columns in (width, outputs) for gate in range(4)]
    biases = [reals(units, seed=seed + gate) for gate in range(4)]
    if is_plain:
        return [*weights, None, None, None, *biases, None, None]
    weights[0] = weights[4] = biases[0] = None
    peepholes = [None, reals(units, seed=seed + 5), reals(units, seed=seed + 6)]
    return [*weights, *peepholes, *biases, matrix(outputs, units, seed), reals(outputs, seed=seed)]


@pytest.mark.parametrize("is_time_major", [False, True])
@pytest.mark.parametrize("has_norm", [False, True])
def test_an_lstm_with_all_that_tflite_has(has_norm, is_time_major):
    batch = 4 if is_time_major else 2
    norms = [None, *reals(3, UNITS)] if has_norm else [None] * 4
    inputs = [
        Fed(reals(2, 4, WIDTH)),
        *lstm_weights(0, outputs=2, is_plain=False),
        state(batch, 2),
        state(batch, UNITS),
    ]
    options = schema.UnidirectionalSequenceLSTMOptionsT(TANH, cellClip=0.5, projClip=0.6, timeMajor=is_time_major)
    check_builtin("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs + norms, [np.float32], options, runs=2, atol=2e-5)


@pytest.mark.parametrize("batch", [1, 2])
def test_a_large_lstm_with_int8_weights(batch):
    inputs = [
        Fed(reals(batch, 5, 70)),
        *lstm_weights(0, 80, 80, 70, is_hybrid=True),
        state(batch, 80),
        state(batch, 80),
    ]
    options = schema.UnidirectionalSequenceLSTMOptionsT(TANH)
    check_builtin("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [np.float32], options, atol=0.01)


@pytest.mark.parametrize("merges", [False, True])
@pytest.mark.parametrize("auxiliary", ["none", "backward", "both"])
def test_bidirectional_operators(auxiliary, merges):
    x, outputs = Fed(reals(4, 4, WIDTH)), [np.float32] * (2 - merges)
    extra = None if auxiliary == "none" else Fed(reals(4, 4, WIDTH, seed=1))
    more = [matrix(UNITS, WIDTH, 20 + index) if auxiliary == "both" else None for index in range(8)]

    inputs = [x, *lstm_weights(0), *lstm_weights(9), *[state(4, UNITS)] * 4, extra, *more]
    options = schema.BidirectionalSequenceLSTMOptionsT(TANH, mergeOutputs=merges, timeMajor=merges)
    check_builtin("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, outputs, options, runs=2, atol=2e-5)

    cells = [[matrix(UNITS, WIDTH, seed), matrix(UNITS, UNITS, seed), reals(UNITS), state(4, UNITS)] for seed in (0, 1)]
    # LiteRT ignores an auxiliary input without weights if the batch is first.
    options = schema.BidirectionalSequenceRNNOptionsT(merges or auxiliary == "backward", TANH, mergeOutputs=merges)
    check_builtin("BIDIRECTIONAL_SEQUENCE_RNN", [x, *cells[0], *cells[1], extra, *more[:2]], outputs, options, 2, 2e-5)


@pytest.mark.parametrize("activation", range(5))
def test_tflites_rnns(activation):
    cell = [reals(UNITS, WIDTH, scale=3), matrix(UNITS, UNITS, 0), reals(UNITS), state(2, UNITS)]
    check_builtin("RNN", [Fed(reals(2, WIDTH)), *cell], [np.float32], schema.RNNOptionsT(activation), 3, 2e-5)
    options = schema.SequenceRNNOptionsT(False, activation)
    check_builtin("UNIDIRECTIONAL_SEQUENCE_RNN", [Fed(reals(2, 4, WIDTH)), *cell], [np.float32], options, 2, 2e-5)


@pytest.mark.parametrize("runs", [1, 3, 6])
@pytest.mark.parametrize("rank", [1, 2])
def test_svdf(rank, runs):
    options = schema.SVDFOptionsT(rank, schema.ActivationFunctionType.RELU)
    inputs = [Fed(reals(2, 7)), reals(6, 7), reals(6, 4), reals(6 // rank), state(2, 24)]
    check_builtin("SVDF", inputs, [np.float32], options, runs, atol=1e-5)

    inputs = [
        Fed(integers(np.int8, 2, 7), quantization=Quantization(0.01, -9)),
        Stored(np.int8, Quantization(0.01), values=integers(np.int8, 6, 7)),
        Stored(np.int16, Quantization(0.002), values=integers(np.int16, 6, 4, lowest=-500, highest=500)),
        Stored(np.int32, Quantization(2e-6), values=integers(np.int32, 6 // rank, lowest=-(10**5), highest=10**5)),
        Stored(np.int16, Quantization(0.001), (2, 24)),
    ]
    check_builtin("SVDF", inputs, [Stored(np.int8, Quantization(0.03, 5))], options, runs, atol=1)
