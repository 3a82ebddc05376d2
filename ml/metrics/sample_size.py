"""Whether a sample was large enough, by the criteria of Riley and others (BMJ 2020)."""

import math
from itertools import count
from typing import Self

from ml.types import Frozen

FLOOR = " For a network or for trees that is a floor."
SHRINKAGE = 0.9
ASSUMED_SHARE = 0.15  # Of the largest possible R², as Riley advises where little is known.
_OPTIMISM = 0.05


class SampleSize(Frozen):
    patients: int
    needed: int
    parameters: int
    is_enough: bool
    verdict: str

    @classmethod
    def of(cls, patients: int, needed: int, parameters: int) -> Self:
        finding = "meet" if patients >= needed else "fall short of"
        verdict = (
            f"{patients:,} patients {finding} the {needed:,} that Riley's criteria ask for a regression with "
            f"{parameters:,} parameters.{FLOOR}"
        )
        return cls(
            patients=patients, needed=needed, parameters=parameters, is_enough=patients >= needed, verdict=verdict
        )


def largest_r_squared(prevalence: float) -> float:
    return 1 - math.exp(2 * (prevalence * math.log(prevalence) + (1 - prevalence) * math.log(1 - prevalence)))


def riley_criteria(
    r_squared: float, parameters: int, prevalence: float, largest: float | None = None
) -> tuple[int, int, int]:
    """The patients needed for little shrinkage, little optimism, and a precise overall risk."""

    def for_shrinkage(shrinkage: float) -> int:
        return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - r_squared / shrinkage)))

    return (
        for_shrinkage(SHRINKAGE),
        for_shrinkage(r_squared / (r_squared + _OPTIMISM * (largest or largest_r_squared(prevalence)))),
        math.ceil((1.96 / 0.05) ** 2 * prevalence * (1 - prevalence)),
    )


def riley_criteria_for_a_number(r_squared: float, parameters: int) -> tuple[int, int, int]:
    """The patients needed for little shrinkage, little optimism, and a precise residual spread."""
    r_squared = min(max(r_squared, ASSUMED_SHARE), 0.99)

    def shrinkage(patients: int) -> float:
        apparent = (r_squared * (patients - parameters - 1) + parameters) / (patients - 1)
        return 1 + (parameters - 2) / (patients * math.log(1 - apparent))

    return (
        next(patients for patients in count(parameters + 2) if shrinkage(patients) >= SHRINKAGE),
        math.ceil(1 + parameters * (1 - r_squared) / _OPTIMISM),
        234 + parameters,
    )
