"""What users see of free sizes: their names, their errors, and that files and forks don't disturb them."""

import json
import multiprocessing
import os
import pickle
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter
from commands import command
from onnx import TensorProto, helper
from runtimes import BACKEND_LISTS, OnnxGraph

import tenon

SOURCE = Path(__file__).parents[2]
DIGITS = SOURCE / "samples/classifier/digits/digits.tflite"
WORDS = np.random.default_rng(0).uniform(-1, 1, (50, 128)).astype(np.float32)
MATRIX = np.random.default_rng(1).uniform(-1, 1, (128, 128)).astype(np.float32)


def embedder():
    """(WORDS[ids] + WORDS[kinds]) @ MATRIX, where `kinds` may only pick from the first two rows."""
    graph = OnnxGraph()
    for name in ("ids", "kinds"):
        graph.graph.input.append(helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "length"]))
    rows = graph.node("Add", graph.node("Gather", WORDS, "ids"), graph.node("Gather", WORDS[:2], "kinds"))
    graph.node("MatMul", rows, MATRIX)
    model = graph.model()
    helper.set_model_props(model, {"task": "embedding"})
    return model


def check_embeds(model, *shape):
    ids = np.arange(np.prod(shape)).reshape(shape) % 50
    np.testing.assert_allclose(model(ids, ids % 2)[0], (WORDS[ids] + WORDS[ids % 2]) @ MATRIX, atol=1e-4)


@pytest.fixture
def path(tmp_path):
    onnx.save(embedder(), tmp_path / "model.onnx", save_as_external_data=True, location="weights")
    return tmp_path / "model.onnx"


def test_sizes_have_names_before_any_is_given(path):
    model = tenon.load(path)
    assert str(model.inputs[0]) == "'ids' int64[batch,length]"
    assert model.outputs[0].size_names == ("batch", "length", "")
    assert tenon.load(path, shapes={"length": 7, "batch": 2}).outputs[0].shape == (2, 7, 128)

    assert "Float32[batch,length,128]" in command("inspect", path)
    described = json.loads(command("inspect", path, "--shape", "length=9", "--json"))
    assert [port["shape"] for port in described["inputs"]] == [[1, 9], [1, 9]]
    assert "median" in command("bench", path, "--runs", "1")
    assert "'batch', 'length'" in command("inspect", path, "--shape", "lenght=9", status=1)


@pytest.mark.parametrize("name", ["x.txt", "x.bin"])
def test_a_count_of_numbers_decides_one_free_size_and_not_two(tmp_path, name):
    (tmp_path / "x.txt").write_text("1 2 3 4 5 6")
    np.arange(6, dtype=np.float32).tofile(tmp_path / "x.bin")
    for model, sizes in (("one.onnx", ["n", 2]), ("two.onnx", ["n", "m"])):
        x, y = (helper.make_tensor_value_info(port, TensorProto.FLOAT, sizes) for port in "xy")
        graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "relu", [x], [y])
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), tmp_path / model)

    assert "[3,2]" in command("run", tmp_path / "one.onnx", "-i", tmp_path / name)
    assert "--shape sets the free sizes" in command("run", tmp_path / "two.onnx", "-i", tmp_path / name, status=1)


def test_sizes_that_contradict_each_other_are_named_with_both_inputs(path):
    model = tenon.load(path)
    with pytest.raises(ValueError, match="'length' is 3 in the input 'ids', but 4 in the input 'kinds'"):
        model(np.zeros((1, 3), int), np.zeros((1, 4), int))
    check_embeds(model, 1, 3)


def test_what_can_never_run_fails_at_load(path):
    with pytest.raises(ValueError, match="'Nothing' is unknown"):
        tenon.load(path, "Nothing")
    broken = embedder()
    broken.graph.node[-1].input[1] = broken.graph.initializer[0].name
    with pytest.raises(ValueError, match=r"MatMul.*\[batch,length,128\]"):
        tenon.load(broken.SerializeToString())


def test_a_size_that_the_model_cannot_take_is_named():
    graph = OnnxGraph()
    graph.graph.input.append(helper.make_tensor_value_info("x", TensorProto.FLOAT, ["samples"]))
    graph.node("Reshape", "x", np.int64([-1, 160]))
    model = tenon.load(graph.model().SerializeToString())
    with pytest.raises(ValueError, match=r"Reshape.*where samples = 100"):
        model(np.zeros(100))
    assert model(np.zeros(320))[0].shape == (2, 160)


def test_converting_keeps_free_sizes_and_metadata(path):
    saved = path.with_suffix(".tenon")
    command("convert", path, "-o", saved)
    model = tenon.load(saved)
    assert (model.outputs[0].size_names, model.metadata.entries["task"]) == (("batch", "length", ""), "embedding")
    check_embeds(model, 3, 11)
    command("convert", saved, "-o", path.parent / "one.tenon", "--shape", "batch=1")
    assert str(tenon.load(path.parent / "one.tenon").inputs[0]) == "'ids' int64[1,length]"


@pytest.mark.parametrize("backends", BACKEND_LISTS)
def test_neither_calls_nor_a_pickle_need_the_files(path, backends):
    model = tenon.load(path, backends)
    for file in path.parent.iterdir():
        with file.open("r+b") as overwritten:
            overwritten.write(bytes(file.stat().st_size))
    check_embeds(model, 2, 5)
    for file in path.parent.iterdir():
        os.truncate(file, 0)
    check_embeds(model, 1, 1)
    check_embeds(pickle.loads(pickle.dumps(model)), 1, 40)


@pytest.mark.parametrize("backends", BACKEND_LISTS)
def test_a_recurrent_layer_takes_any_length(backends):
    graph = OnnxGraph()
    graph.graph.input.append(helper.make_tensor_value_info("x", TensorProto.FLOAT, ["steps", "batch", 128]))
    graph.node("RNN", "x", MATRIX[None] / 9, MATRIX.T[None] / 9, hidden_size=128)
    model = tenon.load(graph.model().SerializeToString(), backends)
    for steps, batch in ((3, 2), (1, 1), (7, 2), (3, 4)):
        graph.feed = {"x": np.resize(WORDS, (steps, batch, 128))}
        for runner in (model, pickle.loads(pickle.dumps(model))):
            np.testing.assert_allclose(runner(graph.feed)[0], graph.in_onnx_runtime(), atol=1e-4)


@pytest.mark.parametrize("backends", BACKEND_LISTS)
def test_a_tflite_model_takes_a_batch_as_litert_does(backends):
    model, interpreter = tenon.load(DIGITS, backends), Interpreter(str(DIGITS))
    for batch in (3, 1, 8):
        port = model.inputs[0]
        images = port.quantize(np.resize(np.abs(WORDS), (batch, *port.shape[1:])))
        interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], images.shape)
        interpreter.allocate_tensors()
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], images)
        interpreter.invoke()
        wanted = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
        np.testing.assert_allclose(model(images)[0].astype(int), wanted, atol=3)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_fork_while_another_thread_plans_leaves_the_child_working(path):
    model, done = tenon.load(path, threads=2), threading.Event()

    def plan():
        length = 0
        while not done.is_set():
            length = length % 500 + 1
            model(np.zeros((1, length), int), np.zeros((1, length), int))
            tenon.load(path)

    planner = threading.Thread(target=plan)
    planner.start()
    try:
        for batch in range(2, 22):
            child = multiprocessing.get_context("fork").Process(
                target=check_embeds, args=(model, batch, 1), daemon=True
            )
            child.start()
            child.join(60)
            assert child.exitcode == os.EX_OK
    finally:
        done.set()
        planner.join()
