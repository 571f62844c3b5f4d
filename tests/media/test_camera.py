import shutil
import ssl
import subprocess
import sys
import traceback
from unittest.mock import Mock, call

import cv2
import pytest

import miena
from miena.errors import MediaError, without_passwords
from miena.media.camera import ask_permission, camera_frames
from tests.media.rtsp_server import camera

LOGIN = "nurse:kiwi@mango/lemon#guava"
SECRETS = ("kiwi", "mango", "lemon", "guava")


@pytest.fixture(scope="module")
def port(rest):
    with camera(rest, "nurse:another") as port:
        yield port


def assert_hidden(text):
    assert "***@127.0.0.1" in text
    assert not [secret for secret in SECRETS if secret in text]


@pytest.mark.parametrize("scheme", ["rtsp", "RTSP", "rtsps", "http"])
def test_the_api_never_shows_a_password(analyzer, port, capfd, scheme):
    address = f"{scheme}://{LOGIN}@127.0.0.1:{port}/live"

    for use in (miena.analyze, analyzer.photo, lambda source: next(analyzer.stream(source))):
        with pytest.raises(MediaError) as caught:
            use(address)
        assert_hidden("".join([*traceback.format_exception(caught.value), *capfd.readouterr()]))


@pytest.mark.parametrize("command", [["analyze"], ["watch"], ["serve"], []])
def test_no_command_shows_a_password(cli, port, command):
    done = cli(*command, f"rtsp://{LOGIN}@127.0.0.1:{port}/live")

    assert done.returncode
    assert_hidden(done.stdout + done.stderr)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (r"Cannot read rtsp:\a:b c@cam\1: no.", r"Cannot read rtsp:\***@cam\1: no."),
        ("rtsp://cam/user=a&password=b@c&channel=1 fails", "rtsp://cam/user=a&password=*** fails"),
        (r"C:\anna@clinic\a.mp4", r"C:\anna@clinic\a.mp4"),
    ],
)
def test_only_an_address_loses_its_login(text, shown):
    assert without_passwords(text) == shown


def test_a_password_works_as_it_is_pasted(analyzer, rest):
    with camera(rest, LOGIN) as port:
        reading = next(analyzer.stream(f"RTSP://{LOGIN}@127.0.0.1:{port}/live"))

    assert reading.state == "neutral"


def test_a_camera_is_awaited_until_its_key_frame_and_missed_when_it_stops(rest):
    sizes = set()

    with camera(rest, "a:b", 7, frames=10) as port, pytest.raises(MediaError, match="Lost"):
        for frame in camera_frames(f"rtsp://a:b@127.0.0.1:{port}/live"):
            sizes.add((frame.picture.height, frame.picture.width))
    assert sizes == {rest.shape[:2]}


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_an_encrypted_camera_needs_a_trusted_certificate(tmp_path, rest, monkeypatch):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=camera"
    command += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), cwd=tmp_path, capture_output=True, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")

    with camera(rest, "a:b", frames=10, tls=tls) as port:
        address = f"rtsps://a:b@127.0.0.1:{port}/live"
        with pytest.raises(MediaError, match="SSL_CERT_FILE"):
            next(camera_frames(address))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        assert next(camera_frames(address)).picture.width == rest.shape[1]


def test_macos_is_asked_for_attached_cameras_only(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(cv2, "VideoCapture", capture := Mock())

    ask_permission([1, "rtsp://127.0.0.1/live"])

    assert capture.mock_calls == [call(1), call().release()]
