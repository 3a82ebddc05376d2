"""Logs as JSON lines that never hold a patient's value."""

import json
import logging
import os
import re
import resource
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
job_id: ContextVar[str | None] = ContextVar("job_id", default=None)

# Other libraries put exceptions and data into their messages, so only their templates are kept.
_TRUSTED = ("app", "worker", "uvicorn")
_FRAME = re.compile(r'^  File "(/[^"\n]+\.py)", line ([0-9]+), in (\S+)$', re.MULTILINE)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        is_trusted = record.name.partition(".")[0] in _TRUSTED
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage() if is_trusted else str(record.msg).partition("\n")[0],
            "request_id": request_id.get(),
            "job_id": job_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            entry["exception"] = list(_without_messages(record.exc_info[1]))
        return json.dumps({name: value for name, value in entry.items() if value is not None})


def configure_logging(quiet: bool = False) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in ("app", "worker"):
        logging.getLogger(name).setLevel(logging.WARNING if quiet else logging.INFO)
    warnings.showwarning = _log_warning


def guard_cells() -> None:
    """For a process that holds a table: no core dump, and none of a native library's own output."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.stderr = os.fdopen(os.dup(2), "w")
    configure_logging()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _log_warning(
    message: object, category: type[Warning], filename: str, lineno: int, *_: object, **__: object
) -> None:
    logging.getLogger(__name__).warning("%s at %s:%d", category.__name__, Path(filename).name, lineno)


def _without_messages(error: BaseException) -> Iterator[str]:
    """Types and places only. An exception's text may quote a cell, as Postgres's DETAIL line does."""
    seen: set[int] = set()
    current: BaseException | None = error
    while current is not None and id(current) not in seen:
        seen.add(id(current))
        yield f"{type(current).__module__}.{type(current).__qualname__}"
        for frame in traceback.extract_tb(current.__traceback__)[-12:]:
            yield f"  {Path(*Path(frame.filename).parts[-3:])}:{frame.lineno} in {frame.name}"
        # A task's own process sends its traceback as text.
        for file, line, name in _FRAME.findall(getattr(current, "tb", ""))[-12:]:
            yield f"  {Path(*Path(file).parts[-3:])}:{line} in {name}"
        current = current.__cause__ or current.__context__
