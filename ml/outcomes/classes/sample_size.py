"""Riley's criteria for every pair of classes."""

import math
from itertools import combinations

import numpy as np

from ml.metrics.sample_size import ASSUMED_SHARE, SampleSize, largest_r_squared, riley_criteria
from ml.outcomes.scored import Scored


def judge_sample_size(scored: Scored, parameters: int, patients: int) -> SampleSize:
    needed = 0
    for pair in combinations(np.unique(scored.labels), 2):
        rows = scored[np.isin(scored.labels, pair)]
        prevalence = float(np.mean(rows.labels == pair[0]))
        own = rows.probabilities[np.arange(len(rows.labels)), rows.labels] / rows.probabilities[:, pair].sum(axis=1)
        most = largest_r_squared(prevalence)
        cox_snell = 1 - (1 - most) * math.exp(-2 * np.log(own).mean())
        for_pair = max(riley_criteria(max(cox_snell, ASSUMED_SHARE * most), parameters, prevalence))
        needed = max(needed, math.ceil(for_pair * len(scored.labels) / len(rows.labels)))
    return SampleSize.of(patients, needed, parameters)
