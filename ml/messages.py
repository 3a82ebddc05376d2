"""What the science tells its user. Messages may quote cells, so they are shown but never logged."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from ml.types import Frozen


class ExplainedError(Exception):
    """A failure with a stable code, and a message that names the cause."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class InputError(ExplainedError):
    """The file, request or options cannot be used as they are."""


class TooLargeError(InputError):
    """The input is past a stated limit."""


class TrainingError(ExplainedError):
    """Training started, but gave no model that can be trusted."""


class Notice(Frozen):
    """A decision made on the user's behalf, or something worth a look."""

    code: str
    column: str | None = None
    message: str


def quote(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(items: Iterable[str], most: int = 8) -> str:
    shown = list(items)
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_lower = {other.lower(): other for other in known}
    if nearest := get_close_matches(name.lower()[:200], by_lower, n=1):
        return f"Did you mean {quote(by_lower[nearest[0]])}?"
    return f"Choose from {listing(map(quote, known), most=20)}."
