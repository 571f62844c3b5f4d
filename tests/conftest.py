import os
import shutil
import subprocess
import sys

import cv2
import hypothesis
import pytest
from playwright.sync_api import sync_playwright

import miena
from benchmarks.data import DATA, adults
from benchmarks.scenes import enlarged, framed, write_clip
from miena.app.sample import Portrait

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")
cv2.setNumThreads(1)
# For the commands and servers that tests start.
os.environ["PYTHONWARNINGS"] = "error::DeprecationWarning,error::FutureWarning"


def pytest_configure(config):
    config.addinivalue_line("markers", "data: needs the public data sets")


def pytest_runtest_setup(item):
    if item.get_closest_marker("data") and not DATA.is_dir():
        pytest.skip(f"needs the public data in {DATA}; MIENA_DATA names another folder")


@pytest.fixture(scope="session")
def analyzer():
    return miena.Analyzer()


@pytest.fixture(scope="session")
def portrait():
    return Portrait()


@pytest.fixture(scope="session")
def rest(portrait):
    return portrait.frame("rest")


@pytest.fixture(scope="session")
def smile(portrait):
    return portrait.frame("smile")


@pytest.fixture(scope="session")
def clip(tmp_path_factory, portrait, rest, smile):
    """At 10 frames a second: rest for 2 s, a smile for 2 s, and an empty seat for 1 s."""
    parts = [(rest, 2, 10), (smile, 2, 10), (portrait.frame("away"), 1, 10)]
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", parts)


@pytest.fixture
def cli(tmp_path):
    def run(*arguments, **options):
        command = [sys.executable, "-m", "miena", *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", cwd=tmp_path, check=False, **options
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def grimace():
    return framed(enlarged(adults("painful")[52], 160))


@pytest.fixture(scope="session")
def pain_clip(tmp_path_factory, rest, grimace):
    """A grimace from 2 to 4 s of 5."""
    parts = [(rest, 2, 10), (grimace, 2, 10), (rest, 1, 10)]
    return write_clip(tmp_path_factory.mktemp("pain") / "pain.mp4", parts)


@pytest.fixture
def browser_flags():
    return []


@pytest.fixture
def page(browser_flags):
    """A page in the system's Chromium. Any script error fails the test."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-quic", *browser_flags]
        )
        opened, errors = browser.new_page(viewport={"width": 1280, "height": 900}), []
        opened.on("pageerror", errors.append)
        opened.set_default_timeout(60_000)
        yield opened
        browser.close()
    assert not errors
