"""What an answer says, whatever its kind, for a RiskAssessment or a card."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from app.core.templating import fine_percent, number
from app.records import ucum
from app.records.reading import Found
from ml.outcomes.base import Outcome
from ml.prediction.answers import NumberPrediction, Prediction, TimeToEventPrediction

_OLD = timedelta(days=366)
_MARKUP = re.compile(r"[\\`*\[\]<~&@]|(?<![^\W_])_|_(?![^\W_])|^[#>+-]|:(?=//)|(?<=www)\.")


@dataclass(frozen=True)
class Figure:
    of: str
    text: str
    chance: float | None = None
    horizon: float | None = None


@dataclass(frozen=True)
class Assessed:
    id: str  # That of the audit entry.
    model: str
    version: int
    version_id: str
    intended_use: str | None
    at: datetime
    subject: str
    has_died: bool
    has_failures: bool
    outcome: Outcome
    found: list[Found]
    prediction: Prediction

    @property
    def figures(self) -> list[Figure]:
        """The chief one first. An abstention has none."""
        prediction, target, definition = self.prediction, self.outcome.target, self.outcome.definition
        if prediction.abstention:
            return []
        if isinstance(prediction, NumberPrediction):
            low, high = map(number, prediction.interval)
            value = f"{number(prediction.value)} {getattr(self.outcome, 'unit', None) or ''}".strip()
            return [Figure(target, f"{target}: {value} (90% interval {low} to {high})")]
        if isinstance(prediction, TimeToEventPrediction):
            event, unit = " or ".join(definition["event"]), definition["unit"]
            return [
                Figure(
                    event,
                    f"{fine_percent(each.risk)} risk that {target} is {event} by {_time(each.horizon, unit)}",
                    each.risk,
                    each.horizon,
                )
                for each in prediction.risks
            ]
        positive = self.outcome.summary["positive_class"]
        ranked = sorted(prediction.probabilities.items(), key=lambda item: (item[0] != positive, -item[1]))
        return [
            Figure(name, f"{fine_percent(chance)} chance that {target} is {name}", chance) for name, chance in ranked
        ]

    @property
    def missing(self) -> list[str]:
        reasons = {each.feature: each.reason for each in self.found}
        return [
            f"{name}: {reasons.get(name) or 'its value is not one that the model knows'}."
            for name in self.prediction.imputed
        ]

    @property
    def cautions(self) -> list[str]:
        cautions = ["The record says that this patient has died."] * self.has_died
        cautions += ["The record system could not do all of its searches."] * self.has_failures
        for each in self.prediction.warnings:
            if each.code != "important_gaps":
                cautions.append(f"{each.column}: {each.message}")
            elif not self.prediction.abstention:
                cautions.append(each.message)
        cautions += [f"{each.feature}: its result has no date." for each in self.found if each.is_undated]
        old = (each for each in self.found if each.at and self.at - each.at > _OLD)
        return cautions + [f"{each.feature}: its result is of {each.at:%Y-%m-%d}, over a year ago." for each in old]


def _time(horizon: float, unit: str | None) -> str:
    years = ucum.convert(horizon, unit or "", "a") or 0
    is_in_years = years > 0.99 and abs(years - round(years)) < 0.01
    return f"{round(years)} year{'s' * (years > 1.5)}" if is_in_years else f"{horizon:,g} {unit or 'units of time'}"


def as_markdown(text: str) -> str:
    """So that a name or a cell can be neither a link, an image nor a tag."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
