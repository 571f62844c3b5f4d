"""Serves an app behind the guard, and prints its link."""

import ipaddress
import os
import re
import secrets
import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from miena.errors import UsageError
from miena.web.guards import Guard

MAX_FRAME_BYTES = 4_000_000
_TOKEN = re.compile(r"[\w-]{24,}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Address:
    host: str
    port: int
    certificate: Path | None = None
    key: Path | None = None
    names: Sequence[str] = ()  # By which other machines know this one.

    def __post_init__(self) -> None:
        if not self.is_loopback and not self.certificate:
            raise UsageError(
                f"Serving on {self.host} would send patients' data over the network unencrypted. "
                "Give --cert and --key, or leave --host out."
            )
        if self.certificate:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key)
            except OSError as error:
                raise UsageError(
                    f"Cannot use {self.certificate} and its key: {error.strerror}. Give PEM files."
                ) from error

    @property
    def is_loopback(self) -> bool:
        with suppress(ValueError):
            return ipaddress.ip_address(self.host).is_loopback
        return self.host == "localhost"


def kept_token(folder: Path, renew: bool) -> str:
    """The token outlives a restart, so that open pages find their way back."""
    path = folder / "token"
    try:
        token = "" if renew or not path.exists() else path.read_text("ascii", "replace").strip()
        if not _TOKEN.fullmatch(token):
            path.unlink(missing_ok=True)
            path.touch(0o600)
            path.write_text(token := secrets.token_urlsafe(24), "ascii")
    except OSError as error:
        raise UsageError(f"Cannot keep the token in {path}: {error.strerror}.") from error
    return token


def listen(
    app: ASGIApp, address: Address, say: Callable[[str], None], token: str | None = None
) -> None:
    token = os.environ.get("MIENA_TOKEN") or token or secrets.token_urlsafe(24)
    if not _TOKEN.fullmatch(token):
        raise UsageError("MIENA_TOKEN must be at least 24 letters, digits, hyphens or underscores.")
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        listener = socket.create_server((address.host, address.port), family=family)
    except OSError as error:
        raise UsageError(
            f"Cannot listen on port {address.port}: {error.strerror}. Choose another with --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    everywhere = address.host in ("0.0.0.0", "::")
    names = [*address.names, socket.gethostname() if everywhere else address.host]
    config = uvicorn.Config(
        Guard(app, token, [*names, "localhost", "127.0.0.1", "::1"]),
        log_level="warning",
        access_log=False,  # It would hold the token and patients' IDs.
        proxy_headers=False,
        server_header=False,
        ws_max_size=MAX_FRAME_BYTES,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=2,
        ssl_certfile=address.certificate,
        ssl_keyfile=address.key,
    )
    shown = f"[{names[0]}]" if ":" in names[0] else names[0]
    scheme = "https" if address.certificate else "http"
    say(f"Open {scheme}://{shown}:{listener.getsockname()[1]}/?token={token}")
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
