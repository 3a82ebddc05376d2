"""Whether a sample was large enough, by the criteria of Riley and others (BMJ 2020)."""

import math
from itertools import combinations

import numpy as np

from ml.cohort.cohort import Schema
from ml.evaluation.scored import Scored
from ml.types import Frozen

SHRINKAGE = 0.9
_ASSUMED_SHARE = 0.15  # Of the largest possible R², as Riley advises where little is known.


class SampleSize(Frozen):
    patients: int
    needed: int
    parameters: int
    is_enough: bool
    verdict: str


def largest_r_squared(prevalence: float) -> float:
    return 1 - math.exp(2 * (prevalence * math.log(prevalence) + (1 - prevalence) * math.log(1 - prevalence)))


def riley_criteria(r_squared: float, parameters: int, prevalence: float) -> tuple[int, int, int]:
    """The patients needed for little shrinkage, little optimism, and a precise overall risk."""

    def for_shrinkage(shrinkage: float) -> int:
        return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - r_squared / shrinkage)))

    return (
        for_shrinkage(SHRINKAGE),
        for_shrinkage(r_squared / (r_squared + 0.05 * largest_r_squared(prevalence))),
        math.ceil((1.96 / 0.05) ** 2 * prevalence * (1 - prevalence)),
    )


def judge_sample_size(schema: Schema, scored: Scored, patients: int) -> SampleSize:
    parameters = sum(max(feature.levels - 1, 1) for feature in schema.variables)
    needed = 0
    for pair in combinations(np.unique(scored.labels), 2):
        rows = scored[np.isin(scored.labels, pair)]
        prevalence = float(np.mean(rows.labels == pair[0]))
        own = rows.probabilities[np.arange(len(rows.labels)), rows.labels] / rows.probabilities[:, pair].sum(axis=1)
        most = largest_r_squared(prevalence)
        cox_snell = 1 - (1 - most) * math.exp(-2 * np.log(own).mean())
        for_pair = max(riley_criteria(max(cox_snell, _ASSUMED_SHARE * most), parameters, prevalence))
        needed = max(needed, math.ceil(for_pair * len(scored.labels) / len(rows.labels)))
    finding = "meet" if patients >= needed else "fall short of"
    verdict = (
        f"{patients:,} patients {finding} the {needed:,} that Riley's criteria ask for a regression with "
        f"{parameters:,} parameters. For a network that is a floor."
    )
    return SampleSize(
        patients=patients, needed=needed, parameters=parameters, is_enough=patients >= needed, verdict=verdict
    )
