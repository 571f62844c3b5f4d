"""Memory over two hours of a device's loop and of a station: python -m benchmarks.memory

Each has a process of its own, which holds only miena and, in place of a camera, OpenCV's reader.
"""

import itertools
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import cv2

import miena


def megabytes(pid="self"):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return round(pages * os.sysconf("SC_PAGE_SIZE") / 2**20)


def endless(clip):
    camera = cv2.VideoCapture(clip, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while True:
        while (bgr := camera.read()[1]) is not None:
            yield cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
        camera.set(cv2.CAP_PROP_POS_FRAMES, 0)


def two_hours(name, clip, read, end, fps):
    """A clip over and over, read as fast as it can be. Megabytes after each 20 minutes."""
    cv2.setNumThreads(1)
    for step, rgb in enumerate(itertools.islice(endless(clip), 0, 7200 * 30, 30 // fps), 1):
        read(rgb, step / fps)
        if step % (1200 * fps) == 0:
            print(f"| {name} | {step // fps // 60} minutes | {megabytes()} MB |", flush=True)
    begin = time.monotonic()
    end()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return f"| {name} | ended in {time.monotonic() - begin:.1f} s | peak {peak} MB |"


def device(clip):
    live = miena.Analyzer().live()
    return two_hours("live()", clip, live.push, live.close, 30)


def station(clip):
    from miena.app.station import Saved, Station, Timing
    from miena.media.picture import Picture
    from miena.record.database import Database
    from miena.record.patients import Patient, Patients

    def read(rgb, time_s):
        picture, timing = Picture(rgb), Timing(start_s + time_s, time_s)
        own.tell(own.read(picture, timing), picture, timing)
        if own.phase == "framing":
            own.start()
        if time_s % 1 == 0:
            own.save()

    with tempfile.TemporaryDirectory() as data, closing(Database(Path(data))) as database:
        patient, saved = Patients(database).add(Patient(id="p")), Saved(key="p", camera=None)
        own = Station("", patient, miena.Analyzer(), database, saved, lambda _: None)
        start_s = time.monotonic() + 60
        return two_hours("A station", clip, read, own.stop, 15)


if __name__ == "__main__":
    from benchmarks.timing import seated

    clip = str(seated(360))
    with ProcessPoolExecutor(2) as pool:
        for job in [pool.submit(device, clip), pool.submit(station, clip)]:
            print(job.result())
