"""Some outputs of an ONNX model with a branch, and the ports of one that can't run."""

import pickle

import numpy as np
import onnx
from conftest import BUILD, call

import tenon

HEADER = '<ir_version: 8, opset_import: ["": 17]>'


def test_a_model_with_a_branch_gives_the_outputs_that_are_asked_for():
    model = onnx.parser.parse_model(
        HEADER
        + """g (bool c, float[2] x) => (float[2] negated, float[2] chosen, int64[1] places) {
            negated = Neg(x)
            chosen = If(c) <then_branch = a () => (y) { y = Add(x, x) }, else_branch = b () => (z) { z = Abs(x) }>
            places = Shape(x)
        }"""
    )
    loaded = tenon.load(model.SerializeToString(), outputs=["places", "chosen"])
    for runner in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert [array.tolist() for array in runner(True, np.array([-1.0, 3]))] == [[2], [-2, 6]]


def test_inspect_shows_ports_of_types_that_tenon_lacks(tmp_path):
    text = HEADER + "g (string[n, 2] words) => (string[n, 2] lower) { lower = StringNormalizer(words) }"
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    shown = call(BUILD / "bin/tenon", "inspect", tmp_path / "m.onnx", status=1).stdout
    assert shown.splitlines() == ["input  words: STRING[n,2]", "output lower: STRING[n,2]", "about  name: g"]
