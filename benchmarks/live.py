"""The device's loop and the server under load, on loopback: python -m benchmarks.live [NAME...]"""

import asyncio
import itertools
import json
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np
from websockets.asyncio.client import connect

import miena
from benchmarks.data import adults
from benchmarks.memory import megabytes
from benchmarks.scenes import enlarged, framed, noisy
from benchmarks.servers import jpeg, running, show
from benchmarks.timing import seated, signers
from miena.app.journal import Journal
from miena.app.sample import Portrait
from miena.app.station import Saved
from miena.evidence.annotations import Annotations
from miena.evidence.observations import Chunk, Observations
from miena.record.database import Database
from miena.record.patients import Patient, Patients
from miena.record.sessions import Sessions


def cpu_s(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def film(clip, every=1):
    """Decoded as they are asked for."""
    with av.open(str(clip)) as container:
        for frame in itertools.islice(container.decode(video=0), 0, None, every):
            yield frame.to_ndarray(format="rgb24")


def decoded(frame):
    return cv2.imdecode(np.frombuffer(frame, np.uint8), cv2.IMREAD_COLOR_RGB)


def pain_frames():
    """At 15 a second: two seconds of rest and three of a grimace, swaying."""
    rest, grimace = Portrait().frame("rest"), framed(enlarged(adults("painful")[52], 160))
    stills = [noisy(rest, 2)] * 30 + [noisy(grimace, 2)] * 45
    return [np.roll(rgb, round(8 * np.sin(n / 4)), 1) for n, rgb in enumerate(stills)]


def push():
    """Every call counts, the first too. One core, 640 by 480 pixels, 30 frames a second."""
    wall = np.random.default_rng(0).integers(120, 130, (8, 360, 640, 3), np.uint8)
    films = {
        "Seated speakers": film(seated(360)),
        "Signers": film(signers()),
        "Rest and a grimace": pain_frames() * 8,
        "No face": [*wall] * 75,
    }
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    for name, frames in films.items():
        live, took_s = miena.Analyzer().live(), []
        for number, rgb in enumerate(frames):
            frame = cv2.resize(rgb[:, 80:560], (640, 480))
            begin = time.perf_counter(), time.thread_time()
            live.push(frame, number / 30)
            took_s.append((time.perf_counter() - begin[0], time.thread_time() - begin[1]))
        (median, _), (late, late_cpu), (worst, worst_cpu) = 1000 * np.percentile(
            took_s, [50, 95, 100], axis=0
        )
        print(
            f"| {name} | median {median:.1f} ms | p95 {late:.1f} ms | worst {worst:.1f} ms "
            f"| in CPU time {late_cpu:.1f} and {worst_cpu:.1f} ms |"
        )
    os.sched_setaffinity(0, cores)


def started(server, patient, rgb):
    station = server.station(patient)
    with server.socket(f"{station}/events") as socket:
        show(socket, rgb, lambda event: event.get("faces"))
        server.call("POST", f"{station}/start")
    return station


async def watched(server, station, frames, delay_s, seconds, fps=15):
    """Sends at its own pace, whether or not its last frame has been answered. Gives the events."""
    address = server.base.replace("http", "ws") + f"/api{station}/events"
    async with connect(address, additional_headers=server.headers, proxy=None) as socket:
        events = []

        async def hear():
            async for message in socket:
                events.append(json.loads(message) | {"heard_s": time.monotonic()})

        hearing, begin = asyncio.create_task(hear()), time.monotonic() + delay_s
        for step in range(seconds * fps):
            await asyncio.sleep(begin + step / fps - time.monotonic())
            await socket.send(json.dumps({"captured_s": time.monotonic()}))
            await socket.send(frames[step % len(frames)])
        await asyncio.sleep(0.3)
        hearing.cancel()
        return events


def ward(server, clip, count, in_pain, seconds, meanwhile=lambda: None):
    """Each station's events. Each starts at its own place in the clip; `meanwhile` comes at 1 s."""
    calm, hurting = list(map(jpeg, film(clip, 2))), list(map(jpeg, pain_frames()))
    firsts = [n * len(calm) // count for n in range(count)]
    films = [hurting] * in_pain + [calm[first:] + calm[:first] for first in firsts[in_pain:]]
    opened = [started(server, f"p{n}", decoded(frames[0])) for n, frames in enumerate(films)]

    async def everyone():
        sending = asyncio.gather(
            *(watched(server, opened[n], films[n], n / count / 15, seconds) for n in range(count))
        )
        await asyncio.sleep(1)
        await asyncio.to_thread(meanwhile)
        return await sending

    return asyncio.run(everyone())


def delays_ms(heard, during=(0, np.inf)):
    """From a frame's sending to its reading's arrival."""
    return [
        1000 * (event["heard_s"] - event["captured_s"])
        for events in heard
        for event in events
        if "latency_ms" in event and during[0] <= event["heard_s"] <= during[1]
    ]


def stations(clip, count, in_pain=0, seconds=20):
    with tempfile.TemporaryDirectory() as data, running("serve", "--data", data) as server:
        pid, marks = server.process.pid, []

        def note():
            marks.extend((time.monotonic(), cpu_s(pid)))

        heard = ward(server, clip, count, in_pain, seconds, note)
        each_ms = 1000 * (cpu_s(pid) - marks[1]) / len(delays_ms(heard, (marks[0], np.inf)))
        delays = delays_ms(heard)
        median, late = np.percentile(delays, [50, 95])
        alerted = sum(any(e.get("kind") == "pain" for e in events) for events in heard[:in_pain])
        print(
            f"| {clip.stem} | {count}, {in_pain} in pain, of which {alerted} alerted "
            f"| median {median:.0f} ms, p95 {late:.0f} ms "
            f"| {len(delays) / (count * seconds * 15):.1%} read "
            f"| {each_ms:.1f} ms of CPU a frame | {megabytes(pid)} MB |"
        )


def latency():
    stations(seated(360), 1)
    stations(seated(360), 16, in_pain=4)
    stations(signers(), 16, in_pain=4)


def left_running(data, minutes):
    """A long session as a station saves it: one real second of frames, over and over."""
    live = miena.Analyzer().live()
    for step, rgb in enumerate(itertools.islice(film(signers(), 2), 15)):
        live.push(rgb, step / 15)
    second, now = live.close().observations, time.time()
    saved = Saved(key="long", camera=None, started_at=now - 60 * minutes, seen_at=now).model_dump()
    with closing(Database(Path(data))) as database:
        Patients(database).add(Patient(id="long"))
        blank = Observations(second.recording, *second.between(0, 0))
        number = Sessions(database).begin("long", blank, Annotations(), miena.Settings(), saved)
        journal = Journal(database, number, second.recording)
        for step in range(60 * minutes):
            frames, faces = second.frames.copy(), second.faces.copy()
            frames["time_s"] += step
            frames["number"] += 15 * step
            faces["frame"] += 15 * step
            journal.log.append(Chunk(frames, faces, second.pairs))
            journal.flush(saved, 1)
    return "/stations/long"


def stop(minutes=60, count=8, seconds=20):
    """What the other stations notice while a long session's report is made."""

    def stopping():
        during.append(time.monotonic())
        server.call("POST", f"{long}/stop")
        during.append(time.monotonic())

    with tempfile.TemporaryDirectory() as data:
        long, during = left_running(data, minutes), []
        with running("serve", "--data", data) as server:
            heard = ward(server, seated(360), count, 0, seconds, stopping)
    late, worst = np.percentile(delays_ms(heard, during), [95, 100])
    times_s = ([e["heard_s"] for e in events if "latency_ms" in e] for events in heard)
    print(
        f"| {minutes} minutes stopped in {during[1] - during[0]:.1f} s beside {count} stations "
        f"| their p95 {late:.0f} ms, worst {worst:.0f} ms "
        f"| longest silence {max(np.diff(each).max() for each in times_s):.2f} s |"
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for part in (push, latency, stop):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
