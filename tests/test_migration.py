"""Records and results of earlier releases open whole, and keep their verdicts until reassessed."""

import json
import shutil
from pathlib import Path

import pytest

import miena
from benchmarks.servers import running
from tests.test_released import cut_to

STORED = Path(__file__).with_name("stored")


def restore_record(cli, version):
    backup = STORED / f"record-{version}/backup.sqlite"
    assert cli("record", "restore", backup, "--data", "data").returncode == 0


@pytest.mark.parametrize("version", [1, 2])
def test_stored_record_opens_whole(cli, tmp_path, version):
    expected = json.loads((STORED / f"record-{version}/expected.json").read_bytes())
    restore_record(cli, version)

    with running("serve", "--data", tmp_path / "data") as server:
        actual = {route: server.call("GET", route) for route in expected}
        pages = ["/patients/P-1", "/patients/P-2", "/sessions/1", "/sessions/2", "/sessions/3"]
        assert [server.http.get(page).status_code for page in pages] == [200] * len(pages)

    assert cut_to(actual, expected) == expected


def test_stored_verdict_holds_until_reassessed_and_page_announces_change(cli, tmp_path):
    restore_record(cli, 2)

    with running("serve", "--data", tmp_path / "data") as server:
        assert "newer-rules" not in server.http.get("/sessions/1").text
        assert "Reach at intensity 2: <b>cannot tell</b>" in server.http.get("/sessions/2").text
        assert server.call("GET", "/sessions/2")["verdict"] == "no_pain"

        assert server.call("POST", "/sessions/2/reassess")["verdict"] == "cannot_tell"
        assert "newer-rules" not in server.http.get("/sessions/2").text
        assert server.call("POST", "/sessions/1/reassess")["confirmed"] == 1


def test_format_1_observations_are_reassessed(tmp_path):
    shutil.copytree(STORED / "record-2/results", tmp_path, dirs_exist_ok=True)

    miena.reassess(tmp_path).save(tmp_path)
    session = miena.reassess(tmp_path)

    assert len(session.frames) == 40
    assert [reason["code"] for reason in session.summary["reasons"]] == ["discomfort"]
    assert session.observations.faces["changed"].any()
