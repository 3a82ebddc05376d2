"""SPSS, Stata and SAS files, with their value labels and declared missing codes."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyreadstat

from ml.cells import words
from ml.cells.values import as_text
from ml.messages import InputError, Notice, listing, quote
from ml.tables.header import name_columns
from ml.tables.options import ReadOptions
from ml.tables.table import Cells, Table

Value = float | str


def read_spss(data: bytes, options: ReadOptions) -> Table:
    return _read(partial(pyreadstat.read_sav, user_missing=True), "SPSS", data, options)


def read_stata(data: bytes, options: ReadOptions) -> Table:
    return _read(pyreadstat.read_dta, "Stata", data, options)


def read_sas(data: bytes, options: ReadOptions) -> Table:
    return _read(pyreadstat.read_sas7bdat, "SAS", data, options)


def read_sas_transport(data: bytes, options: ReadOptions) -> Table:
    return _read(pyreadstat.read_xport, "SAS transport", data, options)


def _read(reader: Callable[..., Any], program: str, data: bytes, options: ReadOptions) -> Table:
    read = partial(reader, encoding=options.encoding, output_format="dict")
    limits = options.limits
    try:
        _, outline = read(io.BytesIO(data), metadataonly=True)
        limits.check_shape(outline.number_rows or 0, outline.number_columns)
        # Some files do not state their length.
        most_rows = min(limits.max_rows, limits.max_bytes // max(outline.number_columns, 1))
        stored, metadata = read(io.BytesIO(data), row_limit=most_rows + 1)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError):
        raise InputError(
            "unreadable_file", f"The {program} file is damaged, or its text needs another `encoding`."
        ) from None

    table = Table({})
    for name, (variable, values) in zip(name_columns(list(stored), table), stored.items(), strict=True):
        limits.check_shape(len(values), len(stored))
        present = {value for value in values if as_text(value).strip()}
        kept_bytes = metadata.variable_storage_width.get(variable, 8) if program.startswith("SAS") else 8
        if typed := {value: short for value in present if (short := _as_typed(value, kept_bytes)) != value}:
            values, present = [typed.get(each, each) for each in values], {typed.get(each, each) for each in present}
        labels = metadata.variable_value_labels.get(variable, {})
        declared = _declared_missing(present, labels, metadata.missing_ranges.get(variable, []))
        if declared:
            table.declared_missing[name] = sorted(map(as_text, declared))
            message = f"The file marks {listing(table.declared_missing[name])} as missing."
            table.notices.append(Notice(code="declared_missing", column=name, message=message))
        labels = _usable_labels(name, present - declared, labels, table.notices)
        table.columns[name] = Cells.of(as_text(labels.get(value, value)) for value in values)
    return table


def _as_typed(value: Value, kept_bytes: int) -> Value:
    """Stata's `float` and SAS's short numbers hold 250.1 as 250.10000610351562 or 250.0999755859375."""
    if not isinstance(value, float) or value.is_integer() or not abs(value) < 1e38:
        return value
    if 2 < kept_bytes < 8:
        lost = abs(value) * 2.0 ** (12 - 8 * kept_bytes)
        shorter = (float(f"{value:.{digits}g}") for digits in range(1, 18))
        return next(each for each in shorter if abs(each - value) <= lost)
    single = np.float32(value)
    return float(str(single)) if float(single) == value else value


def _declared_missing(present: set[Value], labels: dict[Value, str], ranges: list[dict[str, Any]]) -> set[Value]:
    in_range = {
        value
        for value in present
        for span in ranges
        if isinstance(value, type(span["lo"])) and span["lo"] <= value <= span["hi"]
    }
    single = {span["lo"] for span in ranges if span["lo"] == span["hi"]}
    unrecorded = {value for value in present if words.fold(labels.get(value, "")) in words.NOT_RECORDED}
    return in_range | single | unrecorded


def _usable_labels(name: str, values: set[Value], labels: dict[Value, str], notices: list[Notice]) -> dict[Value, str]:
    used = {value: labels[value] for value in sorted(values & labels.keys(), key=as_text)}
    if not used:
        return {}
    pairs = listing(f"{as_text(value)} is {quote(label)}" for value, label in used.items())
    # A scale labelled only at its ends is still a scale, and two codes with one label are still two.
    if len({words.fold(label) for label in used.values()}) < len(values):
        message = f"Not every value has a label of its own ({pairs}), so the stored values are used."
        notices.append(Notice(code="labels_unused", column=name, message=message))
        return {}
    notices.append(Notice(code="value_labels", column=name, message=f"Values are read as their labels: {pairs}."))
    return used
