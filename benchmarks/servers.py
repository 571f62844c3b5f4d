"""Starts miena's servers as a user does, and talks to them as a device does."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

import cv2
import httpx2
from websockets.sync.client import connect


class Server:
    def __init__(self, process, link, said):
        self.process, self.link, self.said = process, link, said
        self.base, _, self.token = link.partition("/?token=")
        self.port = int(self.base.rpartition(":")[2])
        self.headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx2.Client(
            base_url=self.base, headers=self.headers, trust_env=False, timeout=60
        )

    def call(self, method, path, body=None):
        response = self.http.request(method, "/api" + path, json=body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def socket(self, path, **options):
        address = self.base.replace("http", "ws") + "/api" + path
        return connect(address, proxy=None, **{"additional_headers": self.headers} | options)

    def station(self, patient="p1", **details):
        self.call("POST", "/patients", {"id": patient, **details})
        return "/stations/" + self.call("POST", "/stations", {"patient": patient})["station"]


@contextmanager
def running(*arguments, port=0, **options):
    command = [sys.executable, "-m", "miena", *map(str, arguments), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            said = ""
            while not (line := process.stdout.readline()).startswith("Open "):
                assert line, "The server stopped."
                said += line
            server = Server(process, line.split()[1], said)
            with server.http:
                yield server
        finally:
            process.terminate()
            process.wait(60)


def jpeg(rgb):
    return cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes()


def show(socket, rgb, until):
    """Send a frame over and over until an event satisfies `until`. Return all events."""
    frame, events = jpeg(rgb), []
    for _ in range(600):
        socket.send(frame)
        while True:
            events.append(json.loads(socket.recv(60)))
            if until(events[-1]):
                return events
            if events[-1]["type"] == "reading":
                break
        time.sleep(0.03)
    raise AssertionError(f"It never came. The last event was {events[-1]}")
