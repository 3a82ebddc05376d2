"""An earlier job's request as the form that would ask for it again, on the same table or another."""

from collections.abc import Sequence
from typing import Any

from starlette.datastructures import FormData

from app.jobs.requests import TrainingRequest, ValidationRequest
from ml.columns.profiling import ColumnOverride
from ml.outcomes.spec import OrderedDefinition, TimeToEventDefinition


class Filled:
    def __init__(self, columns: Sequence[str]) -> None:
        self._places = {name: str(at) for at, name in enumerate(columns)}
        self._fields: list[tuple[str, Any]] = []
        self.absent: dict[str, None] = {}  # Columns that the request names, and this table lacks.

    @property
    def form(self) -> FormData:
        return FormData(self._fields)

    def place(self, column: str | None) -> str:
        if column is not None and column not in self._places:
            self.absent[column] = None
        return self._places.get(column or "", "")

    def put(self, name: str, value: object) -> None:
        if isinstance(value, list):
            value = "; ".join(f"{each:.15g}" if isinstance(each, float) else str(each) for each in value)
        if value not in (None, ""):
            self._fields.append((name, ("yes" if value else "no") if isinstance(value, bool) else str(value)))

    def use(self, columns: Sequence[str], use: str) -> None:
        for column in columns:
            self.put(f"use-{self.place(column)}", use)

    def correct(self, corrections: dict[str, ColumnOverride]) -> None:
        for column, each in corrections.items():
            at = self.place(column)
            self.put(f"kind-{at}", f"number{each.decimal}" if each.decimal else each.kind)
            self.put(f"missing-{at}", each.missing_codes)
            self.put(f"unit-{at}", each.unit)
            self.use([column] * each.confirmed, "confirm")


def of_training(request: TrainingRequest, columns: Sequence[str]) -> Filled:
    filled, outcome = Filled(columns), request.outcome
    for role in ("target", "group", "site", "date"):
        filled.put(role, filled.place(getattr(request, role)))
    plain = request.model_dump(include={"name", "positive_class", "healthy_class", "threshold", "exclude_classes"})
    for name, value in (plain | dict(request.options) | dict(request.about)).items():
        filled.put(name, value)
    filled.put("independent_rows", "true" if request.independent_rows else None)
    filled.correct(request.columns)
    filled.use(request.exclude, "exclude")
    filled.use(
        [name for name in request.compare_with if name not in request.columns or not request.columns[name].confirmed],
        "compare",
    )
    filled.use(
        [name for name in request.compare_with if name in request.columns and request.columns[name].confirmed],
        "compare, confirmed",
    )

    kind, meanings = outcome.kind if outcome else "classes", []
    filled.put("outcome_kind", kind)
    filled.put("described", f"{filled.place(request.target)}:{kind}")
    if isinstance(outcome, OrderedDefinition):
        meanings = [(grade, str(place)) for place, grade in enumerate(outcome.order or (), start=1)]
    if isinstance(outcome, TimeToEventDefinition):
        meanings = [(value, role) for role in ("event", "censored", "competing") for value in getattr(outcome, role)]
        for role in ("time", "start", "end"):
            filled.put(role, filled.place(getattr(outcome, role)))
        filled.put("horizons", outcome.horizons)
        filled.put("time_unit", outcome.unit)
    for at, (value, meaning) in enumerate(meanings):
        filled.put("value", value)
        filled.put(f"meaning-{at}", meaning)
    return filled


def of_validation(request: ValidationRequest, columns: Sequence[str], model_columns: Sequence[str]) -> Filled:
    filled = Filled(columns)
    filled.correct(request.columns)
    filled.use(request.exclude, "exclude")
    filled.use([request.group] if request.group else [], "group")
    for own, name in request.rename.items():
        filled.use([own], str(model_columns.index(name)))
    return filled
