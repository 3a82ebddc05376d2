"""JSON: a list of records, a record to a line, or a table as pandas writes it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ml.cells.values import as_text
from ml.messages import InputError, quote
from ml.tables.header import name_columns
from ml.tables.options import ReadOptions
from ml.tables.table import Cells, Table

START = re.compile(r'(\[\s*)?\{\s*("[^"]*"\s*:|\})|\[\s*(\]\s*$|\[\s*["0-9])')

Fields = dict[str, Any]


def read_records(text: str, options: ReadOptions) -> Table:
    try:
        documents = list(_documents(text.strip()))
        if len(documents) == 1 and _is_split(documents[0]):
            return _read_split(documents[0]["columns"], documents[0]["data"], options)
        records = [dict(_flattened(record)) for record in _find_records(documents)]
    except RecursionError:
        raise InputError("unreadable_file", "The JSON is nested too deeply.") from None
    except ValueError as error:
        place = f" on line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError("unreadable_file", f"The JSON is damaged{place}, or cut short.") from None
    fields = list(dict.fromkeys(name for record in records for name in record))
    # A null in place of a nested record is no column of its own.
    parents = {name.rpartition(".")[0] for name in fields}
    fields = [name for name in fields if name not in parents or any(each.get(name) is not None for each in records)]
    options.limits.check_shape(len(records), len(fields))
    table = Table({})
    for name, field in zip(name_columns(fields, table), fields, strict=True):
        table.columns[name] = Cells.of(as_text(record.get(field)) for record in records)
    return table


def _is_split(whole: Any) -> bool:
    if not isinstance(whole, dict) or not isinstance(whole.get("columns"), list):
        return False
    return isinstance(whole.get("data"), list) and not _are_records(whole["data"])


def _read_split(names: list[Any], rows: list[Any], options: ReadOptions) -> Table:
    """Column by column, since the client sends whole DataFrames this way."""
    if not all(isinstance(row, list) and len(row) == len(names) for row in rows):
        raise InputError("ragged_row", "A row of the JSON's `data` does not have a cell for each of its `columns`.")
    options.limits.check_shape(len(rows), len(names))
    table, columns = Table({}), _without_repeats(list(zip(map(as_text, names), zip(*rows, strict=True), strict=True)))
    for name, cells in zip(name_columns(list(columns), table), columns.values(), strict=True):
        kinds = set(map(type, cells))
        if dict in kinds or (list in kinds and any(map(_holds_records, cells))):
            raise InputError("nested_column", f"Field {quote(name)} holds records, not cells.")
        table.columns[name] = Cells.of(map(as_text, cells))
    return table


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, list | dict) for item in value)


def _documents(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(object_pairs_hook=_without_repeats), 0
    while end < len(text):
        document, end = decoder.raw_decode(text, end)
        yield document
        while text[end : end + 1].isspace():
            end += 1


def _without_repeats(pairs: list[tuple[str, Any]]) -> Fields:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise InputError("duplicate_column", "A record of the JSON has two fields of one name. Rename one of them.")
    return fields


def _find_records(documents: list[Any]) -> list[Fields]:
    whole = documents[0] if len(documents) == 1 else documents
    if isinstance(whole, list):
        if not _are_records(whole):
            raise InputError("unreadable_file", "The JSON is not a list of records, one for each patient.")
        return whole
    wrapped = [name for name, value in whole.items() if isinstance(value, list) and value and _are_records(value)]
    if len(wrapped) == 1:
        return list(whole[wrapped[0]])
    values = list(whole.values())
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    if values and _are_records(values):
        if not all(key.isdecimal() for key in values[0]):
            return [{"row_name": name} | record for name, record in whole.items()]
        rows = dict.fromkeys(key for column in values for key in column)
        return [{name: column.get(key) for name, column in whole.items()} for key in rows]
    return [whole]


def _are_records(values: list[Any]) -> bool:
    return all(isinstance(value, dict) for value in values)


def _flattened(record: Fields, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif _holds_records(value):
            raise InputError("nested_column", f"Field {quote(prefix + name)} holds lists of records, not cells.")
        else:
            yield prefix + name, value
