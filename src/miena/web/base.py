"""What miena's web apps share: templates, static files, and errors as plain messages."""

from functools import cache
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from jinja2 import ChoiceLoader, Environment, PackageLoader

from miena import __version__
from miena.errors import MienaError, NotFoundError, OutputError, RecordError
from miena.record.patients import StaleEditError
from miena.report.html import templates
from miena.text.dates import hour
from miena.text.suggestions import advice_in_words, attempt_in_words, grounds_in_words
from miena.web import assets

_STATUS = {NotFoundError: 404, StaleEditError: 409, RecordError: 507, OutputError: 507}


@cache
def _templates() -> Environment:
    environment = templates().overlay(
        loader=ChoiceLoader([PackageLoader("miena.web"), PackageLoader("miena.report")])
    )
    words = {"advice": advice_in_words, "grounds": grounds_in_words, "outcome": attempt_in_words}
    environment.filters = environment.filters | words | {"hour": hour}
    environment.globals = {**environment.globals, "STATIC": assets.ADDRESS}
    return environment


def page(template: str, status_code: int = 200, **values: object) -> HTMLResponse:
    text = _templates().get_template(template).render(values)
    return HTMLResponse(text.encode(errors="backslashreplace"), status_code)


def new_app(**options: Any) -> FastAPI:
    app = FastAPI(
        title="miena",
        version=__version__,
        docs_url=None,  # FastAPI's own documentation pages load scripts from the internet.
        redoc_url=None,
        # Traces would carry patients' IDs to wherever OpenTelemetry's variables point.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        **options,
    )
    for address in (assets.ADDRESS, "/static"):
        app.mount(address, StaticFiles(directory=assets.FOLDER))

    def answer(request: Request, message: str, status: int) -> Response:
        if request.scope["path"].startswith("/api/"):
            return JSONResponse({"detail": message}, status)
        return page("message.html", status, message=message)

    @app.exception_handler(MienaError)
    def explain(request: Request, error: MienaError) -> Response:
        return answer(request, str(error), _STATUS.get(type(error), 400))

    @app.exception_handler(RequestValidationError)
    def refuse(request: Request, error: RequestValidationError) -> Response:
        faults = (
            f"{fault['loc'][-1]}: {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
        )
        return answer(request, ("; ".join(faults) + ".").encode(errors="replace").decode(), 422)

    return app
