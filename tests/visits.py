"""Synthetic tables of repeat visits, laid out as hospitals keep them. The outcome is noise, drawn once a patient."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Layout:
    likeness: str = "near"  # A key of FEATURES.
    key: str | None = None  # The name of the column that identifies a patient.
    values: str = "run"  # A key of KEYS.
    blanks: str | None = None  # "merged" or "scattered"
    order: str = "shuffled"  # Or by "patient", "visit" or "outcome".
    row_number: str | None = None  # The name of a column that counts the rows.
    patients: int = 150
    most_visits: int = 6

    def __str__(self):
        key = f"{self.key} ({self.values})" if self.key else "no identifier"
        blanks = self.blanks and f"{self.blanks} blanks"
        row_number = self.row_number and f"row number {self.row_number}"
        order = self.order if self.order == "shuffled" else f"by {self.order}"
        size = self.patients != 150 and f"{self.patients} patients"
        return ", ".join(filter(None, (self.likeness, key, blanks, row_number, order, size)))


def _measurements(count, spread):
    def make(random, owner):
        own = random.normal(size=(owner.max() + 1, count))[owner]
        values = 50 + 10 * (own + spread * random.normal(size=own.shape))
        return {f"x{at}": column.round(1) for at, column in enumerate(values.T)}

    return make


def _fixed_traits(random, owner):
    patients = owner.max() + 1
    return {
        "age": random.integers(30, 90, patients)[owner],
        "sex": random.choice(["F", "M"], patients)[owner],
        "height": random.normal(170, 9, patients).round().astype(int)[owner],
        **{f"lab{at}": random.gamma(4, 2, len(owner)).round(1) for at in range(6)},
    }


def _symptoms(random, owner):
    usual = (random.random((owner.max() + 1, 22)) < 0.35)[owner]
    today = usual ^ (random.random(usual.shape) < 0.05)
    return {f"symptom{at}": np.where(column, "yes", "no") for at, column in enumerate(today.T)}


def _buried(random, owner):
    fresh = {f"lab{at}": random.normal(size=len(owner)).round(2) for at in range(30)}
    return _measurements(8, 0.1)(random, owner) | fresh


def _chart(random, owner):
    columns = _fixed_traits(random, owner) | _measurements(4, 0.3)(random, owner)
    return {name: np.where(random.random(len(owner)) < 0.15, None, values) for name, values in columns.items()}


FEATURES = {
    "copies": _measurements(6, 0),
    "near": _measurements(6, 0.1),
    "loose": _measurements(12, 0.5),
    "wide": _measurements(40, 0.8),
    "unrelated": _measurements(6, 100),
    "traits": _fixed_traits,
    "symptoms": _symptoms,
    "gappy": _chart,
    "buried": _buried,
}
KEYS = {
    "run": lambda random, count: np.arange(1, count + 1),
    "sparse": lambda random, count: 10_000 + random.choice(89_999, count, replace=False),
    "long": lambda random, count: 140_000_000 + np.sort(random.choice(3_000_000, count, replace=False)),
    "text": lambda random, count: np.array([f"H{number:05}" for number in random.permutation(5 * count)[:count]]),
    "letters": lambda random, count: np.array(
        ["".join(random.choice(list("bcdfghkmpqrstvw"), 6)) for _ in range(count)]
    ),
}


def visits(layout, seed=0):
    """The columns, and each row's patient."""
    random = np.random.default_rng(seed)
    counts = random.integers(2, layout.most_visits + 1, layout.patients)
    owner = np.repeat(np.arange(layout.patients), counts)
    visit = np.concatenate([np.arange(count) for count in counts])
    outcomes = random.random(layout.patients) < 0.4
    if layout.order == "outcome":
        outcomes.sort()

    columns = {}
    if layout.key:
        hidden = {None: False, "merged": visit > 0, "scattered": random.random(len(owner)) < 0.08}[layout.blanks]
        columns[layout.key] = np.where(hidden, None, KEYS[layout.values](random, layout.patients)[owner])
    columns |= FEATURES[layout.likeness](random, owner)
    columns["outcome"] = outcomes[owner].astype(int)

    order = {"shuffled": random.permutation(len(owner)), "visit": np.argsort(visit, kind="stable")}.get(
        layout.order, np.arange(len(owner))
    )
    numbered = {layout.row_number: list(range(1, len(owner) + 1))} if layout.row_number else {}
    return numbered | {name: values[order].tolist() for name, values in columns.items()}, owner[order]


LAYOUTS = [
    Layout(key="study_id", order="patient"),
    Layout(key="study_id", order="patient", row_number="id"),
    Layout("loose", "study_id", row_number="patient_no"),
    Layout("loose", "hosp_no", "sparse"),
    Layout("traits", "UHID", "text", order="visit"),
    Layout("loose", "patientunitstayid", "long", order="outcome"),
    Layout("traits", "Patientennummer", "sparse"),
    Layout("loose", "NHC", "sparse", order="patient"),
    Layout("gappy", "n° dossier", "text"),
    Layout("symptoms", "prontuário", "long"),
    Layout("loose", "住院号", "text", row_number="序号"),
    Layout("traits", "カルテ番号", "sparse"),
    Layout("near", "номер истории", "run", order="outcome"),
    Layout("loose", "hasta", "letters"),
    Layout("unrelated", "ref", "sparse"),
    Layout("unrelated", "potilas", "run", order="outcome"),
    Layout("loose", "patient_id", blanks="merged", order="patient"),
    Layout("traits", "kod", "text", "merged", "patient"),
    Layout("near", "mrn", "long", "merged"),
    Layout("near", "mrn", "long", "scattered"),
    Layout("gappy", "patient_id", blanks="scattered"),
    Layout("copies"),
    Layout("near"),
    Layout("near", order="visit", row_number="id"),
    Layout("near", order="outcome"),
    Layout("near", patients=30, most_visits=40),
    Layout("near", patients=600, most_visits=2),
    Layout("loose"),
    Layout("loose", order="patient"),
    Layout("wide"),
    Layout("traits"),
    Layout("traits", order="patient", row_number="id"),
    Layout("symptoms"),
    Layout("symptoms", order="patient"),
    Layout("buried"),
    Layout("gappy"),
    Layout("gappy", order="outcome"),
]
