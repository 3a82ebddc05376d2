"""The kind of outcome that a column seems to be, for a person to confirm. A job never acts on it unasked."""

import re
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ml.cells import words
from ml.cohort import hindsight
from ml.cohort.corrections import check_names
from ml.cohort.spec import CohortSpec
from ml.columns.choices import find_separators
from ml.columns.names import name_words
from ml.columns.profiling import Column, read_columns, survey_column
from ml.columns.survey import Survey, commonest, in_natural_order
from ml.outcomes.kinds import adverse_among, order_by_value
from ml.tables.table import Table

_MOST_VALUES = 40  # That a person can be asked about, one by one.
_MOST_STATUSES = 12
_RANKED_NAME = re.compile(r"\b(stage|grade|severity|score|rankin|mrs|nyha|ecog|stadium)\b|分期|分级|程度")
_CENSORED = re.compile(r"censor(ed)?|alive|lost( to follow.?up)?|删失|存活|失访")
_PREFIX = re.compile(r"(stage|grade|class|nyha|stadium) ?")
_SCALES = (
    ("none", "absent", "no", "normal", "minimal", "mild", "moderate", "severe", "very severe", "critical", "fatal"),
    ("very low", "low", "medium", "intermediate", "moderate", "high", "very high"),
    ("very poor", "poor", "fair", "average", "good", "very good", "excellent"),
    ("never", "rarely", "sometimes", "often", "always"),
    ("0", "i", "1", "ii", "2", "iii", "3", "iv", "4", "v", "5"),
    ("无", "正常", "轻", "轻度", "中", "中度", "重", "重度", "极重度"),
)


@dataclass(frozen=True)
class Proposal:
    kind: str
    target: str
    values: list[str] = field(default_factory=list)  # The target's.
    has_order: bool = False  # Whether those rise.
    event: str | None = None
    times: dict[str, str] = field(default_factory=dict)  # Columns, as `time` or as `start` and `end`.

    def meaning(self, value: str) -> str:
        """As the end of follow-up, or nothing where its words do not say."""
        if self.event is not None:
            return "event" if value == self.event else "censored"
        return "censored" if _CENSORED.fullmatch(words.key(value)) else ""


def propose(table: Table, spec: CohortSpec) -> Proposal:
    check_names(table.columns, {"target": [spec.target]})
    survey = survey_column(table, spec.target, spec.columns.get(spec.target))
    if find_separators(survey):
        return Proposal("labels", spec.target)
    values = _values(survey) if len(survey.folded) <= _MOST_VALUES else []
    order = _order(values) if len(values) > 2 else None
    own = partial(Proposal, target=spec.target, values=order or values, has_order=order is not None)
    if len(survey.scans) > _MOST_STATUSES and len(survey.scans) > 0.9 * len(survey.folded):
        return _with_its_status(table, spec) or own("number")
    event = adverse_among(values, spec.target)
    if 0 < len(values) <= _MOST_STATUSES and (times := _times(table, spec, survey)) is not None:
        return own("time_to_event", event=event, times=times)
    may_be_codes = survey.scans.keys() == survey.folded.keys() and not _RANKED_NAME.search(name_words(spec.target))
    return own("ordered" if order and not may_be_codes else "classes", event=event)


def _with_its_status(table: Table, spec: CohortSpec) -> Proposal | None:
    """Where the time was chosen as the target."""
    endpoints = [name for name in table.columns if hindsight.names_an_endpoint(name) and name not in spec.exclude]
    status = hindsight.partner_of(spec.target, endpoints) if hindsight.names_a_time(spec.target) else None
    values = _values(survey_column(table, status, spec.columns.get(status))) if status else []
    if status is None or len(values) > _MOST_STATUSES:
        return None
    return Proposal("time_to_event", status, values, event=adverse_among(values, status), times={"time": spec.target})


def _values(survey: Survey) -> list[str]:
    return in_natural_order(map(commonest, survey.spellings.values()))


def _order(values: list[str]) -> list[str] | None:
    if by_value := order_by_value(values):
        return by_value
    keys = {value: _PREFIX.sub("", words.key(value)) for value in values}
    scale = next((each for each in _SCALES if set(keys.values()) <= set(each)), None)
    return (scale and sorted(values, key=lambda value: scale.index(keys[value]))) or None


def _times(table: Table, spec: CohortSpec, target: Survey) -> dict[str, str] | None:
    """None where nothing looks like follow-up. A column is left out where several could be meant."""

    def is_open(name: str) -> bool:
        is_confirmed = name in spec.columns and spec.columns[name].confirmed
        return name != spec.target and name not in spec.exclude and not is_confirmed

    corrections = {name: each for name, each in spec.columns.items() if name != spec.target}
    columns: dict[str, Column] = {
        name: each for name, each in read_columns(table, corrections).items() if is_open(name)
    }
    known = target.levels >= 0
    variables = {
        variable: values[known]
        for name, column in columns.items()
        if column.feature
        for variable, values in zip(
            column.feature.variables, column.feature.read_column(table.columns[name]).T, strict=True
        )
    }
    if found := hindsight.follow_up_times(spec.target, variables, np.asarray(target.levels[known])):
        time = hindsight.partner_of(spec.target, found)
        return {} if time is None else {"time": time}
    dates = [name for name, column in columns.items() if column.profile.kind == "date"]
    ends = [name for name in dates if hindsight.names_a_follow_up(name)]
    if not ends or len(dates) == len(ends) or not hindsight.names_a_status(spec.target):
        return None
    starts = [name for name in dates if name not in ends]
    return {role: names[0] for role, names in (("start", starts), ("end", ends)) if len(names) == 1}
