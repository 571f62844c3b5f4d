"""The manual's examples run, and what it lists is what there is."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import platformdirs
import pytest
from PIL import Image

from miena.assess.settings import Settings
from miena.record.database import Database
from miena.text.problems import PROBLEMS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, pages=PAGES):
    fence = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [block for page in pages for block in fence.findall(page.read_text("utf-8"))]


@pytest.fixture
def desk(tmp_path, clip, smile, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    if not platformdirs.user_data_path().is_relative_to(tmp_path):
        pytest.skip("cannot move the user's data folder on this system")
    shutil.copy(clip, tmp_path / "session.mp4")
    Image.fromarray(smile).save(tmp_path / "portrait.png")
    (tmp_path / "exercises.csv").write_text(blocks("csv")[0])
    with closing(Database()):
        return tmp_path


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: str(len(code)))
def test_the_python_examples_run(desk, code):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=desk, capture_output=True, text=True, check=False
    )

    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("lab", [False, True], ids=["main", "lab"])
def test_the_commands_run(desk, cli, lab):
    if lab:
        pytest.importorskip("torch", reason="needs PyTorch: python3 run.py test --lab")
    pages = [page for page in PAGES if (page.name == "researchers.md") == lab]
    lines = [line for block in blocks("console", pages) for line in block.splitlines()]

    for line in lines:
        if not line.startswith("miena serve"):  # It never ends; tests/web runs it.
            assert cli(*shlex.split(line, comments=True)[1:]).returncode == 0, line
    assert lines


def test_the_listed_settings_are_the_defaults():
    assert tomllib.loads(blocks("toml")[0]) == Settings().model_dump()


def test_every_problem_is_listed():
    text = (ROOT / "docs/files.md").read_text("utf-8")

    assert [name for name in PROBLEMS if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
