"""Whether a sample was large enough, by the criteria of Riley and others (BMJ 2020)."""

import math

from ml.types import Frozen

SHRINKAGE = 0.9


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
