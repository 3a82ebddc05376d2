"""A correction takes effect or is refused. None is accepted and then ignored."""

import re
from collections.abc import Collection, Iterable, Mapping

from ml.cells import quantities, words
from ml.columns.profiling import Column, ColumnOverride, read_columns
from ml.messages import InputError, Notice, listing, quote, suggestion
from ml.tables.table import Table

_SEPARATORS = re.compile(r"[,;，；、/|\s]+")


def read_corrected(table: Table, corrections: Mapping[str, ColumnOverride]) -> tuple[dict[str, Column], list[Notice]]:
    """Before there is a job, to show what its corrections would do."""
    check_names(table.columns, {"columns": corrections})
    notices = check_missing_codes(table, corrections)
    columns = read_columns(table, corrections)
    for name, correction in corrections.items():
        check_effect(columns[name], correction, set_apart_as=None)
    return columns, notices


def check_names(
    columns: Collection[str], names_by_field: Mapping[str, Iterable[str | None]], whose: str = "the table's columns"
) -> None:
    for field, names in names_by_field.items():
        for name in names:
            if name is not None and name not in columns:
                hint = suggestion(name, columns)
                raise InputError("unknown_column", f"`{field}` names {quote(name)}, which is not among {whose}. {hint}")


def check_missing_codes(table: Table, corrections: Mapping[str, ColumnOverride]) -> list[Notice]:
    """A code that no cell holds is pointed out and kept, since a later patient may have it."""
    notices = []
    for name, correction in corrections.items():
        if not correction.missing:
            continue
        folded = set(map(words.fold, table.columns[name].distinct))
        held = {*map(words.by_value, folded), *map(quantities.number_part, folded)}
        unused = [code for code in correction.missing_codes if words.key(code) not in held]
        for code in unused:
            parts = [part for part in _SEPARATORS.split(code) if part]
            if len(parts) > 1 and any(words.key(part) in held for part in parts):
                raise _refusal(
                    name,
                    f"No cell is {quote(code)}. If that is {' and '.join(map(quote, parts))}, give each as a missing "
                    "code of its own. On the page, put a semicolon between them.",
                )
        if unused:
            message = f"No cell is {listing(map(quote, unused))}, so that missing code changed nothing in this table."
            notices.append(Notice(code="unused_missing_code", column=name, message=message))
    return notices


def check_effect(column: Column, correction: ColumnOverride, set_apart_as: str | None) -> None:
    """`set_apart_as` is the field of the job that keeps this column from being a feature, if any."""
    name, kind = column.profile.name, column.profile.kind
    if (correction.decimal or correction.unit) and kind not in ("number", "empty"):
        field = "decimal" if correction.decimal else "unit"
        raise _refusal(name, f"`{field}` is for numbers, and its kind is {kind}. Set its `kind` to number too.")
    if not correction.confirmed or set_apart_as == "compare_with":
        return
    if set_apart_as:
        raise _refusal(name, f"It is confirmed as a feature, but also named in `{set_apart_as}`. Choose one.")
    if column.feature is None and not column.doubt:
        way = "number, for a count of days" if kind == "date" else "number or category"
        raise _refusal(name, f"Confirming it does not make it a feature. To train on it, set its `kind` to {way}.")


def _refusal(name: str, reason: str) -> InputError:
    return InputError("wrong_correction", f"Column {quote(name)}: {reason}")
