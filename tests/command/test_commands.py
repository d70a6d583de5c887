import json

import numpy as np
import pytest
from conftest import BUILD, DIGITS, call

DIFFERENCE = BUILD / "tests/models/difference.tflite"
CLASSIFIER = DIGITS / "digits.tflite"


@pytest.fixture(autouse=True)
def _inputs(tmp_path):
    (tmp_path / "a.txt").write_text("1 2")
    (tmp_path / "b.txt").write_text("10 30")


def test_run_takes_inputs_in_order_or_by_name_and_tells_of_fallback_once(tenon, tmp_path):
    for inputs in (["-i", "a.txt", "-i", "b.txt"], ["-i", "b=c=b.txt", "-i", "a.txt"]):
        done = tenon("run", *inputs, DIFFERENCE, "-o", "new/folder")
        assert np.load(tmp_path / "new/folder/output_0.npy").tolist() == [[[[-9], [-28]]]]
        assert np.load(tmp_path / "new/folder/output_1.npy").tolist() == [[[[-65]]]]
        assert "-9 -28" in done.stdout
        assert "\x1b" not in done.stdout
        [warning] = done.stderr.splitlines()
        assert "1 of 2 layers falls back to CpuRef" in warning
        assert "tenon inspect" in warning


def test_no_output_is_left_if_one_cannot_be_written(tenon, tmp_path):
    (tmp_path / "out/output_1.npy").mkdir(parents=True)
    assert "output_1.npy" in tenon("run", DIFFERENCE, "-i", "a.txt", "-i", "b.txt", "-o", "out", status=1).stderr
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["output_1.npy"]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "subcommand"),
        (["walk"], 2, "no command 'walk'"),
        (["run"], 2, "MODEL"),
        (["bench", CLASSIFIER, "--runs", "0"], 2, "--runs"),
        (["run", DIFFERENCE, "-i", "a.txt"], 2, "'b=c' needs a file"),
        (["run", DIFFERENCE, "-i", "z=a.txt"], 2, "names no input"),
        (["run", CLASSIFIER, "-i", "a.txt", "-i", "b.txt"], 2, "2 files are given"),
        (["run", CLASSIFIER, "-i", "absent.npy"], 1, "absent.npy: can't be read"),
        (["inspect", "absent.tflite"], 1, "absent.tflite: can't be read"),
        (["inspect", "a.txt"], 1, "a.txt: not a model"),
        (["inspect", "."], 1, "directory"),
        (["inspect", CLASSIFIER, "-c", "CpuAcc,Npu"], 1, "'Npu' is unknown; the known ones are CpuRef, CpuAcc"),
        (["inspect", DIFFERENCE, "-c", "CpuAcc"], 1, "CpuAcc would need too much"),
        (["inspect", CLASSIFIER, "--option", "threads"], 2, "BACKEND.NAME=VALUE"),
        (["inspect", CLASSIFIER, "--option", "CpuAcc.NumberOfThreads=99"], 1, "threads is 99"),
        (["inspect", CLASSIFIER, "--place", "absent=CpuRef"], 1, "no layer that runs is named 'absent'"),
        (["inspect", CLASSIFIER, "--place", "*=GpuAcc"], 1, "not in the list of backends"),
        (["inspect", CLASSIFIER, "--place", "CpuRef"], 2, "LAYER=BACKEND"),
        (["run", CLASSIFIER, "-i", "a.txt", "--signature", "train"], 1, "no signature 'train'"),
        (["conform", "Npu"], 1, "'Npu' is unknown"),
    ],
)
def test_a_fault_has_its_status_and_its_cause(tenon, arguments, status, cause):
    assert cause in tenon(*arguments, status=status).stderr


def test_inspect(tenon, tmp_path):
    first, second = json.loads(tenon("inspect", DIFFERENCE, "--json", "--dot", "graph.dot").stdout)["layers"]
    assert (first["type"], first["backend"], first["refusals"]) == ("Subtraction", "CpuAcc", [])
    assert first["name"].startswith('minus "\x1b[2J')
    assert (second["name"], second["workload"]) == ("size", "RefDepthwiseConvolution2dFloat32")
    assert second["refusals"] == [{"backend": "CpuAcc", "reason": "would need too much memory for the padded input"}]
    assert "CpuAcc would need too much" in tenon("inspect", DIFFERENCE).stdout
    nodes = [
        line for line in (tmp_path / "graph.dot").read_text(errors="replace").splitlines() if 'fillcolor="' in line
    ]
    assert len({node.split('"')[1] for node in nodes}) == 2


def test_inspect_shows_the_ports_and_metadata_of_a_model_that_cannot_run(tenon, tmp_path):
    lacking = BUILD / "tests/models/lacking.tflite"
    done = tenon("inspect", lacking, status=1)
    assert done.stdout.splitlines() == [
        "input  words: String[?,3]",
        "output codes: Float32[1,2]",
        "about  producer: a test",
    ]
    assert "LSH_PROJECTION" in done.stderr
    described = json.loads(tenon("inspect", lacking, "--json", status=1).stdout)
    assert described["inputs"] == [{"name": "words", "alias": "", "type": "String", "shape": ["?", 3]}]
    assert described["error"] in done.stderr

    tenon("convert", DIFFERENCE, "-o", "saved.tenon")
    assert "output size: Float32[1,1,1,1]" in tenon("inspect", "saved.tenon", "-c", "CpuAcc", status=1).stdout


