"""Reading posted forms."""

from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.datastructures import FormData

from app.web.problems import Problem, explain
from ml.messages import ExplainedError

# What a person can mend by changing the form.
REFUSALS = (ExplainedError, ValidationError)


def explain_refusal(error: Exception) -> Problem:
    if isinstance(error, ValidationError):
        error = RequestValidationError([each | {"loc": ("body", *each["loc"])} for each in error.errors()])
    return explain(error)


def text(form: FormData, name: str) -> str:
    value = form.get(name)
    return value.replace("\0", "").strip() if isinstance(value, str) else ""


def file_fields(form: FormData) -> dict[str, Any]:
    return {name: value for name, value in form.items() if name != "csrf" and value != ""}


def items(typed: str) -> list[str]:
    """Split at semicolons, or at a comma and a space. A bare comma may be a decimal mark."""
    return [item.strip() for item in typed.replace("；", ";").replace(", ", ";").split(";") if item.strip()]
