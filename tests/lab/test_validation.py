import csv
import hashlib
import json
import re
import shlex
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pympi import Eaf

import miena
from miena.app.options import to_settings
from miena.assess.session import assess
from miena.assess.settings import Settings
from miena.evidence.annotations import Annotations
from miena.expression.labels import PAINFUL
from miena.lab.validation.fitting import GRID, alerts_on_grid, get_grid_settings
from miena.lab.validation.ratings import Rated
from miena.lab.validation.scoring import Case, Raised, alerts_of, match
from miena.lab.validation.study import Study, validate
from miena.record.database import Database
from miena.record.patients import Patient, Patients
from miena.record.sessions import Sessions
from tests.scripts import MODEL, assessed, observed

HURTS = (("neutral", 10), ("painful", 4), ("neutral", 6), ("agony", 4), ("neutral", 12))
CALM = (("neutral", 36),)


@pytest.fixture
def store(tmp_path):
    """Writes a result folder that has no video."""

    def save(name, seen, **said):
        named = seen.recording.model_copy(update={"source": f"{name}.mp4"})
        assessed(replace(seen, recording=named), **said).save(tmp_path / "results" / name)

    return save


@pytest.fixture
def scored(tmp_path, store):
    """Ann grimaces from 10 to 14 s and from 20 to 24 s, and Bob never."""
    store("ann", observed(*HURTS, fps=10))
    store("bob", observed(*CALM, fps=10), added=[(5, 8)])

    def run(text=None, name="ratings.csv", **options):
        if text:
            (tmp_path / name).write_text(text)
        study = Study(tmp_path / "results", ratings=tmp_path / name, **options)
        return validate(study, tmp_path / "out", lambda _: None)

    return run


def counts(figures):
    return [figures[key] for key in ("pain_found", "pain_missed", "false_alerts", "unrated_alerts")]


@pytest.mark.parametrize(
    ("text", "options", "expected", "not_scored"),
    [
        ("Recording;Start;End\nann.mp4;0:10;0:14\nBob;5;8,5", {}, [1, 1, 1, 0], []),
        ("recording,start,end\nbob,2,4", {}, [0, 1, 0, 0], ["ann"]),
        ("recording,start,end,rating\nann,10,14,7\nbob,0,36,0", {}, [1, 0, 0, 1], []),
        ("file,start,end,NRS (0-10)\nann,10,14,7", {"gaps": "painless"}, [1, 0, 1, 0], ["bob"]),
        ("file,start,end,pain\nann,10,14,yes\nann,19,25,no\nbob,0,9,", {}, [1, 0, 1, 0], ["bob"]),
        ("recording,start,end,rating\nann,10,12,2\nann,12,14,5", {}, [1, 0, 0, 1], ["bob"]),
        (
            "file,start,end,behaviour\nann,10,14,Pain\nann,20,24,smile\nbob,1,3,talk",
            {},
            [1, 0, 1, 0],
            [],
        ),
        (
            "file,start,end,event\nann,21,21,Au\nann,1,4,smile",
            {"pain_labels": ("au",)},
            [1, 0, 1, 0],
            ["bob"],
        ),
    ],
)
def test_only_pain_is_pain_and_unrated_is_not_painless(scored, text, options, expected, not_scored):
    figures = scored(text, **options)

    assert (counts(figures), figures["not_scored"]) == (expected, not_scored)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("recording,start,end,behaviour\nann,1,2,smile", r"--label which .* smile \(1\)"),
        ("recording,start,end,Schmerz\nann,1,2,0", "every row would count as pain"),
        ("recording,start,end,rating\nann,1,2,-1", "row 2 is rated '-1'"),
        ("recording,start,end,label,rating\nann,1,2,no pain,3", "row 2 says no pain"),
        ("recording,start,end\nann,40,42", "row 2 of .* ann ends before it"),
        ("recording,start,end\nann,4,2", "ends before it starts"),
        ("recording,start,end\nweek2/ann.mp4,1,2", "it rates week2/ann.mp4"),
        ("recording,person,start,end\nann,a,1,2\nann,b,5,6", "give ann to a, b"),
        ("Observation id,Behavior,Behavior type,Time\nann,pain,START,1", "row 2 is not one of"),
    ],
)
def test_ratings_that_could_mislead_are_refused(scored, tmp_path, text, complaint):
    with pytest.raises(miena.MienaError, match=complaint):
        scored(text)

    assert not (tmp_path / "out").exists()