def test_a_backend_is_chosen_for_layers_by_name(tenon):
    def placement(*options):
        layers = json.loads(tenon("inspect", CLASSIFIER, "--json", *options).stdout)["layers"]
        return {layer["name"]: layer["backend"] for layer in layers}

    usual = placement()
    first = next(iter(usual))
    assert placement("--place", f"{first}=CpuRef") == usual | {first: "CpuRef"}
    assert placement("--place", "*=CpuRef", "--place", f"{first}=CpuAcc") == dict.fromkeys(usual, "CpuRef") | {
        first: "CpuAcc"
    }
    assert "despite its hint" in tenon("inspect", DIFFERENCE, "--place", "size=CpuAcc").stderr


def test_bench(tenon, tmp_path):
    result = json.loads(tenon("bench", CLASSIFIER, "--runs", 20, "--json", "--profile", "--trace", "trace").stdout)
    assert result["runs"] == 20
    assert 0 < result["median_ms"] <= result["p90_ms"]
    assert min(result["load_ms"], result["first_run_ms"], result["peak_rss_mb"]) > 0
    workloads = [step["workload"] for step in result["profile"]]
    assert workloads[0] == "NeonConvolution2dQAsymmS8"
    assert [event["name"] for event in json.loads((tmp_path / "trace").read_text())["traceEvents"]] == workloads * 10


def test_inspect_and_the_profile_start_with_a_summary_and_fit_100_columns(tenon):
    shown = tenon("inspect", DIFFERENCE).stdout.splitlines()
    assert shown[0] == "layers 1 on CpuAcc, 1 on CpuRef, in 2 steps and 0 copies between memories"
    assert "1 passed on: CpuAcc would need too much" in shown[1]
    profile = tenon("bench", CLASSIFIER, "--runs", 5, "--profile").stdout
    parts = ["kind of layer", "Convolution2d", "100.0%", "copies   none", "above their floor", "All steps"]
    assert sorted(parts, key=profile.index) == parts

    for model in (CLASSIFIER, BUILD / "tests/models/long_names.tflite"):
        for command in (["inspect"], ["bench", "--runs", 1, "--profile"]):
            lines = tenon(*command, model).stdout.splitlines()
            assert max(len(line) + line.count("猫") for line in lines) <= 100  # which takes two columns
    assert lines[-1].endswith("猫/end")
    assert json.loads(tenon("inspect", model, "--json").stdout)["layers"][0]["name"] == "layer/猫" * 60 + "/end"


def test_backends(tenon, monkeypatch):
    listed = json.loads(tenon("backends", "--json", "--backend-path", BUILD / "samples/backend-minimal").stdout)
    assert [backend["id"] for backend in listed["backends"]] == ["CpuRef", "CpuAcc", "GpuAcc", "Minimal"]
    monkeypatch.setenv("TENON_MAX_ISA", "mmx")
    assert "unavailable: backend CpuAcc: TENON_MAX_ISA is 'mmx'" in tenon("backends").stdout


def test_the_list_falls_through_a_gpu_that_is_not_there(tenon, monkeypatch, tmp_path):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    done = tenon("inspect", CLASSIFIER, "-c", "GpuAcc,CpuAcc", "--json")
    assert "GpuAcc is unavailable" in done.stderr
    assert {layer["backend"] for layer in json.loads(done.stdout)["layers"]} == {"CpuAcc"}


def test_compare_and_conform_find_a_wrong_plugin(tenon, tmp_path):
    assert "agree on all" in tenon("compare", CLASSIFIER).stdout
    plugin = ["--backend-path", BUILD / "tests/command/swapped.so"]
    shown = tenon("compare", DIFFERENCE, "-c", "Swapped,CpuRef", *plugin, status=1).stdout
    assert "layer 0" in shown
    assert "(Subtraction) on Swapped" in shown

    assert "FAIL  Subtraction Float32" in tenon("conform", "Swapped", *plugin, status=1).stdout
    saved = tmp_path / "conform-failures/Swapped-Subtraction-Float32"
    inputs = [part for file in sorted(saved.glob("input_*")) for part in ("-i", file)]
    tenon("run", saved / "model.tenon", *inputs, "-o", "out")
    np.testing.assert_array_equal(np.load(tmp_path / "out/output_0.npy"), np.load(saved / "expected_0.npy"))


@pytest.mark.parametrize("digit", "0247")
def test_the_classifier_sample(digit):
    assert f"is: {digit} " in call(BUILD / "bin/classify", DIGITS / f"{digit}.png").stdout


def test_free_dimensions_come_from_the_files_or_from_shape(tenon, tmp_path):
    free = BUILD / "tests/models/free.tflite"
    np.save(tmp_path / "x.npy", np.ones((2, 4, 5, 3)))
    assert "Float32[2,4,5,3]" in tenon("run", free, "-i", "x.npy").stdout
    image = ["-i", DIGITS / "7.png", "--range", "0,1"]
    assert "Float32[1,8,8,3]" in tenon("run", free, *image).stdout
    assert "Float32[1,2,6,3]" in tenon("run", free, *image, "--shape", "x=1, 2, 6, 3").stdout
    assert "Float32[?,?,?,3]" in tenon("inspect", free, "--shape", "x=1,2,6", status=1).stderr
    assert "NAME=SIZE" in tenon("inspect", free, "--shape", "x=1,-2", status=2).stderr

    assert not tenon("convert", free, "-o", "x.tenon").stderr
    assert "Float32[2,4,5,3]" in tenon("run", "x.tenon", "-i", "x.npy").stdout
    assert not tenon("convert", free, "-o", "x.tenon", "--shape", "x=2,4,5,3").stderr
    tenon("run", "x.tenon", "-i", "x.npy")
    assert "may be" not in tenon("inspect", "x.tenon").stdout
