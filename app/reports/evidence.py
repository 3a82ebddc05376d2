"""All that a report is made from."""

from dataclasses import dataclass
from functools import cached_property

from app.core.kinds import WORDINGS, Wording
from app.registry.records import ValidationSummary, VersionRecord
from app.reports import verdict
from ml.cohort.cohort import RowFlow
from ml.equation.printed import Equation, equation_of
from ml.evaluation.paired import Paired
from ml.evaluation.population import Shift, compare_populations
from ml.evaluation.subgroups import Subgroup
from ml.evaluation.table_one import TableOne
from ml.evaluation.travel import HeldOut
from ml.evaluation.validation import Validation
from ml.messages import Notice
from ml.outcomes.performance import ClassPerformance, Performance

MOST_PLOTTED = 12  # Classes, labels or cuts.


@dataclass(frozen=True)
class Sample:
    """One table's part in a version's life."""

    role: str
    dataset_name: str
    dataset_sha256: str | None
    flow: RowFlow | None
    notices: list[Notice]


@dataclass(frozen=True)
class Evidence:
    name: str
    version: int
    record: VersionRecord
    positive_class: str | None  # The version's own, or the one that the reader asked for.
    performance: Performance
    subgroups: list[Subgroup]
    validation: Validation | None = None
    validated_on: ValidationSummary | None = None
    against: Paired | None = None

    @property
    def verdict(self) -> list[verdict.Finding]:
        outcome = self.record.table.outcome
        own = (
            verdict.of_figures(outcome, self.validation.performance)
            if self.validation
            else verdict.of_version(self.record)
        )
        return [*own, verdict.of_pair(outcome, self.against)] if self.against else own

    @property
    def comparisons(self) -> list[Paired]:
        own = self.record.comparisons if self.is_of_development else []
        return [self.against, *own] if self.against else own

    @cached_property
    def equation(self) -> Equation | None:
        return equation_of(self.record.regression, self.record.table) if self.record.regression else None

    @property
    def predicts_chances(self) -> bool:
        return self.record.table.outcome.linear_form.ratio is not None

    @property
    def table_one(self) -> TableOne | None:
        """Of the rows that the figures are of."""
        return (self.validation or self.record).table_one

    @property
    def is_threshold_tried(self) -> bool:
        """Whether the figures are at a threshold that the version's predictions do not follow."""
        return self.performance.threshold != self.record.summary.threshold

    @property
    def wording(self) -> Wording:
        return WORDINGS[self.record.table.outcome.kind]

    @property
    def samples(self) -> list[Sample]:
        """In order of time. The figures are of the last."""
        record, update = self.record, self.record.recalibration
        flow = update.development_rows if update else record.rows
        samples = [Sample("Development", record.dataset_name, record.dataset_sha256, flow, record.notices)]
        if update:
            samples.append(
                Sample("Recalibration", update.dataset_name, update.dataset_sha256, record.rows, update.notices)
            )
        if self.validation and (table := self.validated_on):
            rows, notices = self.validation.rows, self.validation.notices
            samples.append(Sample("Validation", table.dataset_name, table.dataset_sha256, rows, notices))
        return samples

    @property
    def is_of_development(self) -> bool:
        return self.validation is None and self.record.recalibration is None

    @property
    def shifts(self) -> list[Shift]:
        """How the rows that the figures are of differ from the development rows."""
        if self.validation:
            return self.validation.population
        if self.record.recalibration and self.record.population:
            return compare_populations(self.record.development_population, self.record.population)
        return []

    @property
    def held_out(self) -> list[tuple[str, HeldOut]]:
        """Each site, then the latest patients."""
        if not self.is_of_development:
            return []
        latest = self.record.by_time
        by_site: list[tuple[str, HeldOut]] = [(each.site, each) for each in self.record.by_site]
        return [*by_site, (f"From {latest.first_day}", latest)] if latest else by_site

    @property
    def plotted_classes(self) -> list[ClassPerformance]:
        examined = [each for each in self.performance.by_cut or self.performance.by_class if each.curves]
        largest = sorted(examined, key=lambda each: -each.rows)[:MOST_PLOTTED]
        return [each for each in examined if each in largest]
