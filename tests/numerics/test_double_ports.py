"""Doubles go in and out of the command with all their digits."""

import json

import numpy as np
import onnx
import pytest
from runtimes import one_node

VALUES = np.array([1850586810.123456, 1e300, 0.1])


@pytest.fixture(autouse=True)
def files(tmp_path):
    onnx.save(one_node("Neg", VALUES).model(), tmp_path / "model.onnx")
    (tmp_path / "inputs").mkdir()
    np.save(tmp_path / "inputs/values.npy", VALUES)
    (tmp_path / "values.txt").write_text(" ".join(map(str, VALUES)))


@pytest.mark.parametrize("source", ["inputs/values.npy", "values.txt"])
@pytest.mark.parametrize("model", ["model.onnx", "model.tenon"])
def test_doubles_reach_the_saved_output(tenon, tmp_path, model, source):
    tenon("convert", "model.onnx", "-o", "model.tenon")
    tenon("run", model, "-i", source, "-o", "out")
    np.testing.assert_array_equal(np.load(tmp_path / "out/output_0.npy"), -VALUES, strict=True)


def test_doubles_are_printed_with_their_digits(tenon):
    assert "-1850586810.123456 -1e+300 -0.1" in tenon("run", "model.onnx", "-i", "values.txt").stdout
    line = json.loads(tenon("run", "model.onnx", "-i", "inputs", "--json").stdout)
    assert line["outputs"][0]["values"] == list(-VALUES)
