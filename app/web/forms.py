"""Posted forms as the requests that the services take."""

from collections.abc import Sequence
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.datastructures import FormData

from app.api.problems import Problem, explain
from app.records import About, TrainingRequest, ValidationRequest
from ml.columns.features import Feature
from ml.columns.profiling import ColumnOverride
from ml.messages import ExplainedError
from ml.options import TrainingOptions
from ml.tables.options import Origin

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


def reading_fields(form: FormData, origin: Origin) -> dict[str, Any]:
    fields = file_fields(form)
    if fields.get("sheet", origin.sheet) != origin.sheet and fields.get("header_row") == str(origin.header_row):
        del fields["header_row"]  # It was the other sheet's.
    if fields.get("header") == "false":
        fields.pop("header_row", None)
    return fields


def corrections(form: FormData, columns: Sequence[str]) -> dict[str, ColumnOverride]:
    return {name: ColumnOverride(**override) for name, override in _overrides(form, columns).items()}


def patient(form: FormData, features: Sequence[Feature]) -> dict[str, object]:
    """Tick boxes come as a list. With none ticked, the answer is unknown."""
    given: dict[str, object] = {}
    for position, feature in enumerate(features):
        field = f"feature-{position}"
        if feature.kind == "choices":
            given[feature.name] = [each for each in form.getlist(field) if isinstance(each, str)] or None
        else:
            given[feature.name] = text(form, field)
    return given


def training_request(form: FormData, dataset_id: str, columns: Sequence[str]) -> TrainingRequest:
    def filled(names: Sequence[str]) -> dict[str, str]:
        return {name: text(form, name) for name in names if text(form, name)}

    # Columns are sent by position, since a browser may rewrite a name's line breaks.
    by_position = {str(position): name for position, name in enumerate(columns)}
    chosen_event = text(form, "event").removeprefix("class:") if text(form, "event").startswith("class:") else None
    request = {
        "positive_class": chosen_event,
        **filled(["name", "positive_class", "healthy_class", "threshold", "independent_rows"]),
        "dataset_id": dataset_id,
        "target": by_position.get(text(form, "target"), ""),
        **{role: by_position.get(text(form, role)) for role in ("group", "site", "date")},
        "exclude": _used_as(form, columns, "exclude"),
        "exclude_classes": _items(text(form, "exclude_classes")),
        "columns": _overrides(form, columns),
        "options": filled(list(TrainingOptions.model_fields)),
        "about": filled(list(About.model_fields)),
    }
    return TrainingRequest.model_validate(request, strict=False)


def validation_request(
    form: FormData, dataset_id: str, columns: Sequence[str], model_columns: Sequence[str]
) -> ValidationRequest:
    by_position = {str(position): name for position, name in enumerate(model_columns)}
    uses = {name: text(form, f"use-{position}") for position, name in enumerate(columns)}
    request = {
        "dataset_id": dataset_id,
        "rename": {name: by_position[use] for name, use in uses.items() if use in by_position},
        "exclude": _used_as(form, columns, "exclude"),
        "group": next(iter(_used_as(form, columns, "group")), None),
        "columns": _overrides(form, columns),
    }
    return ValidationRequest.model_validate(request)


def _used_as(form: FormData, columns: Sequence[str], use: str) -> list[str]:
    return [name for position, name in enumerate(columns) if text(form, f"use-{position}") == use]


def _overrides(form: FormData, columns: Sequence[str]) -> dict[str, dict[str, Any]]:
    return {name: override for position, name in enumerate(columns) if (override := _override(form, position))}


def _override(form: FormData, position: int) -> dict[str, Any]:
    kind = text(form, f"kind-{position}")
    override = {
        "kind": "number" if kind in _DECIMAL_KINDS else kind,
        "decimal": _DECIMAL_KINDS.get(kind),
        "missing": _items(text(form, f"missing-{position}")),
        "unit": text(form, f"unit-{position}"),
        "confirmed": text(form, f"use-{position}") == "confirm",
    }
    return {name: value for name, value in override.items() if value}


def _items(typed: str) -> list[str]:
    """Split at semicolons, or at a comma and a space. A bare comma may be a decimal mark."""
    return [item.strip() for item in typed.replace("；", ";").replace(", ", ";").split(";") if item.strip()]