def test_the_figures_by_hand(scored, tmp_path):
    rows = ["ann,A,0,10,0", "ann,A,10,14,3", "ann,A,14,20,0", "ann,A,20,24,9", "ann,A,24,36,0"]
    rows += ["bob,<b>,0,4,1", "bob,<b>,4,36,0"]
    text = "\n".join(["recording,person,start,end,rating", *rows])

    figures = scored(text)

    # Of 72 s, 12 are pain and 8 are called so.
    chance = (12 * 8 + 60 * 64) / 72**2
    assert figures["kappa"] == round((68 / 72 - chance) / (1 - chance), 3)
    assert (counts(figures), figures["rated_hours"]) == ([2, 1, 0, 0], 0.02)
    assert figures["median_delay_s"] == pytest.approx(0.4, abs=0.01)
    ann, bob = figures["people"]
    assert [ann[key] for key in ("sensitivity", "kappa", "roc_auc", "average_precision")] == [1] * 4
    assert (bob["sensitivity"], bob["kappa"], ann["sensitivity_interval"]) == (0, 0, [0.1581, 1])
    assert ann["spearman_pain_index"] >= 0.89  # The three grades of 0 tie.
    [miss] = figures["recordings"][1]["misses"]
    assert (miss["start_s"], miss["end_s"], miss["readable_share"]) == (0, 4, 1)
    assert [*figures["provenance"]["files_sha256"].values()] == [
        hashlib.sha256((tmp_path / "ratings.csv").read_bytes()).hexdigest()
    ]
    page = (tmp_path / "out/evaluation.html").read_text()
    assert all(part in page for part in ("&lt;b&gt;", "0:00.0 to 0:04.0", "ROC, by frame"))


@pytest.mark.parametrize(
    ("spans", "found", "false"),
    [
        ([(19.5, 23)], 1, 0),
        ([(23, 30)], 1, 0),
        ([(0, 20.1), (23.9, 60)], 0, 2),  # The very opposite.
        ([(0, 60)], 0, 1),  # Always on.
    ],
)
def test_an_alert_must_come_with_the_pain(spans, found, false):
    rated = Rated([(20, 24)], [(0, 20), (24, 60)], [], "painless")

    matched = match(rated, [Raised(span[0] + 0.4, [span]) for span in spans])

    assert (len(matched.delays_s), len(matched.false_alerts_s)) == (found, false)


@pytest.mark.parametrize("aggregated", [True, False])
def test_a_boris_export(scored, aggregated):
    """With the columns of BORIS 10, from another computer and with a time offset."""
    header = (
        "Observation id\tObservation type\tSource\tTime offset (s)\tMedia duration (s)\tSubject"
    )
    header += "\tBehavior\tBehavioral category\tModifier #1\tBehavior type\t"
    header += "Start (s)\tStop (s)\tDuration (s)" if aggregated else "Time"
    lines = [f"{header}\tMedia file name\tImage file path"]
    for behaviour, modifier, start, stop in (
        ("pain", "4", 110, 114),
        ("smile", "None", 120, 124),
        ("pain", "None", 130, 130),
    ):
        video = "C:\\study\\ann.mp4"
        row = f"1\tMedia file(s)\tplayer #1:{video}\t100.0\t36.000\tP7\t{behaviour}\t\t{modifier}"
        events = (
            [f"START\t{start}.000", f"STOP\t{stop}.000"]
            if start < stop
            else [f"POINT\t{start}.000"]
        )
        if aggregated:
            events = [f"{'STATE' if start < stop else 'POINT'}\t{start}.000\t{stop}.000\tNA"]
        lines += (f"{row}\t{event}\t{video}\tNA" for event in events)

    figures = scored("\n".join(lines), "boris.tsv", gaps="painless")

    assert (counts(figures), figures["graded"]) == ([1, 1, 1, 0], 1)
    assert (figures["people"][0]["person"], figures["recordings"][0]["missed"]) == (
        "P7",
        [(30, 30)],
    )


