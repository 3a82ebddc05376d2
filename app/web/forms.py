"""Reading posted forms."""

from collections.abc import Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.datastructures import FormData

from app.core.page_words import OF_A_COLUMN, fields_named
from app.web.problems import Problem, explain
from app.web.schemas import FileForm
from ml.messages import ExplainedError, InputError, quote

# What a person can mend by changing the form.
REFUSALS = (ExplainedError, ValidationError)


class Fault(Problem):
    control: str = ""  # The name of the one that can mend it.


def explain_refusal(error: Exception, columns: Mapping[str, str] | None = None) -> Fault:
    """`columns` gives each column's control."""
    if isinstance(error, ValidationError):
        error = RequestValidationError([each | {"loc": ("body", *each["loc"])} for each in error.errors()])
    problem = explain(error)
    fields = [name for name in fields_named(problem.detail) if name not in ("options", "body")]
    quoted = sorted((problem.detail.find(quote(name)), control) for name, control in (columns or {}).items())
    control = next((control for place, control in quoted if place >= 0), "")
    if fields and fields[0] not in (*OF_A_COLUMN, "event", "order") and '"confirmed"' not in problem.detail:
        control = "outcome_kind" if fields[0] == "outcome" else fields[0]
    return Fault(**dict(problem), control=control)


def text(form: FormData, name: str) -> str:
    value = form.get(name)
    return value.replace("\0", "").strip() if isinstance(value, str) else ""


def file_fields(form: FormData) -> dict[str, Any]:
    fields = {name: value for name, value in form.items() if name in FileForm.model_fields and value != ""}
    if not getattr(fields.get("file"), "filename", True):
        raise InputError("no_file", "Choose a file first.")
    return fields


def items(typed: str) -> list[str]:
    """Split at semicolons, or without any at a comma and a space. A bare comma may be a decimal mark."""
    return [
        item.strip()
        for item in typed.replace("；", ";").replace(", ", ";" if ";" not in typed else ", ").split(";")
        if item.strip()
    ]
