"""Synthetic tables for the tests."""

import csv
import io

import numpy as np

from ml.cohort.building import build_cohort
from ml.cohort.spec import CohortSpec
from ml.learners.base import load
from ml.options import TrainingOptions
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


def syndromes(rows, seed=0):
    """A column for each of the readers that give more than a plain value. The outcome follows one symptom."""
    random = np.random.default_rng(seed)
    ticked = [random.permutation(["thirst", "fatigue", "cough", "itch"])[: random.integers(1, 4)] for _ in range(rows)]
    return {
        "symptoms": list(map(";".join, ticked)),
        "weight": [f"{each} kg" for each in random.integers(50, 100, rows)],
        "bp": [f"{high}/{low}" for high, low in random.integers([100, 60], [170, 100], (rows, 2))],
        "protein": random.choice(["-", "+", "++", "+++"], rows).tolist(),
        "crp": [each if each > 3 else "undetectable" for each in random.gamma(2, 5, rows).round(1).tolist()],
        "outcome": ["ill" if ("thirst" in each) != (random.random() < 0.08) else "well" for each in ticked],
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


def learner_for(cohort, **chosen):
    options = TrainingOptions(**{"model": "swin"} | chosen)
    return load(options.model)(options.model, options, cohort.schema, len(cohort.rows))


TIME_TO_EVENT = {
    "kind": "time_to_event",
    "time": "days",
    "event": ["relapse"],
    "censored": ["well"],
    "competing": ["died"],
    "horizons": [365, 1000],
}
GRADES = ["none", "mild", "moderate", "severe"]
OUTCOMES = {
    "time_to_event": TIME_TO_EVENT,
    "number": {"kind": "number"},
    "ordered": {"kind": "ordered", "order": GRADES},
    "labels": {"kind": "labels"},
}


def of_kind(kind, rows=300, seed=0, shift=0.0):
    """The clinic's columns, with an outcome of that kind that rises with age and crp. A smoker's number varies more."""
    columns, random = clinic(rows, seed), np.random.default_rng([seed, 1])
    age, crp = np.array(columns["age"]), np.array([10 if each is None else each for each in columns["crp"]])
    smoker = np.array(columns["smoker"]) == "yes"
    severity = (age - 60) / 20 + (crp - 10) / 12 + shift
    if kind == "time_to_event":
        ends = [
            random.exponential(1500 * np.exp(-severity)),
            random.exponential(4000, rows),
            random.uniform(0, 3000, rows),
        ]
        status = np.array(["relapse", "died", "well"])[np.argmin(ends, axis=0)]
        return columns | {"days": np.min(ends, axis=0).astype(int).tolist(), "outcome": status.tolist()}
    if kind == "number":
        values = 100 + 10 * severity + random.normal(size=rows) * np.where(smoker, 12, 3)
        return columns | {"outcome": values.round(1).tolist()}
    if kind == "ordered":
        grades = np.digitize(1.5 * severity + random.logistic(size=rows), [-1.5, 0, 1.5])
        return columns | {"outcome": np.array(GRADES)[grades].tolist()}
    logits = {"damp heat": 1.5 * severity, "blood stasis": 3 * smoker - 1.5 + shift, "qi deficiency": -severity - 1}
    has = {name: logit + random.logistic(size=rows) > 0 for name, logit in logits.items()}
    lists = [random.permutation([name for name in has if has[name][row]]) for row in range(rows)]
    return columns | {"outcome": ["; ".join(each) or "none" for each in lists]}