def test_episodes_go_to_elan_and_a_raters_tier_comes_back(cli, scored, tmp_path):
    assert cli("episodes", "results", "--out", "episodes").returncode == 0
    with (tmp_path / "episodes/episodes.csv").open() as file:
        pains = [row for row in csv.DictReader(file) if row["state"] == "painful"]
    assert [(r["recording"], r["start_s"], r["end_s"], r["added"]) for r in pains] == [
        ("ann", "10.0", "14.0", "0"),
        ("ann", "20.0", "24.0", "0"),
        ("bob", "5.0", "8.0", "1"),
    ]
    eaf = Eaf(tmp_path / "episodes/elan/ann.eaf")
    assert (10_000, 14_000, "painful") in eaf.get_annotation_data_for_tier("miena state")
    with pytest.raises(miena.MienaError, match="nothing in it is rated"):
        scored(name="episodes/elan")

    eaf.add_linked_file("file:///D:/my%20study/ann.mp4", time_origin=1000)
    for tier, start_ms, text in (
        ("Pain_KL", 9000, ""),
        ("Pain_KL", 29_000, "pain"),
        ("speech", 19_000, "pain"),
    ):
        if tier not in eaf.tiers:
            eaf.add_tier(tier, part="P7")
        eaf.add_annotation(tier, start_ms, start_ms + 4000, text)
    eaf.to_file(tmp_path / "episodes/elan/rated.eaf")
    figures = scored(name="episodes/elan")

    assert (counts(figures), figures["not_scored"]) == ([1, 1, 1, 0], ["bob"])
    assert (figures["people"][0]["person"], figures["recordings"][0]["missed"]) == (
        "P7",
        [(30, 34)],
    )


def test_therapists_answers_in_the_record_are_ratings(cli, tmp_path):
    seen = observed(*HURTS, ("painful", 4), ("neutral", 20), fps=10)
    said = Annotations(added=[(50, 53)]).answering("pain", 10.4, "confirmed")
    with closing(Database(tmp_path / "record")) as database:
        Patients(database).add(Patient(id="P1"))
        for own in (said.answering("pain", 20.4, "rejected"), Annotations()):
            number = Sessions(database).begin("P1", seen, own, Settings(), {})
            Sessions(database).conclude(number, assessed(seen).saying(own))

    assert cli("evaluate", "record", "--record", "--out", "out").returncode == 0

    figures = json.loads((tmp_path / "out/evaluation.json").read_text())
    assert (counts(figures), figures["not_scored"]) == ([1, 1, 1, 1], ["session-2"])
    assert (figures["people"][0]["person"], figures["recordings"][0]["rated_s"]) == ("P1", 56)


def faintly(*parts):
    """`parts` are (pain's probability, seconds), with 10 calm seconds before each."""
    script = [each for _, s in parts for each in (("neutral", 10), ("painful", s))]
    seen, start = observed(*script, ("neutral", 10), fps=10), 0
    for probability, seconds in parts:
        rows = seen.faces["logits"][start + 100 : (start := start + 100 + round(10 * seconds))]
        rows[:, PAINFUL], rows[:, 3] = np.log([probability, 1 - probability])
    return seen


