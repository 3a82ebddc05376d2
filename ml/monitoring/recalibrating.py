"""A recalibration, with the baseline of the patients that it was made for."""

from dataclasses import dataclass

from ml.cohort.cohort import Rows
from ml.evaluation import validation
from ml.model.bundle import Bundle
from ml.monitoring.baseline import Baseline, baseline_of
from ml.outcomes.scored import Scored


@dataclass(frozen=True)
class Recalibrated(validation.Recalibrated):
    baseline: Baseline


def recalibrate(bundle: Bundle, scored: Scored, rows: Rows) -> Recalibrated:
    result = validation.recalibrate(bundle, scored, rows)
    return Recalibrated(
        **vars(result), baseline=baseline_of(bundle.manifest.with_gaps(result.gaps), rows.values, result.scored)
    )
