"""Messages name the API's fields. A page says the same with the names of its own controls."""

import re

CONTROLS = {
    "name": "Model name", "target": "Outcome", "outcome": "Its kind", "group": "Group by patient", "site": "Site",
    "date": "Date", "independent_rows": "Rows that look alike", "positive_class": "Positive class",
    "healthy_class": "Healthy class", "threshold": "Decision threshold", "exclude_classes": "Classes to leave out",
    "time": "Follow-up time", "start": "Or from the date", "end": "To the date", "horizons": "Risks wanted by",
    "header": "Header row", "header_row": "Header's line",
}  # fmt: skip
OF_A_COLUMN = {
    "kind": "Kind", "unit": "Unit", "decimal": "Kind", "missing": "Also means missing", "exclude": "Use",
    "rename": "Use", "confirmed": "Use", "compare_with": "Use", "columns": "How each column was read",
}  # fmt: skip

_PHRASES = (
    (r'send it again with \{"confirmed": true\}', "tick “Confirmed” and send it again"),
    (
        r'set \{"confirmed": true\}( for (?:it|that column))?(?: under `columns`)?',
        r"choose “use, confirmed”\1 under Use",
    ),
    (
        r"([Nn])ame (it|one|each such column) in `exclude`",
        lambda m: f"{'C' if m[1] == 'N' else 'c'}hoose “exclude” for {m[2]} under Use",
    ),
    (r"say so in `rename`", "say so under Use"),
    (r"list it under `columns`", "list it under `missing`"),
    (r",? under (?:the job's )?`columns`", ""),
    (r'`decimal` to "\." or ","', "`kind` to “decimal point” or “decimal comma”"),
    (r"`independent_rows` to true", "`independent_rows` to “are independent rows”"),
    (r"`header` to true(.*?) to false", r"`header` to “present”\1 to “absent”"),
    (r'\{"kind": "time_to_event".*?\}\.', "“the time to an event”."),
    (r"an `outcome` of the kind time_to_event", "“the time to an event” as its kind"),
    (r'\{"kind": "labels"\}', "“several labels at once”"),
    (r'\{"kind": "number"\}', "“a number”"),
    (r'\{"kind": "classes"\}', "“one of several classes”"),
    (r"\(`model: (\w+)`\)", r"(the model \1, under Methods)"),
    (r"`compare_with` names", "The score to compare with is"),
    (r"under `event`, `censored` or `competing`", "as the event, censored or competing"),
    (r"`event` names", "is marked as the event"),
    (r"Check `event`", "Check which value is the event"),
    (r"`(?:options|body)`: (?=`)", ""),
    (r"^Patient 1\. (?:Field )?", ""),
    (r"Input should be", "it should be"),
    (r", unable to parse string as an? \w+", ""),
)
_FIELD = re.compile(r"`((?:\w+\.)*?)([a-z_]+)(?:\.\d+)?`")


def in_page_words(message: str) -> str:
    for pattern, words in _PHRASES:
        message = re.sub(pattern, words, message)
    return _FIELD.sub(lambda found: f"“{_label(found[2])}”", message)


def fields_named(message: str) -> list[str]:
    return [found[2] for found in _FIELD.finditer(message)]


def _label(field: str) -> str:
    return CONTROLS.get(field) or OF_A_COLUMN.get(field) or field.replace("_", " ").capitalize()
