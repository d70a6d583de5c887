"""Each of the delegate's keys is honoured, or refused by name."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, load_delegate
from conftest import BUILD, SOURCE
from test_delegate import PICKY, WHOLE, chain

from tools.check_delegate import count_partitions, delegated, make_delegate, run

X = np.float32([[3, -1, 0.5, 2]])


@pytest.fixture(autouse=True)
def _usual_log():
    yield
    make_delegate(logging_severity="warning")


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("counter-capture-period", 10000),
        ("enable-external-profiling", True),
        ("file-only-external-profiling", "1"),
        ("gpu-mlgo-tuning-file", "heuristics.bin"),
        ("incoming-capture-file", "in"),
        ("outgoing-capture-file", "out"),
        ("profiling-file-format", "binary"),
        ("reduce-fp32-to-bf16", "true"),
        ("timeline-profiling", "true"),
        ("no-such-key", "1"),
        ("enable-fast-math", "perhaps"),
        ("gpu-tuning-level", 4),
        ("internal-profiling-detail", 3),
        ("logging-severity", "loud"),
        ("number-of-threads", "2x"),
        ("number-of-threads", -1),
    ],
)
def test_a_refusal_names_its_key(key, value):
    with pytest.raises(ValueError, match=f"option '{key}'"):
        make_delegate(**{key: value})


def test_keys_that_ask_for_nothing_or_for_what_is_always_done_are_taken(capfd):
    off = dict.fromkeys(["enable_external_profiling", "timeline_profiling", "reduce_fp32_to_bf16", "debug_data"], False)
    always = ["infer_output_shape", "allow_expanded_dims", "memory_import", "gpu_enable_profiling"]
    options = off | dict.fromkeys([*always, "gpu_kernel_profiling_enabled"], True)
    assert run(delegated(chain("ADD"), **options, **WHOLE), [X])[0].tolist() == (X * 2).tolist()
    assert "tenon:" not in "".join(capfd.readouterr())


def test_the_docs_list_each_key():
    with pytest.raises(ValueError, match="it has") as refusal:
        make_delegate(unknown=1)
    keys = str(refusal.value).partition("it has ")[2].split(", ")
    assert len(keys) == 29
    assert [key for key in keys if f"`{key}`" not in (SOURCE / "docs/delegate.md").read_text()] == []


@pytest.mark.parametrize("backends", ["CpuAcc, CpuRef", " CpuAcc ,CpuRef,", ["CpuAcc", "CpuRef"], "EthosNPU,CpuAcc"])
def test_backends_as_scripts_write_them(backends):
    assert count_partitions(delegated(chain("ADD"), backends=backends, **WHOLE)) == 1


@pytest.mark.parametrize(("backends", "message"), [("EthosNPU", "'EthosNPU' is unknown"), ("", "backends is empty")])
def test_a_list_needs_a_backend_that_is_there(backends, message):
    with pytest.raises(ValueError, match=message):
        make_delegate(backends=backends)


def test_the_severity_filters_the_log(capfd):
    delegated(chain("ADD"), logging_severity="warning")
    assert capfd.readouterr().out == ""
    delegated(chain("ADD"), logging_severity="Info")
    assert capfd.readouterr().out == "tenon: info: the delegate takes 1 of 1 operators, in 1 partition\n"


def test_debug_data_shows_each_layers_output(capfd):
    run(delegated(chain("ADD", "MUL"), debug_data=True), [X])
    lines = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    shown = [(line["layerName"], line["shape"], line["data"]) for line in lines]
    assert shown == [("t1", [1, 4], [6, -2, 1, 4]), ("t2", [1, 4], [18, 2, 0.5, 8])]


@pytest.mark.parametrize(("detail", "has_graph", "has_times"), [(0, False, True), (1, True, True), (2, True, False)])
def test_each_run_writes_its_profile(capfd, detail, has_graph, has_times):
    [y] = run(delegated(chain("ADD"), enable_internal_profiling=True, internal_profiling_detail=detail), [X])
    assert y.tolist() == (X * 2).tolist()
    text = capfd.readouterr().out
    assert ("Graph" in json.loads(text)["ArmNN"], "Wall clock time" in text) == (has_graph, has_times)
    assert "t1_Neon" in text


def test_the_dot_file_has_each_partition(tmp_path):
    delegated(chain("ADD", "MUL", "ADD"), serialize_to_dot=tmp_path / "graph.dot", **PICKY)
    text = (tmp_path / "graph.dot").read_text()
    assert text.count("digraph") == 2
    assert "Picky" in text


def test_cpuacc_starts_as_many_threads_as_it_is_told():
    x, threads = np.ones((1024, 1024), np.float32), Path("/proc/self/task")
    before = set(threads.iterdir())
    interpreter = delegated(chain("ADD", shape=x.shape), number_of_threads=5)
    run(interpreter, [x])
    assert len(set(threads.iterdir()) - before) == 4  # and the caller's


def test_the_precisions_reach_the_backends(capfd):
    keys = {"enable_fast_math": True, "reduce_fp32_to_fp16": True}
    np.testing.assert_allclose(run(delegated(chain("ADD"), **keys, **WHOLE), [X])[0], X * 2, rtol=1e-2)
    assert "tenon:" not in "".join(capfd.readouterr())  # as a backend warns of an option that it doesn't read


def test_gpuacc_tunes_and_saves_its_programs(tmp_path):
    files = {"gpu_tuning_file": tmp_path / "tuning.json", "cached_network_filepath": tmp_path / "programs"}
    with pytest.raises(ValueError, match="SaveCachedNetwork needs"):
        make_delegate(backends="GpuAcc", save_cached_network=True)
    interpreter = delegated(
        chain("ADD"), backends="GpuAcc", gpu_tuning_level=1, save_cached_network=1, **files, **WHOLE
    )
    assert run(interpreter, [X])[0].tolist() == (X * 2).tolist()
    assert all(file.stat().st_size > 0 for file in files.values())


def test_a_delegate_that_cpp_makes_calls_its_debug_callback(capfd):
    delegate = load_delegate(BUILD / "lib/libdelegate_from_cpp.so")
    run(Interpreter(model_content=chain("ADD", "MUL"), experimental_delegates=[delegate]), [X])
    assert re.split(r"\s", capfd.readouterr().out) == ["6", "18", ""]
