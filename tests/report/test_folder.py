import os

import pytest

from miena.report.folder import publishing


@pytest.fixture(autouse=True)
def open_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def publish(folder, name="report.html", text="new"):
    with publishing(folder) as draft:
        (draft / name).write_text(text)


def modes(*paths):
    return {(path.is_dir(), path.stat().st_mode & 0o777) for path in paths}


@pytest.mark.parametrize("from_before", [False, True])
def test_results_are_private_at_every_depth(tmp_path, from_before):
    out = tmp_path / "out"
    if from_before:
        out.mkdir()
        (out / "index.html").write_text("old")

    publish(out / "ward/monday", text="old")
    publish(out / "ward/monday")
    publish(out, "index.html")

    assert (out / "ward/monday/earlier-1/report.html").read_text() == "old"
    assert modes(out, *out.rglob("*")) == {(True, 0o700), (False, 0o600)}


def test_a_folder_with_other_things_stays_open_but_the_results_in_it_do_not(tmp_path):
    out = tmp_path / "shared"
    out.mkdir()
    (out / "rota.txt").write_text("mine")

    publish(out)

    assert modes(out, out / "rota.txt") == {(True, 0o755), (False, 0o644)}
    assert modes(out / "report.html") == {(False, 0o600)}
