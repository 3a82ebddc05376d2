"""What an answer says, whatever its kind, for a RiskAssessment or a card."""

from dataclasses import dataclass
from datetime import datetime

from app.core.templating import fine_percent, number
from app.records.reading import Found
from ml.outcomes.base import Outcome
from ml.prediction.answers import NumberPrediction, Prediction, TimeToEventPrediction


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
            event, unit = " or ".join(definition["event"]), definition["unit"] or "units of time"
            return [
                Figure(
                    event,
                    f"{fine_percent(each.risk)} risk that {target} is {event} by {each.horizon:g} {unit}",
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
        warnings = [
            f"{each.column}: {each.message}" if each.column else each.message for each in self.prediction.warnings
        ]
        return ["The record says that this patient has died."] * self.has_died + warnings


def as_markdown(text: str) -> str:
    """So that a name or a cell can be neither a link, an image nor a tag."""
    return "".join(f"\\{each}" if each in "\\`*_[]<>!#|~&:@" else each for each in " ".join(text.split())).replace(
        "www.", "www\\."
    )
