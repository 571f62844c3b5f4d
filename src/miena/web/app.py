"""The app behind `miena serve`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from miena.web import live_api, pages, record_api, review_api
from miena.web.base import new_app
from miena.web.clinic import Clinic


def clinic_app(clinic: Clinic) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        clinic.close()

    app = new_app(
        openapi_url="/api/openapi.json",
        description="Send the token from the printed link as `Authorization: Bearer TOKEN`.",
        lifespan=lifespan,
    )
    app.state.clinic = clinic
    for router in (record_api.router, review_api.router, live_api.router, pages.router):
        app.include_router(router)
    return app
