"""What earlier releases stored opens whole. Only public surfaces are used, and only on copies."""

import csv
import io
import json
import shutil
import tomllib

import pytest

import miena
from benchmarks.data import DATA
from benchmarks.servers import running

pytestmark = pytest.mark.data


@pytest.fixture
def release():
    return "05263ff"


@pytest.fixture
def released(tmp_path, release):
    if not (source := DATA.parent / "released" / release).is_dir():
        pytest.skip(f"needs {source}")
    shutil.copytree(source, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for folder, _, _ in tmp_path.walk():
        folder.chmod(0o700)
    return tmp_path


def cut_to(found, expected):
    """`found` without the keys that a later release added."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: cut_to(found[key], expected[key]) for key in expected if key in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(cut_to, found, expected, strict=True))
    return found


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def shown(server, route):
    response = server.http.get(route).raise_for_status()
    if route.endswith(".csv"):
        return rows_of(response.content)
    if route.endswith("/report"):
        return {"pictures": response.text.count("<img")}
    if route.endswith("/fhir"):
        resources = [entry["resource"] for entry in response.json()["entry"]]
        observations = [each for each in resources if each["resourceType"] == "Observation"]
        ratings = [each for each in observations if "72514-3" in json.dumps(each["code"])]
        return {
            "starts": [o["effectivePeriod"]["start"] for o in observations if o not in ratings],
            "ratings": [rating["valueInteger"] for rating in ratings],
        }
    if route == "/api/patients":
        return sorted(response.json(), key=lambda patient: patient["id"])
    return response.json()


@pytest.mark.parametrize("release", ["05263ff", "3f3d2aa"])
@pytest.mark.parametrize("data", ["record", "restored"])
def test_a_killed_record_and_its_backup_show_all_that_they_did(released, cli, data):
    expected = json.loads((released / "expected.json").read_bytes())
    if data == "restored":
        assert cli("record", "restore", "backup.sqlite", "--data", data).returncode == 0

    with running("serve", "--data", released / data) as server:
        found = {route: shown(server, route) for route in expected}
        pages = ["/", "/patients", *(f"/patients/P-{n}" for n in (1, 2, 3))]
        pages += [f"/sessions/{n}" for n in (1, 2, 3, 4)]
        assert [page for page in pages if server.http.get(page).status_code != 200] == []

    assert cut_to(found, expected) == expected


@pytest.mark.parametrize("release", ["3f3d2aa"])
@pytest.mark.parametrize(("name", "verdict"), [("calm", "no_pain"), ("pain", "pain")])
def test_stored_evidence_is_reassessed(released, name, verdict):
    assert miena.reassess(released / "results" / name).summary["verdict"] == verdict


def test_old_results_are_kept_whole_and_new_ones_have_their_fields(released, cli, clip):
    folder = released / "results/calm"
    before = {path.name: path.read_bytes() for path in folder.iterdir()}

    assert cli("analyze", clip, "--out", folder).returncode == 0

    assert before.items() <= {(p.name, p.read_bytes()) for p in (folder / "earlier-1").iterdir()}
    old, new = (
        json.loads(before["summary.json"]),
        json.loads((folder / "summary.json").read_bytes()),
    )
    assert old.keys() <= new.keys()
    assert old["people"][0].keys() <= new["people"][0].keys()
    columns = rows_of((folder / "frames.csv").read_bytes())[0].keys()
    assert rows_of(before["frames.csv"])[0].keys() <= columns


def test_every_setting_is_obeyed_and_the_trained_model_runs(released, clip):
    settings = tomllib.loads((released / "settings.toml").read_text("utf-8"))

    session = miena.analyze(
        clip, settings=released / "settings.toml", model=released / "run/model.onnx"
    )

    assert cut_to(session.summary["settings"], settings) == settings
    faces = [row for row in session.frames if row["expression"]]
    assert len(faces) >= 30
    for row in faces:
        assert row["p_détendu"] + row["p_Effort"] == pytest.approx(1, abs=0.001)
