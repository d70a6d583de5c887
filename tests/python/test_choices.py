"""Some outputs only, the caller's own arrays, a backend for a layer, and the words of messages."""

import pickle
import sys

import numpy as np
import pytest
from conftest import DIGITS, MODELS, SOURCE, call

import tenon

DIFFERENCE = MODELS / "difference.tflite"  # a - b, and then "size", for which it needs CpuRef
A, B = [1.0, 2], [10.0, 30]


def test_layers_that_only_other_outputs_need_are_left_out() -> None:
    model = tenon.load(MODELS / "two_results.tflite", "CpuAcc", outputs="twice")
    assert [layer.name for layer in model.placement] == ["twice"]
    assert [array.tolist() for array in model([1.0, 2])] == [[2, 4]]


def test_outputs_come_in_the_order_that_is_asked_for_with_their_metadata() -> None:
    loaded = tenon.load((MODELS / "box_metadata.tflite").read_bytes(), outputs=["b", "a"])
    for model in (loaded, pickle.loads(pickle.dumps(loaded))):
        outputs = model(np.zeros((20, 40, 3), "uint8"), [1.0, 2, 3, 4], [0.5])
        assert [(name, outputs[name].sum()) for name in outputs.names] == [("b", 0.5), ("a", 10)]
        assert [port.content for port in model.metadata.outputs] == ["unknown", "bounding_boxes"]


@pytest.mark.parametrize(
    ("names", "cause"), [(["sise"], "no output is named 'sise'.*'size'"), (["size", "size"], "twice"), ([], "empty")]
)
def test_wrong_names_of_outputs(names: list[str], cause: str) -> None:
    with pytest.raises(ValueError, match=cause):
        tenon.load(DIFFERENCE, outputs=names)


def test_a_run_writes_into_the_callers_arrays() -> None:
    model = tenon.load(DIFFERENCE)
    for runner in (model, model.session()):
        first, size = np.zeros((1, 1, 2, 1), "float32"), np.zeros(1, "float32")
        assert runner.run_into([first, size], A, B)["size"] is size
        assert (first.ravel().tolist(), size.tolist()) == ([-9, -28], [-65])
        size[0] = 0
        assert runner.run_into({"size": size}, {"a": A, "b=c": B})[0].ravel().tolist() == [-9, -28]
        assert size[0] == -65


def test_an_output_may_be_the_input_and_follows_its_shape() -> None:
    x = np.ones((3, 3), "float32")
    tenon.load(MODELS / "square.tflite").run_into([x], x)
    assert (x == 3).all()


@pytest.mark.parametrize(
    ("target", "error", "cause"),
    [
        ([np.zeros((1, 2, 3))], ValueError, "float64"),
        ([np.zeros((1, 3, 2), "float32")], ValueError, r"\[1, 3, 2\]"),
        ([np.zeros((1, 2, 6), "float32")[..., ::2]], ValueError, "contiguous"),
        ([np.frombuffer(bytes(24), "float32").reshape(2, 3)], ValueError, "writable"),
        ([[0.0] * 6], TypeError, "NumPy array"),
        ([], TypeError, "0 arrays"),
        ({"z": np.zeros(6, "float32")}, TypeError, "no output is named 'z'"),
    ],
)
def test_an_array_that_does_not_fit_its_output(target: list[np.ndarray], error: type[Exception], cause: str) -> None:
    with pytest.raises(error, match=cause):
        tenon.load(MODELS / "twice.tflite").run_into(target, np.ones((2, 3)))


def test_a_layers_backend_changes_no_byte_and_outlasts_a_pickle() -> None:
    usual = tenon.load(DIGITS / "digits.tflite")
    first = usual.placement[0].name
    moved = tenon.load((DIGITS / "digits.tflite").read_bytes(), layer_backends={first: "CpuRef"})
    x = np.random.default_rng(1).random(usual.inputs[0].shape)
    for model in (moved, pickle.loads(pickle.dumps(moved))):
        assert {layer.name for layer in model.placement if layer.backend == "CpuRef"} == {first}
        np.testing.assert_array_equal(model(x)[0], usual(x)[0])


def test_messages_speak_of_pythons_names(capfd: pytest.CaptureFixture[str]) -> None:
    tenon.load(DIFFERENCE)
    assert "model.placement says why" in capfd.readouterr().err
    with pytest.raises(ValueError, match="model.placement has the names"):
        tenon.load(DIFFERENCE, layer_backends={"absent": "CpuRef"})


def test_the_placement_sample() -> None:
    script = SOURCE / "samples/placement/compare_lists.py"
    shown = call(sys.executable, script, MODELS / "two_results.tflite", "CpuRef", "CpuAcc", "--runs", 1).stdout
    assert [line for line in shown.splitlines() if "layers" in line] == [
        "  layers: 2 on CpuRef",
        "  layers: 2 on CpuAcc",
        "  layers: 1 on CpuRef, 1 on CpuAcc",
    ]
