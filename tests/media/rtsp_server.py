"""A network camera on loopback: RTSP with a Basic login, and H.264 inside the connection."""

import base64
import re
import socketserver
import struct
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction

import av

RATE = 10
_SDP = "v=0\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:1\r\n"


@contextmanager
def camera(rgb, login, key_after_s=0, frames=30, tls=None):
    """Yield its port. A viewer comes in `key_after_s` before a key frame."""
    late = round(key_after_s * RATE)
    pictures = _encoded(rgb, late + 1)[1:] + _encoded(rgb, frames)
    expected = "Basic " + base64.b64encode(login.encode()).decode()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                link = tls.wrap_socket(self.request, server_side=True) if tls else self.request
                with link:
                    if _greeted(link, expected):
                        _send(link, pictures)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def _encoded(rgb, count):
    """The NAL units of each frame. Only the first is a key frame."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = rgb.shape[:2]
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, RATE)
    encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "slice-max-size": "1400"}
    frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
    packets = []
    for frame.pts in range(count):
        packets += encoder.encode(frame)
    return [re.split(b"\0?\0\0\1", bytes(packet))[1:] for packet in packets]


def _greeted(link, authorization):
    while request := link.recv(4096).decode():
        status, headers, body = "200 OK", "Session: 1", ""
        if authorization not in request:
            status, headers = "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"'
        elif request.startswith("DESCRIBE"):
            headers, body = f"Content-Length: {len(_SDP)}", _SDP
        elif request.startswith("SETUP"):
            headers += "\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1"
        sequence = re.search(r"CSeq: \d+", request)[0]
        link.sendall(f"RTSP/1.0 {status}\r\n{sequence}\r\n{headers}\r\n\r\n{body}".encode())
        if request.startswith("PLAY"):
            return True
    return False


def _send(link, pictures):
    sequence = 0
    for number, units in enumerate(pictures):
        for unit in units:
            sequence += 1
            kind = 96 | 128 * (unit is units[-1])
            packet = struct.pack(">BBHII", 128, kind, sequence, number * 90000 // RATE, 1) + unit
            link.sendall(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
        time.sleep(1 / RATE)
