"""Typed values as the text that a CSV would hold, so that every source takes one parsing path."""

import json
import math
from datetime import datetime, time
from decimal import Decimal

from ml.cells import numbers


def as_text(value: object) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case float() if math.isnan(value):
            return ""
        case float() if value.is_integer() and abs(value) < 1e16:
            return str(int(value))
        case float() | Decimal():
            return numbers.unmistakable(str(value))
        case list():
            return json.dumps(list(map(as_text, value)), ensure_ascii=False)
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case _:
            return str(value)
