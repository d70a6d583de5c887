import copy
import multiprocessing
import os
import pickle
import shutil
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, DIGITS, MODELS, SOURCE
from PIL import Image

import tenon

SIX = np.arange(6).reshape(1, 2, 3)


def load(name, *arguments, **options):
    return tenon.load(MODELS / f"{name}.tflite", *arguments, **options)


class OnlyDlPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize(
    "given",
    [
        SIX.astype("float32"),
        SIX.astype("float64"),
        SIX.astype(">f4"),
        SIX,
        SIX[0].tolist(),
        np.asfortranarray(SIX, "float32"),
        SIX.repeat(2, axis=2).astype("float32")[..., ::2],
        np.frombuffer(b"-" + SIX.astype("float32").tobytes(), "float32", offset=1).reshape(2, 3),
        OnlyDlPack(SIX.astype("float32")),
    ],
)
def test_any_array_of_numbers_gives_the_same_result(given):
    model = load("floats")
    for _ in range(2):
        [result] = model(given)
        assert result.dtype == np.float32
        assert result.tolist() == SIX.tolist()


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDlPack])
def test_an_array_that_fits_is_not_copied(wrap):
    model, x = load("large"), np.ones(1 << 21, "float32")
    tracemalloc.start()
    assert model(wrap(x))[0][-1] == 2
    assert tracemalloc.get_traced_memory()[1] < 1.1 * x.nbytes  # the output's
    tracemalloc.stop()


def test_arrays_go_in_and_come_out_by_position_or_by_name():
    model, a, b = load("difference"), [1.0, 2], [10.0, 30]
    for outputs in (model(a, b), model({"b=c": b, "a": a}), model(a, **{"b=c": b}), model({"b=c": b}, a=a)):
        minus, size = outputs
        assert minus.ravel().tolist() == [-9, -28]
        assert outputs["size"] is outputs[1] is outputs[-1] is size is dict(outputs)["size"]
    assert pickle.loads(pickle.dumps(outputs))["size"] == -65
    with pytest.raises(KeyError, match="the names are"):
        outputs["other"]


def test_real_numbers_are_quantized_and_come_back_on_request():
    model = load("quantized")
    assert model.inputs == (tenon.Port("x", (1, 2, 3), np.dtype("int8"), 0.5, 10),)
    reals = np.array([[0.25, 0.75, -1], [np.nan, np.inf, -1e300]])
    assert model(reals)[0].ravel().tolist() == [10, 12, 8, 10, 127, -128]
    assert model(reals, dequantize=True)[0].ravel().tolist() == [0, 1, -1, 0, 58.5, -69]
    assert model(SIX.astype("int8"))[0].tolist() == SIX.tolist()


def test_free_dimensions_follow_the_arrays():
    model = load("free")
    for shape, planned in [((2, 4, 5, 3), (2, 4, 5, 3)), ((4, 5, 3), (1, 4, 5, 3)), ((3,), (1, 1, 1, 3))]:
        assert model(np.ones(shape))[0].shape == model.outputs[0].shape == planned
    assert load("free", shapes={"x": (1, 2, 2, 3)}).outputs[0].shape == (1, 2, 2, 3)


@pytest.mark.parametrize(
    ("action", "error", "cause"),
    [
        (lambda: load("absent"), FileNotFoundError, "absent.tflite"),
        (lambda: tenon.load(SOURCE / "LICENSE"), ValueError, "not a model"),
        (lambda: load("floats", ["Cpu"]), ValueError, "CpuAcc"),
        (lambda: load("floats", threads=-1), ValueError, "negative"),
        (lambda: load("floats")(), TypeError, "no array is given for 'x'"),
        (lambda: load("floats")(SIX, SIX), TypeError, "2 arrays"),
        (lambda: load("floats")(y=SIX), TypeError, "no input is named 'y'"),
        (lambda: load("floats")(SIX, x=SIX), TypeError, "twice"),
        (lambda: load("floats")("words"), TypeError, "needs numbers"),
        (lambda: load("floats")(SIX.reshape(3, 2)), ValueError, r"can't take the shape \[3, 2\]"),
        (lambda: load("floats")(SIX * 1e300), ValueError, "too large"),
        (lambda: load("integers")(SIX / 2), ValueError, "can't hold 0.5"),
        (lambda: load("integers")(SIX << 40), ValueError, "can't hold"),
        (lambda: load("quantized")(SIX.astype("uint8")), TypeError, "stored values or real ones"),
    ],
)
def test_a_mistake_raises_the_usual_exception(action, error, cause):
    with pytest.raises(error, match=cause):
        action()


def test_it_shows_placement_and_profile():
    model = load("difference")
    assert [layer.backend for layer in model.placement] == ["CpuAcc", "CpuRef"]
    assert "too much memory" in model.placement[1].refusals["CpuAcc"]
    steps = model.profile([1.0, 2], [3.0, 4], runs=3)
    assert [step.workload for step in steps] == [layer.workload for layer in model.placement]
    assert all(step.milliseconds > 0 for step in steps)


def test_it_loads_plugins():
    folder = BUILD / "samples/backend-minimal"
    assert "Minimal" in [backend.id for backend in tenon.backends(folder) if backend.available]
    assert load("difference", "Minimal,CpuRef", backend_paths=folder).placement[0].backend == "Minimal"


def test_a_session_takes_what_its_model_does():
    session = load("floats").session()
    session.reset()
    assert session(x=SIX)[0].tolist() == SIX.tolist()


def test_a_pickle_has_the_model_even_if_its_file_is_gone(tmp_path):
    path = Path(shutil.copy(DIGITS / "digits.tflite", tmp_path))
    model = tenon.load(path, "CpuRef")
    seven = np.asarray(Image.open(DIGITS / "7.png").convert("L").resize(model.inputs[0].shape[1:3])) / 255
    assert copy.deepcopy(model)(seven)[0].argmax() == 7
    path.unlink()
    twin = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model))))
    assert twin(seven)[0].tolist() == model(seven)[0].tolist()
    assert {layer.backend for layer in twin.placement} == {"CpuRef"}


@pytest.mark.parametrize("backends", ["CpuAcc", "GpuAcc,CpuAcc"])
def test_a_forked_process_runs_it_on_threads_of_its_own(backends, monkeypatch):
    monkeypatch.setenv("TENON_GPU_DEVICE", "PoCL")
    models, x = [load("large", backends, threads=3)], np.ones(1 << 21, "float32")
    models[0](x)
    assert {layer.backend for layer in models[0].placement} == {backends.split(",")[0]}

    def child():
        assert models.pop()(x)[0].min() == 2
        assert load("large", backends, threads=3)(x)[0].min() == 2

    def counting_child():
        models[0](x)
        assert len(list(Path("/proc/self/task").iterdir())) >= 3

    for target in (child, counting_child):
        process = multiprocessing.get_context("fork").Process(target=target, daemon=True)
        process.start()
        process.join(60)
        assert process.exitcode == os.EX_OK
    assert models[0](x)[0].min() == 2


def test_other_threads_run_during_a_call():
    model, x, calls = load("large", "CpuRef"), np.ones(1 << 21, "float32"), []
    model(x)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that a thread gives way only by itself
    try:
        thread = threading.Thread(target=lambda: [calls.append(model(x)) for _ in range(3)])
        thread.start()
        assert len(calls) < 3
        thread.join()
    finally:
        sys.setswitchinterval(interval)
