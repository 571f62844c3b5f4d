"""The face sets a simulated robot's resistance: python examples/robot.py 0, or a video file.

The camera has its own thread, and the loop that drives the robot never waits for it. So the robot
is released if the camera hangs, as it is when the face is lost or anything raises. A real robot
also needs a watchdog of its own, since this program can be killed.
"""

import math
import signal
import sys
import threading
import time
from concurrent.futures import Future

import cv2

import miena

TARGET = 8.0  # The resistance that the therapist prescribed.
EASE_PER_S, RETURN_PER_S = 4.0, 0.2
WARNING_PROBABILITY = 0.2  # From here on it eases off, though no pain has been held yet.
CALM_S = 3.0  # It returns only after so long of calm.
STALE_S = 0.5
TICK_S = 0.02


class Robot:
    """Stands in for the device."""

    resistance, why = 0.0, None

    def set_resistance(self, resistance, why):
        if why != self.why or round(resistance) != round(self.resistance):
            print(f"resistance {resistance:.1f}: {why}", flush=True)
        self.resistance, self.why = resistance, why


def may_hurt(face):
    """Any face in view counts, in case the wrong one is taken for the patient's."""
    return face.pain_level == "pain" or (face.pain_probability or 0) >= WARNING_PROBABILITY


class Controller:
    def __init__(self):
        self.resistance = 0.0
        self._seen_s = -math.inf  # When the last readable frame was captured.
        self._calm_s = 0.0

    def step(self, reading, now_s, step_s):
        """The next resistance and its reason, from the newest reading."""
        readable = reading is not None and reading.pain_probability is not None
        if readable:
            self._seen_s = reading.captured_s
        calm_s, self._calm_s = self._calm_s + step_s, 0.0
        if not 0 <= now_s - self._seen_s <= STALE_S:  # A time from another clock is no better.
            self.resistance, why = 0.0, "cannot see the patient"
        elif reading.in_pain or any(map(may_hurt, reading.faces)):
            self.resistance, why = max(0.0, self.resistance - EASE_PER_S * step_s), "pain"
        elif any(face.pain_level == "discomfort" for face in reading.faces):
            why = "discomfort: ask the patient"
        elif reading.pain_level != "calm":
            why = "not sure"  # Which is never "no pain".
        else:
            self._calm_s, why = calm_s, "calm"
            if calm_s >= CALM_S:
                self.resistance = min(TARGET, self.resistance + RETURN_PER_S * step_s)
        return self.resistance, why


def drive(robot, frames):
    """`frames` gives RGB arrays, each with its `time.monotonic()`. Returns the session's result."""
    newest, result, stopping = None, Future(), threading.Event()

    def watch():
        nonlocal newest
        try:
            with miena.Analyzer().live() as live:
                for frame, captured_s in frames:
                    if stopping.is_set():
                        break
                    newest = live.push(frame, captured_s)
            result.set_result(live.session)
        except BaseException as error:
            result.set_exception(error)

    controller, last_s = Controller(), time.monotonic()
    try:
        threading.Thread(target=watch, daemon=True).start()
        while not result.done():
            reading, now_s = newest, time.monotonic()
            robot.set_resistance(*controller.step(reading, now_s, min(now_s - last_s, STALE_S)))
            last_s = now_s
            time.sleep(TICK_S)
    except KeyboardInterrupt:
        pass
    finally:
        stopping.set()
        robot.set_resistance(0.0, "stopped")
    return result.result()


def camera(source):
    """A video file stands in for a camera, at its own pace."""
    capture = cv2.VideoCapture(int(source) if source.isdecimal() else source)
    began_s = time.monotonic()
    try:
        if not capture.isOpened():
            sys.exit(f"Cannot open {source}. Give a camera's number or a video file.")
        while (read := capture.read())[0]:
            if not source.isdecimal():
                due_s = began_s + capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                time.sleep(max(0, due_s - time.monotonic()))
            yield cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB), time.monotonic()
    finally:
        capture.release()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if session := drive(Robot(), camera(sys.argv[1])):
        print(session.summary["findings"][0]["text"])
