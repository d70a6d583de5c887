import json

import numpy as np
import pytest
from conftest import MODELS

SQUARE = MODELS / "square.tflite"


@pytest.mark.parametrize("command", ["bench", "compare"])
def test_a_long_run_is_stopped(tenon, command):
    done = tenon(command, SQUARE, "--shape", "x=3000,3000", "-c", "CpuRef", "--timeout", "0.3", status=1)
    assert "was stopped by --timeout after 0.3 s" in done.stderr


def test_a_folder_goes_on_after_a_file_that_takes_too_long(tenon, tmp_path):
    (tmp_path / "in").mkdir()
    np.save(tmp_path / "in/a.npy", np.ones((3000, 3000), "float32"))
    np.save(tmp_path / "in/b.npy", np.ones((2, 2), "uint8"))
    done = tenon("run", SQUARE, "-i", "in", "-c", "CpuRef", "--timeout", "1", "--json", status=1)
    first, second = map(json.loads, done.stdout.splitlines())
    assert "the run was stopped by --timeout" in first["error"]
    assert second["outputs"][0]["values"] == [2, 2, 2, 2]


def test_a_negative_timeout_is_a_wrong_call(tenon):
    assert "--timeout" in tenon("inspect", SQUARE, "--timeout", "-1", status=2).stderr
