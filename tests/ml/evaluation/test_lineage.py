"""Rows that a model has seen never validate it, and strangers always do."""

import numpy as np
import pytest

from ml.evaluation.external import ValidationSpec, read_external
from ml.evaluation.lineage import Source, digests_of, leave_out_seen
from ml.messages import InputError
from ml.tables.reading import read_table
from tests.synthetic import as_csv, clinic, cohort_of, joined, numeric, rows_of
from tests.visits import Layout, visits


def measured(seed, rows=300, width=8):
    random = np.random.default_rng(seed)
    return numeric(50 + 10 * random.normal(size=(rows, width)), random.random(rows) < 0.4)


def ticked(seed, rows=400, width=7):
    random = np.random.default_rng(seed)
    return numeric((random.random((rows, width)) < 0.3) * 1.0, random.random(rows) < 0.4)


def shared(training, other, *, deleted=False):
    """The places of the rows that are left out."""
    cohort, table = cohort_of(training), read_table(as_csv(training))
    source = Source(digests_of(cohort.rows.values), ValidationSpec(), None if deleted else table.to_bytes())
    whole = read_external(cohort.schema, read_table(as_csv(other)), ValidationSpec())
    left = leave_out_seen(cohort.schema, whole, [source])
    assert left.flow.already_seen + left.flow.used == whole.flow.used
    return np.setdiff1d(whole.rows.numbers, left.rows.numbers) - 1


def each_number(change):
    def altered(columns):
        random = np.random.default_rng(0)
        return columns | {name: change(np.array(own), random) for name, own in columns.items() if name != "outcome"}

    return altered


ALTERATIONS = {
    "as it is": lambda columns: columns,
    "rounded": each_number(lambda values, random: values.round()),
    "truncated": each_number(lambda values, random: values // 1),
    "jittered": each_number(lambda values, random: values + random.normal(size=len(values))),
    "blanked": each_number(lambda values, random: np.where(random.random(len(values)) < 0.15, None, values)),
    "a column short": lambda columns: {name: values for name, values in columns.items() if name != "x3"},
    "a column in another unit": lambda columns: columns | {"x3": np.array(columns["x3"]) * 88.4},
    "two columns remeasured": lambda columns: (
        columns | {name: measured(9, len(columns[name]))[name] for name in ("x0", "x5")}
    ),
    "everyone older": lambda columns: ALTERATIONS["jittered"](columns) | {"x0": np.array(columns["x0"]) + 5.001},
    "relabelled": lambda columns: columns | {"outcome": columns["outcome"][::-1]},
}


@pytest.mark.parametrize("alter", ALTERATIONS.values(), ids=ALTERATIONS)
def test_the_training_table_is_known_again(alter):
    with pytest.raises(InputError, match="Use a table of other patients"):
        shared(measured(0), alter(measured(0)))
    left_out = shared(measured(0), alter(joined(rows_of(measured(0), range(100)), measured(1))))
    assert (left_out < 100).sum() >= 97
    assert (left_out >= 100).sum() <= 300 / 10
    assert len(shared(measured(0), alter(measured(1)))) == 0


def test_once_the_table_is_deleted_its_digests_catch_exact_copies():
    mixed = joined(measured(1), rows_of(measured(0), range(7)))
    assert shared(measured(0), mixed, deleted=True).tolist() == list(range(300, 307))


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize("make", [ticked, lambda seed: ticked(seed, width=3), lambda seed: clinic(400, seed)])
def test_strangers_who_match_by_chance_are_kept(make, deleted):
    assert len(shared(make(0), make(1), deleted=deleted)) == 0
    with pytest.raises(InputError, match="400 of the 400"):
        shared(make(0), make(0), deleted=deleted)


@pytest.mark.parametrize("layout", [Layout("near"), Layout("loose", "patient_id")], ids=str)
def test_other_visits_of_the_same_patients_are_left_out(layout):
    columns, owner = visits(layout)
    is_first = np.isin(np.arange(len(owner)), np.unique(owner, return_index=True)[1])
    is_training = (owner < 100) & ~is_first
    later = np.flatnonzero(~is_training)
    left_out = shared(rows_of(columns, np.flatnonzero(is_training)), rows_of(columns, later))
    assert (owner[later[left_out]] < 100).sum() >= 95
    assert (owner[later[left_out]] >= 100).sum() <= (owner >= 100).sum() / 6


def test_an_identifier_is_followed_under_another_name():
    columns, owner = visits(Layout("traits", "mrn", "text"))
    is_first = np.isin(np.arange(len(owner)), np.unique(owner, return_index=True)[1])
    later = rows_of(columns, np.flatnonzero(~is_first))
    later["patient_id"] = later.pop("mrn")
    with pytest.raises(InputError, match=f"{(~is_first).sum()} of the {(~is_first).sum()}"):
        shared(rows_of(columns, np.flatnonzero(is_first)), later)


def test_two_sites_that_both_count_from_one_share_nobody():
    numbered = {"patient_id": list(range(1, 301))}
    assert len(shared(measured(0) | numbered, measured(1) | numbered)) == 0
