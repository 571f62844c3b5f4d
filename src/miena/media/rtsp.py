"""Pictures from a network camera."""

import os
from collections.abc import Generator
from contextlib import suppress
from urllib.parse import quote

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from miena.errors import MediaError
from miena.media.decoded import picture_of, turn_of
from miena.media.picture import Picture


def open_stream(address: str, patience_s: float) -> Generator[Picture]:
    """The pictures end when the camera is lost."""
    options = {"rtsp_flags": "prefer_tcp"}  # UDP loses packets, and firewalls stop it.
    remedy = "Check its address, password and connection."
    if address.lower().startswith("rtsps"):
        options["tls_verify"] = "1"
        if trusted := os.environ.get("SSL_CERT_FILE"):
            options["ca_file"] = trusted
        remedy += " If it signs its own certificate, set SSL_CERT_FILE to a copy of that."
    try:
        container = av.open(_escaped(address), "r", "rtsp", options=options, timeout=patience_s)
    except av.FFmpegError as error:  # It quotes the address, so it is not passed on.
        raise MediaError(f"Cannot open camera {address} ({error.strerror}). {remedy}") from None
    return _pictures(container)


def _escaped(address: str) -> str:
    """People paste a password as it is, although @, /, ? and # mean something in an address."""
    scheme, _, rest = address.partition("://")
    login, at, place = rest.rpartition("@")
    if "=" not in login.partition("/")[2]:  # Otherwise the @ belongs to a parameter.
        login = quote(login, safe=":%")
    return f"{scheme.lower()}://{login}{at}{place}"


def _pictures(container: InputContainer) -> Generator[Picture]:
    converter = VideoReformatter()
    with container, suppress(av.FFmpegError):
        for stream in container.streams.video[:1]:
            for packet in container.demux(stream):
                with suppress(av.InvalidDataError):  # A packet was lost; a key frame will follow.
                    for frame in stream.decode(packet):
                        pixel_aspect = float(stream.sample_aspect_ratio or 1)
                        yield picture_of(frame, turn_of(frame), pixel_aspect, converter)
