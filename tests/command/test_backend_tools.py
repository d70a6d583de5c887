"""What the command shows to someone who is writing a backend."""

import json
from collections.abc import Callable
from pathlib import Path
from subprocess import CompletedProcess

import numpy as np
import pytest
from conftest import BUILD, DIGITS

Command = Callable[..., CompletedProcess[str]]


@pytest.mark.parametrize(
    ("way", "fault"),
    [
        ("abort", "it crashed (Aborted)"),
        ("hang", "it gave no answer in 2 s"),
        ("exit", "it ended the process with status 0"),
    ],
)
def test_conform_reports_and_saves_the_case_that_a_backend_never_ends(
    tenon: Command, tmp_path: Path, way: str, fault: str
) -> None:
    plugin = ["--backend-path", BUILD / "tests/command/fatal.so", "--option", f"Fatal.Way={way}"]
    shown = tenon("conform", "Fatal", *plugin, "--timeout", 2 if way == "hang" else 0, status=1).stdout
    for part in ("FAIL  Softmax Float32", "Beta=", fault):
        assert part in shown
    saved = tmp_path / "conform-failures/Fatal-Softmax-Float32"
    tenon("run", saved / "model.tenon", "-i", saved / "input_0.npy", "-c", "CpuRef", "-o", "out")
    np.testing.assert_array_equal(np.load(tmp_path / "out/output_0.npy"), np.load(saved / "expected_0.npy"))


def test_inspect_shows_copies_and_descriptors(tenon: Command) -> None:
    plugin = next(BUILD.glob("samples/**/accelerator.so"))
    arguments = ["inspect", DIGITS / "digits.tflite", "-c", "Accelerator,CpuAcc", "--backend-path", plugin]
    lines = tenon(*arguments).stdout.splitlines()
    copies = [line.split() for line in lines if line.startswith("-")]
    assert copies == [["-", "copy", "Accelerator", "Upload"], ["-", "copy", "Accelerator", "Download"]]
    assert any("StrideX=" in line and "DataLayout=NHWC" in line for line in lines)

    report = json.loads(tenon(*arguments, "--json").stdout)
    assert report["steps"][0] == {"workload": "Upload", "backend": "Accelerator", "layers": []}
    assert report["layers"][0]["parameters"]["DataLayout"] == "NHWC"
