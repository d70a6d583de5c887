"""The examples of tests/support/Examples.cpp that Debian's Arm NN has no layer for, against NumPy."""

import json

import numpy as np
import pytest
from conftest import BUILD
from numpy.lib.stride_tricks import sliding_window_view

INDICES = {"Gather": [[3, 0], [-1, 1]], "GatherNd": [[1, 3], [0, 2]], "ScatterNd": [[2], [0], [2]]}
PADDING = [(0, 1), (2, 0), (1, 3)]


def held(*shape, shift=0):
    count = np.prod(shape)
    return (((7 * np.arange(count) + count) % 11 - 5) / 8 + shift).reshape(shape)


def convolve3d(x):
    windows = sliding_window_view(np.pad(x, [(0, 0), (1, 0), (0, 0), (0, 1), (0, 0)]), (2, 3, 3), (1, 2, 3))
    return np.einsum("nzyxidhw,dhwio->nzyxo", windows[:, ::2, ..., ::2, :], held(2, 2, 3, 2, 4))


def pool3d(x, join):
    padded = np.pad(x, [(0, 0), (1, 0), (0, 1), (0, 0), (0, 0)], constant_values=np.nan)
    return join(sliding_window_view(padded, (2, 3, 2), (1, 2, 3))[:, :, ::2, ::2], axis=(5, 6, 7))


def scatter(x, indices, updates, join):
    for (row,), update in zip(indices, updates, strict=True):
        x[row] = join(x[row], update)
    return x


def lstm(sequence, output, cell):
    shifts = iter(np.arange(1, 21) / 64)
    groups = [((4, 3), "ifco"), ((4, 2), "ifco"), ((4,), "ifco"), ((4,), "ifco"), ((4,), "ifo"), ((2, 4), "p")]
    direct, recurrent, bias, gain, peephole, projection = (
        {gate: held(*shape, shift=next(shifts)) for gate in gates} for shape, gates in groups
    )

    def gate(name, x):
        total = x @ direct[name].T + output @ recurrent[name].T + peephole.get(name, 0) * cell
        total = (total - total.mean(1, keepdims=True)) / total.std(1, keepdims=True) * gain[name] + bias[name]
        return np.tanh(total) if name == "c" else 1 / (1 + np.exp(-total))

    outputs = []
    for x in sequence.swapaxes(0, 1):
        cell = np.clip(gate("f", x) * cell + gate("i", x) * gate("c", x), -1.5, 1.5)
        output = (gate("o", x) * np.tanh(cell)) @ projection["p"].T
        outputs.append(output)
    return output, cell, np.stack(outputs, 1)


# These get and give their channels last.
WITH_LAYOUT = {
    "BatchMatMul (transposed, broadcast)": lambda x, y: np.einsum("nikc,jkc->nijc", x, y[0]),
    "Convolution3d": convolve3d,
    "Pooling3d": lambda x: pool3d(x, np.nanmax),
    "Pooling3d Average": lambda x: pool3d(x, np.nanmean),
    "Pooling3d L2": lambda x: np.sqrt(pool3d(x * x, np.nanmean)),
}
PLAIN = {
    "BroadcastTo": lambda x: np.broadcast_to(x, (3, 2, 6, 5)),
    "ChannelShuffle": lambda x: x[:, [0, 3, 1, 4, 2, 5]],
    "Gather": lambda x, indices: np.take(x, indices, 1),
    "GatherNd": lambda x, indices: x[tuple(indices.T)],
    "Pad Reflect": lambda x: np.pad(x, PADDING, "reflect"),
    "Pad Symmetric": lambda x: np.pad(x, PADDING, "symmetric"),
    "Reduce": lambda x: x.sum((0, 2)),
    "Reduce Max": lambda x: x.max((0, 2)),
    "Reduce Min": lambda x: x.min((0, 2)),
    "Reduce Prod": lambda x: x.prod((0, 2)),
    "ReverseV2": lambda x: x[::-1, :, ::-1],
    "ScatterNd": lambda *inputs: scatter(*inputs, lambda _, update: update),
    "ScatterNd Sub": lambda *inputs: scatter(*inputs, np.subtract),
    "Shape": lambda x: np.array(x.shape),
    "Tile": lambda x: np.tile(x, (2, 1, 3)),
    "UnidirectionalSequenceLstm": lstm,
}
CASES = [(name, "last") for name in WITH_LAYOUT | PLAIN] + [(name, "first") for name in WITH_LAYOUT]


@pytest.mark.parametrize(("name", "channels"), CASES)
def test_a_layer_gives_what_numpy_does(tenon, tmp_path, name, channels):
    model = BUILD / f"tests/models/{name}.{channels}.tenon"
    random = np.random.default_rng(1)
    inputs, arguments = [], []
    for index, port in enumerate(json.loads(tenon("inspect", model, "--json").stdout)["inputs"]):
        is_float = port["type"] == "Float32"
        inputs.append(random.normal(size=port["shape"]) if is_float else np.array(INDICES[name.split()[0]]))
        np.save(tmp_path / f"{index}.npy", inputs[-1])
        arguments += ["-i", f"{index}.npy"]
    tenon("run", model, *arguments, "-c", "CpuRef", "-o", ".")

    if channels == "first":
        expected = np.moveaxis(WITH_LAYOUT[name](*(np.moveaxis(x, 1, -1) for x in inputs)), -1, 1)
    else:
        expected = (WITH_LAYOUT | PLAIN)[name](*inputs)
    for index, values in enumerate(expected if isinstance(expected, tuple) else [expected]):
        actual = np.load(tmp_path / f"output_{index}.npy")
        assert actual.shape == values.shape
        np.testing.assert_allclose(actual, values, atol=1e-5, rtol=1e-5)
