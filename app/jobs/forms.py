"""Posted forms as the requests for jobs."""

from collections.abc import Sequence
from typing import Any

from starlette.datastructures import FormData

from app.datasets.schemas import DatasetOut
from app.jobs import outcome_form
from app.jobs.requests import About, TrainingRequest, ValidationRequest
from app.web.forms import items, text
from ml.columns.profiling import ColumnOverride
from ml.options import TrainingOptions

_DECIMAL_KINDS = {"number.": ".", "number,": ","}


def controls_of(dataset: DatasetOut) -> dict[str, str]:
    return {column.name: f"use-{at}" for at, column in enumerate(dataset.columns)}


def corrections(form: FormData, columns: Sequence[str]) -> dict[str, ColumnOverride]:
    return {name: ColumnOverride(**override) for name, override in _overrides(form, columns).items()}


def training_request(form: FormData, dataset_id: str, columns: Sequence[str]) -> TrainingRequest:
    def filled(names: Sequence[str]) -> dict[str, str]:
        return {name: text(form, name) for name in names if text(form, name)}

    # Columns are sent by position, since a browser may rewrite a name's line breaks.
    by_position = {str(position): name for position, name in enumerate(columns)}
    chosen_event = text(form, "event").removeprefix("class:") if text(form, "event").startswith("class:") else None
    target, overrides = by_position.get(text(form, "target"), ""), _overrides(form, columns)
    if unknown := outcome_form.unknown_values(form):
        overrides.setdefault(target, {}).setdefault("missing", []).extend(unknown)
    request = {
        "positive_class": chosen_event,
        **filled(["name", "positive_class", "healthy_class", "threshold", "independent_rows"]),
        "dataset_id": dataset_id,
        "target": target,
        "outcome": outcome_form.definition(form, columns),
        **{role: by_position.get(text(form, role)) for role in ("group", "site", "date")},
        "exclude": _used_as(form, columns, "exclude"),
        "compare_with": [*_used_as(form, columns, "compare"), *_used_as(form, columns, "compare, confirmed")],
        "exclude_classes": items(text(form, "exclude_classes")),
        "columns": overrides,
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
        "missing": items(text(form, f"missing-{position}")),
        "unit": text(form, f"unit-{position}"),
        "confirmed": text(form, f"use-{position}") in ("confirm", "compare, confirmed"),
    }
    return {name: value for name, value in override.items() if value}
