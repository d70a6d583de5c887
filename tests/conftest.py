"""What the tests of the built programs have in common. TENON_BUILD_DIR says which build they are about."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).parent.parent
BUILD = Path(os.environ.get("TENON_BUILD_DIR", SOURCE / "build/release"))
MODELS = BUILD / "tests/models"
DIGITS = SOURCE / "samples/classifier/digits"


def call(*command, status=0, **options):
    done = subprocess.run(
        [str(part) for part in command], capture_output=True, text=True, errors="replace", check=False, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture
def tenon(tmp_path):
    """Runs the command in an empty folder."""
    return lambda *arguments, status=0: call(BUILD / "bin/tenon", *arguments, status=status, cwd=tmp_path)


@pytest.fixture
def echo(tenon, tmp_path):
    """What a model whose output is its input makes of a file."""

    def run(model, file, *options):
        tenon("run", MODELS / f"{model}.tflite", "-i", file, "-o", "out", *options)
        return np.load(tmp_path / "out/output_0.npy")

    return run


@pytest.fixture
def refusal(tenon, tmp_path):
    def run(model, file):
        message = tenon("run", MODELS / f"{model}.tflite", "-i", file, "-o", "none", status=1).stderr
        assert not (tmp_path / "none").exists()
        assert file in message
        return message

    return run
