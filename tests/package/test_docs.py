"""Runs the snippets of the README and the docs, in a folder with the files that they name."""

import os
import re
import shutil
import sys

import pytest
from conftest import BUILD, DIGITS, MODELS, SOURCE, call
from PIL import Image

# The guide to plugins is one project, which test_package.py builds.
PAGES = [page for page in [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))] if page.stem != "custom-backends"]


def snippets(pattern):
    found = {page.name: re.findall(pattern, page.read_text(), re.MULTILINE | re.DOTALL) for page in PAGES}
    assert found["README.md"]
    return [pytest.param("\n".join(parts), id=name) for name, parts in found.items() if parts]


@pytest.fixture(autouse=True)
def _files(tmp_path):
    shutil.copy(DIGITS / "digits.tflite", tmp_path / "model.tflite")
    shutil.copy(MODELS / "box_constant.tflite", tmp_path / "detector.tflite")
    shutil.copy(MODELS / "mask_layer.tenon", tmp_path / "segmenter.tflite")
    shutil.copytree(DIGITS, tmp_path / "photos", ignore=shutil.ignore_patterns("*.md", "*.tflite"))
    Image.open(DIGITS / "7.png").save(tmp_path / "photo.jpg")
    (tmp_path / "labels.txt").write_text("\n".join("abcdefghij"))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


@pytest.mark.parametrize("script", snippets(r"^    (tenon [^\n]*)"))
def test_commands(script, tmp_path):
    call("bash", "-ec", script, cwd=tmp_path, env={**os.environ, "PATH": f"{BUILD}/bin:{os.environ['PATH']}"})


@pytest.mark.parametrize("code", snippets(r"^```python\n(.*?)^```"))
def test_python(code, tmp_path):
    call(sys.executable, "-c", code, cwd=tmp_path)


@pytest.mark.parametrize("code", snippets(r"^```cpp\n(.*?)^```"))
def test_cpp(code, tmp_path):
    includes = re.findall(r"#include .*\n", code)
    (tmp_path / "snippet.cpp").write_text("".join(includes) + "int main() {\n" + re.sub(r"#include .*", "", code) + "}")
    call(
        "c++",
        "-std=c++17",
        f"-I{SOURCE}/include",
        "snippet.cpp",
        f"-L{BUILD}/lib",
        "-ltenon",
        f"-Wl,-rpath,{BUILD}/lib",
        cwd=tmp_path,
    )
    call("./a.out", cwd=tmp_path)
