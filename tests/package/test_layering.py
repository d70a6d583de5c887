"""Each folder of the library includes only those that docs/architecture.md puts before it."""

import re

import pytest
from conftest import SOURCE

LOWER = ["system", "graph", "ops"]
CORE = [*LOWER, "sdk", "rewrite", "plan", "run"]
ALLOWED = {f"armnn/{folder}": CORE[: index + 1] for index, folder in enumerate(CORE)} | {
    "formats": [*LOWER, "formats"],
    "armnn/model": [*CORE, "formats", "model", "api"],
    "armnn/api": [*CORE, "formats", "model", "api"],
    "backends/reference": ["reference"],
    "backends/neon": ["neon"],
    "backends/cl": ["cl"],
}


@pytest.mark.parametrize("folder", ALLOWED)
def test_includes(folder):
    files = list((SOURCE / "src" / folder).rglob("*.?pp"))
    included = {name for file in files for name in re.findall(r'#include "(\w+)/', file.read_text())}
    assert included
    assert included <= set(ALLOWED[folder])
