"""The outcome, the groups and what is refused before a job is queued."""

import numpy as np
import pytest

from ml.cohort.splits import assign_parts
from ml.messages import InputError
from tests.synthetic import clinic, cohort_of


def with_outcome(outcomes, **spec):
    return cohort_of(clinic(len(outcomes)) | {"outcome": outcomes}, **spec)


def visits(name, values):
    """100 patients with four rows each."""
    return clinic(400) | {"record_no": [None] * 400, name: np.repeat(values, 4).tolist()}


def features(cohort):
    return [feature.name for feature in cohort.schema.features]


@pytest.mark.parametrize(
    ("outcomes", "classes", "positive"),
    [
        (["1", "1.0", "1", "0", "0.0"], ["0", "1"], "1"),
        (["Yes", "Yes", "y", "TRUE", "no"], ["no", "Yes"], "Yes"),
        (["yes", "yes", "no", "Y", "unknown"], ["no", "yes"], "yes"),
        (["2", "2", "4"], ["2", "4"], None),
        (["ckd", "ckd\t", "notckd"], ["ckd", "notckd"], "ckd"),
        (["<30", ">30", "NO"], ["<30", ">30", "NO"], None),
        (["10", "9", "None"], ["9", "10", "None"], None),
    ],
)
def test_classes(outcomes, classes, positive):
    schema = with_outcome(outcomes * 20).schema
    assert (schema.outcome.classes, schema.outcome.positive_class) == (classes, positive)


def test_rows_without_an_outcome_or_of_a_class_left_out_are_counted():
    cohort = with_outcome(["no"] * 60 + ["yes"] * 25 + ["yse", "", "NA"], exclude_classes=["yse"], positive_class=0)
    assert (cohort.flow.uploaded, cohort.flow.no_outcome, cohort.flow.class_left_out) == (88, 2, 1)
    assert (cohort.flow.by_class, cohort.schema.outcome.positive_class) == ({"no": 60, "yes": 25}, "no")


@pytest.mark.parametrize(
    ("outcomes", "spec", "code", "cause"),
    [
        (["no"] * 60 + ["yes"] * 25 + ["yse"], {}, "rare_class", "'no' 60, 'yes' 25, 'yse' 1.*exclude_classes"),
        ([n / 7 for n in range(60)], {}, "continuous_outcome", "60 different numbers"),
        (["no"] * 30, {}, "one_class", "'no' 30"),
        ([f"c{n}" for n in range(101)] * 5, {}, "too_many_classes", "101 classes"),
        (["a", "b"] * 20, {"target": "outcom"}, "unknown_column", "Did you mean 'outcome'"),
        (["a", "b"] * 20, {"exclude": ["Age"]}, "unknown_column", "Did you mean 'age'"),
        (["a", "b"] * 20, {"positive_class": "c"}, "unknown_class", "'a', 'b'"),
        (["a", "b", "c"] * 20, {"positive_class": "c"}, "wrong_positive_class", "two classes"),
        (["a", "b", "c"] * 20, {"threshold": 0.2}, "wrong_threshold", "two classes"),
        (["a", "b"] * 20, {"exclude": ["age", "crp", "smoker", "ward"]}, "no_features", "No column"),
        (["a", "b"] * 20, {"group": "ward"}, "too_few_patients", "'ward'"),
    ],
)
def test_refusals_give_the_counts_and_the_way_forward(outcomes, spec, code, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        with_outcome(outcomes, **spec)
    assert refusal.value.code == code


def test_constant_and_empty_columns_are_left_out():
    cohort = cohort_of(clinic(40) | {"same": [7] * 40, "blank": [None] * 40, "ticked": ["x", None] * 20})
    assert features(cohort) == ["age", "crp", "smoker", "ward", "ticked"]


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"exclude": ["patient_id"]},
        {"columns": {"patient_id": {"kind": "text"}}},
        {"exclude": ["patient_id"], "columns": {"patient_id": {"kind": "category"}}},
    ],
)
def test_a_repeating_identifier_groups_without_being_asked(spec):
    groups = cohort_of(visits("patient_id", range(100)), **spec).rows.groups
    assert (groups.reshape(100, 4) == groups[::4, None]).all()


@pytest.mark.parametrize("values", [[f"K{n:03}" for n in range(100)], range(1, 101), range(1000, 9000, 80)])
def test_a_column_that_may_be_an_identifier_or_a_code_must_be_settled(values):
    columns = visits("ref", values)
    with pytest.raises(InputError, match=r"`group`.*`kind`"):
        cohort_of(columns)
    grouped = cohort_of(columns, group="ref")
    assert grouped.flow.groups <= 100
    assert "ref" not in features(grouped)
    assert cohort_of(columns, columns={"ref": {"kind": "category"}}).flow.groups > 390


def test_weaker_identifiers_and_chance_matches_do_not_chain_strangers_together():
    random = np.random.default_rng(0)
    columns = {f"symptom_{at}": random.integers(2, size=2000).tolist() for at in range(6)}
    columns |= {"visit_no": [*range(40)] * 50, "first_name": [*"abcdefgh"] * 250, "outcome": ["a", "b"] * 1000}
    assert cohort_of(columns | {"patient_id": np.repeat(range(500), 4).tolist()}).flow.groups == 500


def test_a_redcap_export():
    columns = {
        "screening": np.repeat(range(501, 561), 2).tolist(),
        "redcap_event_name": ["baseline_arm_1", "month_6_arm_1"] * 60,
        "hx___1": [0, 1, 1] * 40,
        "weight": np.arange(60, 120, 0.5).tolist(),
        "form_complete": [2, 2, 0] * 40,
        "outcome": clinic(120)["outcome"],
    }
    cohort = cohort_of(columns)
    assert [(each.name, each.kind) for each in cohort.schema.features] == [("hx___1", "boolean"), ("weight", "number")]
    assert cohort.flow.groups == 60


def test_copies_share_a_fold_unless_there_are_too_few_distinct_rows():
    doubled = cohort_of({name: values * 2 for name, values in clinic(80).items() if name != "record_no"}).rows
    parts = assign_parts(doubled.labels, doubled.groups, 5, seed=0)
    assert (parts[:80] == parts[80:]).all()
    assert cohort_of(clinic(80), exclude=["age", "crp"]).flow.groups == 80


@pytest.mark.parametrize(
    "disguise",
    [
        lambda ill, row: (1 + row % 4) * ill,
        lambda ill, row: "admitted" if ill else "home",
        lambda ill, row: f"cause {row % 14}" if ill else "alive",
        lambda ill, row: 3.5 + row if ill else None,
        lambda ill, row: None if row % 4 == 0 else int(ill),
    ],
)
def test_the_outcome_under_another_name_is_refused_until_excluded_or_confirmed(disguise):
    columns = clinic()
    columns["grade"] = [disguise(outcome == "ill", row) for row, outcome in enumerate(columns["outcome"])]
    with pytest.raises(InputError, match=r"'grade'.*`exclude`"):
        cohort_of(columns)
    assert "grade" not in features(cohort_of(columns, exclude=["grade"]))
    assert "grade" in features(cohort_of(columns, columns={"grade": {"confirmed": True}}))


def test_a_merely_strong_predictor_trains():
    columns = clinic()
    columns["test"] = [int((outcome == "ill") != (row % 25 == 0)) for row, outcome in enumerate(columns["outcome"])]
    assert "test" in features(cohort_of(columns))
