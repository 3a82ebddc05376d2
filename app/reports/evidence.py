"""All that a report is made from, and what it comes to in plain words."""

from dataclasses import dataclass

from app.records import ValidationSummary, VersionRecord
from ml.evaluation.performance import ClassPerformance, Performance
from ml.evaluation.subgroups import Subgroup
from ml.evaluation.validation import Validation

MOST_PLOTTED_CLASSES = 12


@dataclass(frozen=True)
class Evidence:
    name: str
    version: int
    record: VersionRecord
    performance: Performance
    subgroups: list[Subgroup]
    validation: Validation | None = None
    validated_on: ValidationSummary | None = None

    @property
    def plotted_classes(self) -> list[ClassPerformance]:
        examined = [each for each in self.performance.by_class if each.curves]
        largest = sorted(examined, key=lambda each: -each.rows)[:MOST_PLOTTED_CLASSES]
        return [each for each in examined if each in largest]

    @property
    def verdict(self) -> list[tuple[str, bool, str]]:
        """For each question: its heading, whether the answer is reassuring, and the answer."""
        findings = [self._ranking(), self._calibration()]
        if self.validation is None:
            size = self.record.sample_size
            findings.append(("Sample size", size.is_enough, size.verdict))
            if comparison := self.record.comparison:
                findings.append(("Beside a simple model", not comparison.simple_model_is_as_good, comparison.verdict))
        return findings

    def _ranking(self) -> tuple[str, bool, str]:
        heading, auroc = "Telling patients apart", self.performance.metrics["auroc"]
        if auroc.low <= 0.5:
            return heading, False, "The model has not been shown to do better than chance. Do not use it."
        pair = (
            "with the outcome and one without" if self.record.table.positive_class else "of a class and one outside it"
        )
        answer = (
            f"Given a patient {pair}, the model gives the first the higher risk {auroc.value:.0%} of the time "
            f"(95% interval {auroc.low:.0%} to {auroc.high:.0%}). Chance would be 50%."
        )
        return heading, auroc.value >= 0.7, answer

    def _calibration(self) -> tuple[str, bool, str]:
        heading, faults, judged = "Trusting the risks", [], False
        for each in self.performance.by_class:
            slope, level = each.metrics.get("calibration_slope"), each.metrics.get("observed_over_expected")
            judged |= bool(slope and level)
            if level and not level.low <= 1 <= level.high:
                faults.append(f"for {each.name} they are too {'low' if level.value > 1 else 'high'} on average")
            if slope and not slope.low <= 1 <= slope.high:
                faults.append(f"for {each.name} they are too {'cautious' if slope.value > 1 else 'extreme'}")
        if faults:
            return heading, False, f"Predicted risks depart from what happened: {'; '.join(faults[:6])}."
        if not judged:
            return heading, False, "The classes overlap too little for calibration to be estimated."
        return (
            heading,
            True,
            "Predicted risks agree with how often the outcome happened, as far as these rows can tell.",
        )
