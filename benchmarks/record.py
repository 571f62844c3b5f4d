"""A clinic's record in Chromium: python -m benchmarks.record

The sessions are scripted network outputs with noise, so that no hours of video are needed.
"""

import shutil
import statistics
import tempfile
import time
from contextlib import closing, suppress
from itertools import count, cycle
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from benchmarks.servers import running
from miena.evidence import stored
from miena.record.corrections import Corrections
from miena.record.database import Database
from miena.record.patients import Patient, Patients
from tests.scripts import assessed, observed

PATIENTS, SESSIONS, MOST_OF_ONE = 300, 5000, 100
MINUTES = (30, 60)
_THREE_MINUTES = [
    *[("neutral", 70), ("talking", 6), ("neutral", 30), ("strained", 20), ("painful", 2)],
    *[("neutral", 42), ("happy", 8), ("away", 2)],
]
_COPY = """
INSERT INTO sessions (patient, started_at, source, status, figures, key)
SELECT ?, strftime('%Y-%m-%dT%H:%M:%S+00:00', '2026-01-01', ?), source, status, figures,
    lower(hex(randomblob(16))) FROM sessions WHERE id = 1
"""
_COLUMNS = {
    "results": "summary, report, places",
    "annotations": "number, content, undoable",
    "alerts": "number, kind, time_s, message, response, picture",
}


def scripted(minutes):
    observations = observed(*_THREE_MINUTES * (minutes // 3), sha256=str(minutes))
    logits = observations.faces["logits"]
    logits += np.random.default_rng(0).normal(0, 0.15, logits.shape).astype(logits.dtype)
    bouts = [(180 * n + 10, 180 * n + 170, f"Lift {n % 5}", n % 2) for n in range(minutes // 3)]
    return assessed(observations, bouts)


def fill(database):
    """All sessions but the first few are copies of the first, with one second of evidence."""
    known = [Patients(database).add(Patient(id=f"p{n}", name=f"Pat {n}")) for n in range(PATIENTS)]
    for minutes in MINUTES:
        Corrections(database).file(known[0], scripted(minutes), f"{minutes}.mp4")
    with database.transaction() as db:
        for n in range(len(MINUTES), SESSIONS):
            owner = 0 if n < MOST_OF_ONE else 1 + n % (PATIENTS - 1)
            db.execute(_COPY, (f"p{owner}", f"{n} hours"))
        copies = f"id > {len(MINUTES)}"
        for table, columns in _COLUMNS.items():
            db.execute(
                f"INSERT INTO {table} SELECT id, {columns} FROM sessions, {table} "
                f"WHERE session = 1 AND {copies}"
            )
        db.execute(
            f"INSERT INTO observations SELECT id, 0, ? FROM sessions WHERE {copies}",
            (stored.pack(observed(("neutral", 1))),),
        )


def cpu_s():
    """Of the server and all of Chromium's processes, without Playwright's driver."""
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "run-driver" not in process.cmdline():
                total += sum(process.cpu_times()[:4])
    return total


def timed(title, action, server_ms=""):
    times, before_s = [], cpu_s()
    for _ in range(5):
        begin = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - begin))
    figures = statistics.median(times), max(times), 1000 * (cpu_s() - before_s) / len(times)
    print(f"| {title}", *(f"{each:.0f} ms" for each in figures), f"{server_ms} |", sep=" | ")


def measure(server, page):
    def edited(action):
        before = page.locator("#about").get_attribute("data-version")
        action()
        page.wait_for_function(
            "before => document.getElementById('about').dataset.version !== before", arg=before
        )

    def reject():
        edited(lambda: page.locator(f"#rejected-{next(alerts)}").dispatch_event("click"))

    def change_side():
        edited(lambda: page.locator("#side").select_option(next(sides)))

    page.goto(server.link)
    page.wait_for_timeout(3000)  # Until Chromium has done starting.
    print("| In Chromium | Median | Slowest of five | Mean CPU time | The server's first answer |")
    for path in (
        *("/", "/patients", "/patients/p7", "/patients/p0", "/patients/p0/course"),
        *("/sessions/4000", "/sessions/2", "/sessions/2/report"),
    ):
        first = server.http.get(path).raise_for_status().elapsed.total_seconds()
        timed(path, lambda path=path: page.goto(server.base + path), f"{1000 * first:.0f} ms")
    for number, minutes in enumerate(MINUTES, 1):
        with page.expect_response("**/prepare"):
            page.goto(f"{server.base}/sessions/{number}")
        alerts, sides = count(1), cycle(("left", "right"))
        timed(f"Rejecting an alert, in {minutes} minutes", reject)
        timed(f"Another affected side, in {minutes} minutes", change_side)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data:
        with closing(Database(Path(data))) as database:
            fill(database)
        with running("serve", "--data", data) as server, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            measure(server, browser.new_page())
