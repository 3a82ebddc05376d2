"""A model as a file."""

from functools import partial

from fastapi import Response

from app.core.isolation import isolated
from app.db.context import Scope
from app.exports import work
from app.registry import service as registry
from app.web.downloads import attachment
from ml.prediction.travelling import About


def model(scope: Scope, name: str, version: str, form: work.Format) -> Response:
    found, bundle = registry.download(scope, name=name, version=version)
    _, record = registry.get_version(scope, name, str(found.version))
    about = About(name=name, version=found.version, intended_use=record.request.about.intended_use)
    content = isolated(partial(work.export, bundle, about, form), len(bundle))
    return attachment(
        content, f"{name}-v{found.version}{'' if form == 'bundle' else f'-{form}'}.zip", "application/zip"
    )
