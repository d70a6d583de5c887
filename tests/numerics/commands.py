"""The tenon command of the build whose package is being tested."""

import subprocess
from pathlib import Path

import tenon

COMMAND = Path(tenon.__file__).parents[2] / "bin/tenon"


def command(*arguments, status=0):
    """All that it prints."""
    result = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


def converted(content, folder):
    """What `tenon convert` says of a model, and the file that it writes."""
    (folder / "model").write_bytes(content)
    return command("convert", folder / "model", "-o", folder / "model.tenon"), folder / "model.tenon"
