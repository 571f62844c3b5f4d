import asyncio
import re
import shutil
import ssl
import subprocess

import httpx2
import pytest
from fastapi import FastAPI
from opentelemetry import trace
from websockets.exceptions import ConnectionClosed, InvalidStatus

from benchmarks.servers import running
from miena.web.base import new_app


def test_every_route_needs_the_token_and_this_servers_own_name_and_origin(server):
    routes = [
        (method, re.sub(r"{\w+}", "1", path))
        for path, methods in server.call("GET", "/openapi.json")["paths"].items()
        for method in methods
    ]
    routes += [
        ("get", path)
        for path in ("/", "/patients", "/patients/1", "/sessions/1/report", "/api/docs")
    ]
    wrong = {
        401: [{"Authorization": "x"}, {"Authorization": "Bearer " + server.token[:-1]}],
        403: [
            {"Host": "clinic.example"},
            {"Origin": "http://clinic.example"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
        ],
    }

    assert len(routes) > 20
    for status, cases in wrong.items():
        assert {
            server.http.request(m, p, headers=h).status_code for m, p in routes for h in cases
        } == {status}
    for options in ({"additional_headers": {}}, {"origin": "http://clinic.example"}):
        with pytest.raises(InvalidStatus, match="403"):
            server.socket("/events", **options)


def test_a_plain_client_gets_the_page_from_the_link_and_no_cookie(server):
    response = httpx2.get(server.link, trust_env=False)

    assert "<h1>Ward</h1>" in response.text
    assert "set-cookie" not in response.headers


def test_a_browser_may_keep_scripts_and_styles_and_nothing_else(server):
    page = server.http.get("/patients")
    files = re.findall(r'"(/static/[^"]*)"', page.text)

    assert len(files) == 2
    for path in files:
        assert "immutable" in server.http.get(path).headers["cache-control"]
    for path in ("/patients", "/api/patients", "/static/app.css", files[0] + "x"):
        assert server.http.get(path).headers["cache-control"] == "no-store"


def test_the_apps_tell_opentelemetry_nothing(monkeypatch):
    asked = []

    class Provider(trace.TracerProvider):
        def get_tracer(self, *arguments, **options):
            asked.append(arguments)
            return trace.NoOpTracer()

    async def visit():
        for app in (new_app(), FastAPI()):
            async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app)) as client:
                await client.get("http://localhost/patients/p1")
            traced.append(bool(asked))

    traced = []
    monkeypatch.setattr(trace, "get_tracer_provider", Provider)
    asyncio.run(visit())

    assert traced == [False, True]


def test_bodies_frames_and_numbers_have_limits(server):
    station = server.station()

    assert server.http.post("/api/patients", content=b" " * 70_000).status_code == 413
    assert server.http.post("/api/patients", content=iter([b" " * 70_000])).status_code == 413
    assert server.http.get(f"/api/sessions/{10**30}").status_code == 422
    assert server.http.post("/api/patients", json={"id": "../x"}).status_code == 422
    with server.socket(f"{station}/events") as socket, pytest.raises(ConnectionClosed):
        socket.send(bytes(4_000_001))
        for _ in range(10):
            socket.recv(10)


def test_the_data_is_its_owners_alone_and_has_one_server(server, tmp_path, cli):
    assert [
        (tmp_path / name).stat().st_mode & 0o777 for name in ("data", "data/record.sqlite")
    ] == [0o700, 0o600]
    assert "miena serve is running on it" in cli("serve", "--data", "data", "--port", 0).stderr


def test_another_address_needs_tls(cli):
    done = cli("serve", "--host", "0.0.0.0", "--data", "data")

    assert (done.returncode, "--cert" in done.stderr) == (2, True)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls(tmp_path):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert"
    command += " -subj /CN=miena -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)

    with running(
        "serve", "--data", "data", "--cert", "cert", "--key", "key", cwd=tmp_path
    ) as server:
        response = httpx2.get(
            server.link,
            verify=ssl.create_default_context(cafile=tmp_path / "cert"),
            trust_env=False,
        )

    assert server.link.startswith("https://")
    assert "<h1>Ward</h1>" in response.text
