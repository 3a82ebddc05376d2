"""Posted forms as the requests that the services take."""

from collections.abc import Sequence
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.datastructures import FormData

from app.api.problems import Problem, explain
from app.records import About, TrainingRequest
from ml.messages import ExplainedError
from ml.options import TrainingOptions

# What a person can mend by changing the form.
REFUSALS = (ExplainedError, ValidationError)

_DECIMAL_KINDS = {"number.": ".", "number,": ","}


def explain_refusal(error: Exception) -> Problem:
    if isinstance(error, ValidationError):
        error = RequestValidationError([each | {"loc": ("body", *each["loc"])} for each in error.errors()])
    return explain(error)


def text(form: FormData, name: str) -> str:
    value = form.get(name)
    return value.replace("\0", "").strip() if isinstance(value, str) else ""


def file_fields(form: FormData) -> dict[str, Any]:
    return {name: value for name, value in form.items() if name != "csrf" and value != ""}


def training_request(form: FormData, dataset_id: str, columns: Sequence[str]) -> TrainingRequest:
    def filled(names: Sequence[str]) -> dict[str, str]:
        return {name: text(form, name) for name in names if text(form, name)}

    # Columns are sent by position, since a browser may rewrite a name's line breaks.
    by_position = {str(position): name for position, name in enumerate(columns)}
    overrides = {name: _override(form, position) for position, name in by_position.items()}
    request = {
        **filled(["name", "positive_class", "threshold"]),
        "dataset_id": dataset_id,
        "target": by_position.get(text(form, "target"), ""),
        "group": by_position.get(text(form, "group")),
        "exclude": [name for position, name in by_position.items() if text(form, f"use-{position}") == "exclude"],
        "exclude_classes": _items(text(form, "exclude_classes")),
        "columns": {name: override for name, override in overrides.items() if override},
        "options": filled(list(TrainingOptions.model_fields)),
        "about": filled(list(About.model_fields)),
    }
    return TrainingRequest.model_validate(request, strict=False)


def _override(form: FormData, position: str) -> dict[str, Any]:
    kind = text(form, f"kind-{position}")
    override = {
        "kind": "number" if kind in _DECIMAL_KINDS else kind,
        "decimal": _DECIMAL_KINDS.get(kind),
        "missing": _items(text(form, f"missing-{position}")),
        "confirmed": text(form, f"use-{position}") == "confirm",
    }
    return {name: value for name, value in override.items() if value}


def _items(typed: str) -> list[str]:
    """Split at semicolons, or at a comma and a space. A bare comma may be a decimal mark."""
    return [item.strip() for item in typed.replace("；", ";").replace(", ", ";").split(";") if item.strip()]
