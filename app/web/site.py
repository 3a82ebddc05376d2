"""All the pages."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from app.web.pages import administration, entry, jobs, models, patients, tables, validations


def add_to(app: FastAPI) -> None:
    app.mount("/static", StaticFiles(packages=[("app.web", "static")]))
    for routes in (entry.public, tables.viewing, models.viewing):
        app.include_router(routes)
    for module in (entry, tables, jobs, models, validations, patients, administration):
        app.include_router(module.routes)
