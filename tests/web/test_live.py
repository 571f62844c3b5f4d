import json
import os
import resource
import subprocess
import sys
import time
from contextlib import closing

import cv2
import pytest

import miena
from benchmarks.data import london, sitters
from benchmarks.scenes import framed
from benchmarks.servers import jpeg, running, show
from miena.app.ward import Ward
from miena.record.database import Database
from miena.record.patients import Patient, Patients
from miena.web.server import kept_token


def reads(state):
    return lambda event: event["type"] == "reading" and event["state"] == state


def is_alert(event):
    return event["type"] == "alert"


def start(server, station, socket, rest):
    show(socket, rest, reads("neutral"))
    return server.call("POST", f"{station}/start")["session"]


@pytest.mark.data
def test_a_session_from_rest_to_report(server, rest, grimace):
    calm, station = server.station("p0"), server.station(keep_pictures=True)
    with (
        server.socket(f"{station}/events") as socket,
        server.socket("/events", max_queue=None) as device,
    ):
        show(socket, rest, reads("neutral"))
        server.call("POST", f"{station}/rest")
        show(socket, rest, lambda event: event.get("phase") == "ready")
        number = server.call("POST", f"{station}/start")["session"]
        server.call("POST", f"{station}/marks", {"exercise": "Reach", "intensity": 3})
        show(socket, rest, lambda event: event.get("frame") and 1 < event["time_s"] < 3)
        alert = show(socket, grimace, is_alert)[-1]
        server.call("POST", f"{station}/marks", {"rating": 7})

        assert next(filter(is_alert, map(json.loads, device))) == alert
    assert [f"/stations/{s['station']}" for s in server.call("GET", "/stations")] == [station, calm]
    server.call("PUT", f"/sessions/{number}/alerts/1", {"response": "confirmed"})
    assert server.call("GET", station)["alerts"] == []
    server.call("POST", f"{station}/stop")

    summary, [row] = (
        server.call("GET", f"/sessions/{number}/summary"),
        server.call("GET", "/patients/p1/sessions"),
    )
    [stored] = summary["people"][0]["alerts"]
    assert (stored["time_s"], stored["exercise"], stored["intensity"]) == (
        alert["time_s"],
        "Reach",
        3,
    )
    assert summary["people"][0]["baseline"]["source"] == "rest"
    assert (row["status"], row["confirmed"], row["own_rating"]) == ("finished", 1, 7)
    assert "<img" in server.http.get(f"/sessions/{number}/report").text


def test_a_lost_face_a_bad_frame_and_a_lost_camera_are_never_a_state(server, rest):
    station = server.station()
    with server.socket(f"{station}/events") as socket:
        start(server, station, socket, rest)
        assert show(socket, framed(), reads(None))[-1]["problem"] == "no_face"
        socket.send(b"not a picture")
        events = (json.loads(socket.recv(30)) for _ in range(9))

        assert "not a photo" in next(e for e in events if e["type"] == "error")["message"]
        assert next(events)["problem"] == "no_camera"


def test_a_burst_of_frames_is_dropped_not_queued(server, rest, smile):
    with server.socket(f"{server.station()}/events") as socket:
        for frame in [jpeg(rest)] * 300 + [jpeg(framed())]:
            socket.send(frame)

        last = next(event for event in map(json.loads, socket) if event.get("problem") == "no_face")
    assert last["frame"] < 300


@pytest.mark.data
def test_a_stranger_is_not_the_patient_but_while_the_therapist_says_so(server):
    station = server.station()
    patient, other = (framed(london(sitters()[n])) for n in (0, 3))
    with server.socket(f"{station}/events") as socket:
        start(server, station, socket, patient)

        assert show(socket, other, reads(None))[-1]["problem"] == "no_face"
        show(socket, other, lambda event: event.get("faces") == 1)
        server.call("POST", f"{station}/adopt")
        assert show(socket, other, reads("neutral"))[-1]["faces"] == 1
        assert not server.call("POST", f"{station}/undo")["can_undo"]
        assert show(socket, other, reads(None))[-1]["problem"] == "no_face"
        show(socket, patient, reads("neutral"))


@pytest.mark.data
def test_a_killed_server_goes_on_with_the_session_its_patient_and_its_alerts(
    tmp_path, rest, grimace
):
    with running("serve", "--data", tmp_path / "data") as server:
        station, token = server.station(), server.token
        with server.socket(f"{station}/events") as socket:
            number = start(server, station, socket, rest)
            server.call("POST", f"{station}/marks", {"exercise": "Reach", "intensity": 3})
            show(socket, rest, lambda event: event.get("frame") and event["time_s"] > 1.5)
            first = show(socket, grimace, is_alert)[-1]
            server.process.kill()
    time.sleep(2)

    with running("serve", "--data", tmp_path / "data") as server:
        with server.socket(f"{station}/events") as socket:
            status = json.loads(socket.recv())
            back = show(socket, rest, reads("neutral"))[-1]
            server.call("POST", f"{station}/adopt")
            vouched = show(socket, rest, lambda event: event.get("unsure") is False)[-1]
            second = show(socket, grimace, is_alert)[-1]
        server.call("PUT", f"/sessions/{number}/alerts/1", {"response": "confirmed"})
        server.call("POST", f"{station}/stop")
        summary = server.call("GET", f"/sessions/{number}/summary")
        assert server.token == token

    assert (status["session"], status["phase"], status["exercise"]) == (number, "running", "Reach")
    assert [alert | {"station": first["station"]} for alert in status["alerts"]] == [first]
    assert (back["unsure"], vouched["state"], second["number"]) == (True, "neutral", 2)
    [patient] = summary["people"]
    assert [(alert["time_s"], alert["response"]) for alert in patient["alerts"]] == [
        (first["time_s"], "confirmed"),
        (second["time_s"], None),
    ]
    [gap] = [reason for reason in summary["reasons"] if reason["code"] == "unread"]
    assert gap["start_s"] == pytest.approx(first["time_s"], abs=1)
    assert gap["end_s"] == pytest.approx(back["time_s"], abs=0.5)


