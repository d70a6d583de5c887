"""What the tests of the built programs have in common. TENON_BUILD_DIR says which build they are about."""

import os
import subprocess
from pathlib import Path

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