def test_the_fit_keeps_to_the_rate_and_is_scored_on_people_left_out(cli, store, tmp_path):
    for name, pain in (("ann", 0.6), ("bob", 0.6), ("cy", 0.3)):
        store(name, faintly((pain, 3), (0.15, 3)))
    (tmp_path / "pain.csv").write_text("recording,start,end\nann,10,13\nbob,10,13\ncy,10,13")
    (tmp_path / "mine.toml").write_text("yawns = 3")

    done = cli("evaluate", "results", "--pain", "pain.csv", "--fit", 1, "--settings", "mine.toml")

    assert "It takes more rated time" in done.stdout
    out = tmp_path / "miena-evaluation"
    assert to_settings(out / "settings.toml") == Settings(
        pain_probability=0.2, pain_index=16, yawns=3
    )
    figures = json.loads((out / "evaluation.json").read_text())
    assert [counts(each) for each in (figures, *figures["others"])] == [[3, 0, 3, 0], [3, 0, 0, 0]]


def test_a_person_has_no_say_in_their_own_settings(store, tmp_path):
    for name, pain, twinge in (("ann", 0.8, 0.4), ("bob", 0.8, 0.001), ("cy", 0.8, 0.001)):
        store(name, faintly((pain, 3), (twinge, 3)))
    (tmp_path / "pain.csv").write_text("recording,start,end\nann,10,13\nbob,10,13\ncy,10,13")
    study = Study(tmp_path / "results", ratings=tmp_path / "pain.csv", false_alerts_per_hour=0)

    figures = validate(study, tmp_path / "out", lambda _: None)

    assert [each["pain_probability"] for each in figures["fit"]["without"].values()] == [
        0.05,
        0.5,
        0.5,
    ]
    assert [person["false_alerts"] for person in figures["others"][0]["people"]] == [1, 0, 0]


def test_the_search_raises_the_alerts_that_an_assessment_does():
    random = np.random.default_rng(0)
    looks = random.choice(
        ["neutral", "painful", "painful", "frowning", "faint frown", "laughing", "away", "covered"],
        150,
    )
    script = zip(looks.tolist(), random.choice([0.1, 0.3, 0.6, 1.5], 150), strict=True)
    seen = observed(("neutral", 3), *script, fps=10)
    seen.faces["logits"][:, 3] += random.uniform(0, 11, len(seen.faces)).astype(np.float16)
    case = Case("", "", seen, Annotations(), Rated([], [], [], "unrated"))

    expected = [
        alerts_of(assess(seen, case.said, Settings(**get_grid_settings(MODEL, point))).summary.own)
        for point in GRID
    ]

    assert list(alerts_on_grid(case, Settings())) == expected
    assert len(set(map(str, expected))) > 20
    assert any(len(alert.spans) > 2 for alerts in expected for alert in alerts)


def test_the_manuals_path_from_ratings_to_a_compared_model(cli, tmp_path):
    page = (Path(__file__).parents[2] / "docs/validation.md").read_text("utf-8")
    for line in re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].splitlines():
        done = cli(*shlex.split(line, comments=True)[1:])
        assert (done.returncode, done.stderr) == (0, ""), line

    validated, fitted, compared = (
        json.loads((tmp_path / name / "evaluation.json").read_text())
        for name in ("validated", "fitted", "compared")
    )
    assert validated["pain_found"] + validated["pain_missed"] == 18
    assert validated["roc_auc"] > 0.7
    assessed_with = json.loads((tmp_path / "results/ada/summary.json").read_text())["settings"]
    assert fitted["fit"]["chosen"].items() <= assessed_with.items()
    [tuned], learned = compared["others"], json.loads((tmp_path / "run/people.json").read_text())
    assert sorted([*learned, *(each["person"] for each in tuned["people"])]) == [
        each["person"] for each in validated["people"]
    ]
    assert (tuned["models"][0]["pain"], tuned["sensitivity"], tuned["false_alerts"]) == (
        ["pain"],
        1,
        0,
    )

    # Told that the other class is pain, the same weights must fail.
    swapped = cli("train", "faces", "--init", "default", "--out", "run", "--pain", "No pain")
    assert "drives the alerts: no pain" in swapped.stdout
    cli("evaluate", "results", "run", "--pain", "study/ratings.csv", "--out", "swapped")
    figures = json.loads((tmp_path / "swapped/evaluation.json").read_text())
    assert (figures["pain_found"], figures["kappa"] < -0.5) == (0, True)