def test_the_token_is_private_and_kept_until_a_new_one_is_asked_for(tmp_path):
    first = kept_token(tmp_path, renew=False)

    assert kept_token(tmp_path, renew=False) == first
    assert (second := kept_token(tmp_path, renew=True)) != first
    assert kept_token(tmp_path, renew=False) == second
    assert (tmp_path / "token").stat().st_mode & 0o777 == 0o600


def test_a_frame_is_placed_at_its_capture_time(server, rest):
    def send(text):
        socket.send(text)
        socket.send(jpeg(rest))
        return next(e for e in map(json.loads, socket) if e.get("problem") != "no_camera")

    with server.socket(f"{server.station()}/events") as socket:
        show(socket, rest, reads("neutral"))
        first = send('{"captured_s": 1000}')
        time.sleep(0.4)
        late = send('{"captured_s": 1000.1}')
        repeated = send('{"captured_s": 1000.1}')
        plain = show(socket, rest, reads("neutral"))[-1]
        wrong = send('{"captured_s": "now"}')

    assert (first["captured_s"], late["captured_s"]) == (1000, 1000.1)
    assert late["time_s"] - first["time_s"] == pytest.approx(0.1, abs=0.002)
    assert late["latency_ms"] > 290
    assert "the last one's time" in repeated["message"]
    assert plain["captured_s"] == pytest.approx(time.time(), abs=60)
    assert "captured_s" in wrong["message"]


@pytest.mark.data
@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_on_a_full_disk_alerts_still_come_and_nothing_is_lost_once_there_is_room(
    server, rest, grimace
):
    station, unlimited = server.station(), resource.RLIM_INFINITY
    with server.socket(f"{station}/events") as socket:
        number = start(server, station, socket, rest)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, unlimited))

        assert show(socket, grimace, is_alert)[-1]["kind"] == "pain"
    assert "free some space" in server.call("GET", station)["trouble"]
    assert server.http.post(f"/api{station}/stop").status_code == 507
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    server.call("POST", f"{station}/stop")
    assert server.call("GET", f"/sessions/{number}")["pain_episodes"] == 1


def test_a_server_camera_that_fails_is_shown_as_lost_and_opened_again(tmp_path, rest, monkeypatch):
    class Camera:
        works = True
        isOpened = release = staticmethod(lambda: True)

        def read(self):
            time.sleep(0.03)
            return Camera.works, rest[..., ::-1]

    def wait_for(problem):
        assert any(
            time.sleep(0.05) or ward.status(key)["reading"]["problem"] == problem
            for _ in range(600)
        )

    monkeypatch.setattr(cv2, "VideoCapture", lambda _: Camera())
    with closing(Database(tmp_path / "data")) as database:
        Patients(database).add(patient := Patient(id="p1"))
        with closing(Ward(database, lambda _: miena.Analyzer(), cameras=[0])) as ward:
            key = ward.open(patient, "Robot", camera=1)
            for Camera.works, problem in ((True, None), (False, "no_camera"), (True, None)):
                wait_for(problem)


@pytest.mark.data
def test_watch_prints_the_events(cli, pain_clip):
    events = [json.loads(line) for line in cli("watch", pain_clip).stdout.splitlines()]
    [hurting] = [event for event in events if event.get("captured_s") == 3]

    assert [event["frame"] for event in events if event["type"] == "reading"] == list(range(50))
    assert [(event["kind"], event["onset_s"]) for event in filter(is_alert, events)] == [
        ("pain", 2)
    ]
    assert (hurting["in_pain"], hurting["pain_s"]) == (True, 1)
    assert hurting["pain_probability"] > 0.5


def test_lab_streaming_layer(tmp_path):
    (tmp_path / "lsl.cfg").write_text(
        "[ports]\nIPv6 = disable\n[multicast]\nResolveScope = machine\n"
        "MachineAddresses = {127.0.0.1}\nListenAddress = 127.0.0.1\nInterfaces = {127.0.0.1}\n"
    )
    script = """
import pylsl
from miena.app.events import blind_event
from miena.app.lsl import Outlet
outlet = Outlet("test")
inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "test", timeout=30)[0])
inlet.open_stream(30)
seen = {"state": "tired", "pain_index": 1.5, "eyes_closed": True, "pain_probability": 0.25}
seen["pain_level"] = "discomfort"
outlet.send(blind_event(0) | seen | {"in_pain": False, "captured_s": 1800000000.125})
outlet.send(blind_event(0))
print(inlet.pull_sample(30)[0], inlet.pull_sample(30)[0])
"""
    environment = os.environ | {"LSLAPICFG": str(tmp_path / "lsl.cfg")}

    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=False
    )

    assert done.stdout == (
        "[1.5, 1.0, 2.0, 0.25, 0.0, 0.0, 1800000000.125, 1.0] "
        "[nan, nan, nan, nan, nan, 0.0, nan, nan]\n"
    ), done.stderr
