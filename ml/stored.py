"""The one reader of what earlier formats stored. Each function brings a JSON document up to the current format.

Every stored document passes through `read` or `up_to_date`, so no other code knows an earlier shape. A kind that has
never changed has no step, and is stored without a mark until it does.
"""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from ml.messages import InputError

FORMAT = 2

Document = dict[str, Any]
Kind = Literal[
    "about", "cells", "scored", "manifest", "version", "profile", "request", "reading", "validation", "label review"
]
Model = TypeVar("Model", bound=BaseModel)


def read(model: type[Model], kind: Kind, document: Document) -> Model:
    return model.model_validate(up_to_date(kind, document))


def up_to_date(kind: Kind, document: Document) -> Document:
    version = document.get("format_version", 1)  # Format 1 did not mark every kind.
    if version not in range(1, FORMAT + 1):
        raise InputError("unknown_format", f"This has format version {version}. Upgrade maxminus to open it.")
    for earlier in range(int(version), FORMAT):
        document = _STEPS[earlier].get(kind, dict)(document)
    return {name: value for name, value in document.items() if name != "format_version"}


def marked(document: Document) -> Document:
    """For storing."""
    return {"format_version": FORMAT} | document


def _schema_from_1(schema: Document) -> Document:
    """The outcome's fields stood among the others, and every feature had that format's rules."""
    renamed = {"missing_outcomes": "missing_codes", "left_out_classes": "left_out"}
    moved = ("target", "classes", "positive_class", "healthy_class", "threshold", *renamed)
    outcome = {renamed.get(name, name): schema[name] for name in moved} | {"kind": "classes", "trained_under": 1}
    features = [feature | {"trained_under": 1} for feature in schema["features"]]
    return {name: value for name, value in schema.items() if name not in moved} | {
        "outcome": outcome,
        "features": features,
    }


def _with_schema_from_1(document: Document) -> Document:
    return document | {"table": _schema_from_1(document["table"])}


# From each format to the next.
_STEPS: dict[int, dict[Kind, Callable[[Document], Document]]] = {
    1: {
        "cells": lambda index: index | {"units": {}, "repeated": {}},
        "scored": lambda arrays: arrays | {"widening": 1.0},
        "manifest": _with_schema_from_1,
        "version": _with_schema_from_1,
    },
}
