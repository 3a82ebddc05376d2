"""Synthetic tables for the tests."""

import csv
import io

import numpy as np

from ml.cohort.building import build_cohort
from ml.cohort.spec import CohortSpec
from ml.tables.reading import read_table

PATIENT = {"age": 71, "crp": 14.5, "smoker": True, "ward": "ICU"}


def clinic(rows=240, seed=0, shift=0.0):
    """Columns in which the outcome follows age, crp and smoking, and a tenth of crp and smoker is missing."""
    random = np.random.default_rng(seed)
    age, crp = random.integers(30, 90, rows), np.round(random.gamma(2, 5, rows) + 0.1, 1)
    smoker = random.random(rows) < 0.4
    logit = (age - 62) / 12 + (crp - 10) / 7 + 1.2 * smoker - 1 + shift
    return {
        "record_no": [f"R{seed}-{number:05}" for number in range(rows)],
        "age": age.tolist(),
        "crp": [None if gap else value for value, gap in zip(crp.tolist(), random.random(rows) < 0.1, strict=True)],
        "smoker": np.where(random.random(rows) < 0.1, None, np.where(smoker, "yes", "no")).tolist(),
        "ward": random.choice(["ICU", "surgery", "medicine"], rows).tolist(),
        "outcome": np.where(random.random(rows) < 1 / (1 + np.exp(-logit)), "ill", "well").tolist(),
    }


def hospitals(rows=200):
    """Three centres, of which the west's patients are far sicker than their features show."""
    parts = [clinic(rows, seed=20 + at, shift=shift) for at, shift in enumerate((0, 0, 2.5))]
    days = np.datetime64("2020-01-01") + np.random.default_rng(0).permutation(3 * rows)
    return joined(*parts) | {
        "centre": np.repeat(["north", "south", "west"], rows).tolist(),
        "admitted": list(map(str, days)),
    }


def joined(*tables):
    return {name: [value for table in tables for value in table[name]] for name in tables[0]}


def rows_of(columns, chosen):
    return {name: [values[row] for row in chosen] for name, values in columns.items()}


def numeric(values, labels):
    return {**{f"x{at}": column.round(4).tolist() for at, column in enumerate(values.T)}, "outcome": list(labels)}


def as_csv(columns, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue().encode(encoding)


def cohort_of(columns, /, target="outcome", **spec):
    data = columns if isinstance(columns, bytes) else as_csv(columns)
    return build_cohort(read_table(data), CohortSpec(target=target, **spec))
