"""The event, what was known when, corrections, sites and dates."""

import numpy as np
import pytest

from ml.messages import InputError
from ml.outcomes.classes.reading import is_same_outcome
from tests.synthetic import clinic, cohort_of, hospitals
from tests.visits import Layout, visits


def features(cohort):
    return [feature.name for feature in cohort.schema.features]


def refusal(columns, /, **spec):
    with pytest.raises(InputError) as caught:
        cohort_of(columns, **spec)
    return caught.value


@pytest.mark.parametrize("event_is_rarer", [True, False])
@pytest.mark.parametrize(
    ("event", "other"),
    [
        ("1", "0"),
        ("Dead", "Alive"),
        ("ckd", "notckd"),
        ("malignant", "benign"),
        ("melanoma", "benign"),
        ("died", "discharged"),
        ("abnormal", "normal"),
        ("non-survivor", "survivor"),
        ("recurrence-events", "no-recurrence-events"),
        ("tested_positive", "tested_negative"),
        ("Diabetic", "Non Diabetic"),
        ("relapse", "relapse-free"),
        ("复发", "无复发"),
        ("verstorben", "lebend"),
    ],
)
def test_the_event_is_taken_from_words_however_common_it_is(event, other, event_is_rarer):
    outcomes = [event, other, other] if event_is_rarer else [event, event, other]
    schema = cohort_of(clinic(60) | {"outcome": outcomes * 20}).schema
    assert (schema.outcome.positive_class, schema.outcome.healthy_class) == (event, other)


@pytest.mark.parametrize(
    "classes",
    [
        ("1", "2"),
        ("2", "4"),
        ("B", "M"),
        ("F", "M"),
        ("dead", "relapse"),
        ("stable", "unstable"),
        ("luminal", "triple negative"),
    ],
)
def test_classes_whose_words_say_nothing_have_no_event_and_take_no_threshold(classes):
    columns = clinic(60) | {"outcome": [*classes, classes[0]] * 20}
    cohort = cohort_of(columns)
    assert (cohort.schema.outcome.positive_class, cohort.schema.outcome.healthy_class, cohort.study.cautions) == (
        None,
        None,
        ["event"],
    )
    assert refusal(columns, threshold=0.2).code == "positive_class_needed"
    stated = cohort_of(columns, threshold=0.2, positive_class=classes[1]).schema.outcome
    assert (stated.positive_class, stated.healthy_class) == classes[::-1]


@pytest.mark.parametrize(
    ("target", "outcomes", "healthy"),
    [
        ("survived", ["1", "1", "0"], "1"),
        ("status", ["2", "2", "2", "1", "0"], None),
        ("status", ["dead", "dead", "dead", "transplant", "alive"], "alive"),
    ],
)
def test_the_healthy_class_is_not_the_commonest_or_the_zero(target, outcomes, healthy):
    columns = clinic(20 * len(outcomes)) | {target: outcomes * 20}
    assert cohort_of(columns, target=target, exclude=["outcome"]).schema.outcome.healthy_class == healthy


def followed(time, status="status", rows=400, closing_day=False):
    """Patients enter steadily, and three in ten have the event, mostly early."""
    random = np.random.default_rng(1)
    until_event = np.where(random.random(rows) < 0.3, random.weibull(0.8, rows) * 300, np.inf)
    until_end = np.full(rows, 3000) if closing_day else random.uniform(30, 3000, rows)
    columns = {name: values for name, values in clinic(rows).items() if name != "outcome"}
    return columns | {time: np.minimum(until_event, until_end).round().tolist(), status: (until_event < until_end) * 1}


@pytest.mark.parametrize(
    ("time", "status"),
    [
        *(
            (name, "y")
            for name in ("time", "futime", "rfstime", "OS_MONTHS", "Follow-up (days)", "days_to_death", "随访时间")
        ),
        *((name, "y") for name in ("Follow-up (days from surgery)", "months_followed", "time_in_study", "pyears")),
        ("TIMECVD", "CVD"),
        ("Überlebenszeit", "y"),
        ("zzq", "relapse"),
    ],
)
def test_a_follow_up_time_is_refused_until_excluded_or_confirmed(time, status):
    columns = followed(time, status)
    refused = refusal(columns, target=status)
    assert (refused.code, time in refused.detail, "Censoring" in refused.detail) == ("follow_up_time", True, True)
    excluded = cohort_of(columns, target=status, exclude=[time])
    assert (time in features(excluded), "Censoring is not modelled" in excluded.study.timing) == (False, True)
    confirmed = cohort_of(columns, target=status, columns={time: {"confirmed": True}})
    assert (time in features(confirmed), "The job confirmed" in confirmed.study.timing) == (True, True)


def test_a_follow_up_time_in_bands_is_still_one():
    columns = followed("follow_up")
    columns["follow_up"] = [["<1y", "1-3y", ">3y"][(days > 365) + (days > 1095)] for days in columns["follow_up"]]
    assert refusal(columns, target="status").code == "follow_up_time"


def test_a_column_named_censored_may_be_coded_either_way():
    schema = cohort_of(clinic(60) | {"censored": [0, 1, 1] * 20}, target="censored", exclude=["outcome"]).schema
    assert (schema.outcome.positive_class, schema.outcome.healthy_class) == (None, None)


def test_follow_up_to_one_closing_day_is_known_under_any_names():
    assert refusal(followed("v7", "v8", closing_day=True), target="v8").code == "follow_up_time"


@pytest.mark.parametrize(
    "name",
    [
        "duration_years",
        "years of diabetes",
        "Prothrombin time",
        "protime",
        "time_in_hospital",
        "Time since first diagnosis",
        "door_to_balloon_time",
        "symptom_days",
    ],
)
def test_other_times_are_features_however_strong(name):
    columns = clinic(400)
    columns["died"] = [outcome == "ill" for outcome in columns.pop("outcome")]
    columns[name] = (np.random.default_rng(0).gamma(3, 2, 400) * (1 + np.array(columns["died"]))).round(1).tolist()
    assert name in features(cohort_of(columns, target="died"))


def test_a_second_outcome_is_refused_but_history_is_not():
    columns = followed("rtime", "recur")
    linked = (np.random.default_rng(0).random(400) < 0.15 + 0.5 * columns["recur"]) * 1
    assert "'death' looks like another outcome" in refusal(columns | {"death": linked}, target="recur").detail
    for name in ("death", "progression", "in_hospital_mortality"):
        assert refusal(columns | {name: linked}, target="recur", exclude=["rtime"]).code == "second_outcome"
    for name in ("smoking_status", "prior_relapse", "family_history_sudden_death"):
        assert name in features(cohort_of(columns | {name: linked}, target="recur", exclude=["rtime"]))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"columns": {"age": {"missing": ["0,999"]}}}, "'0' and '999'"),
        ({"columns": {"age": {"missing": ["777 999"]}}}, "'777' and '999'"),
        ({"columns": {"admitted": {"confirmed": True}}}, "a count of days"),
        ({"columns": {"record_no": {"confirmed": True}}}, "does not make it a feature"),
        ({"columns": {"age": {"confirmed": True}}, "exclude": ["age"]}, "also named in `exclude`"),
        ({"columns": {"centre": {"confirmed": True}}, "site": "centre"}, "also named in `site`"),
        ({"columns": {"ward": {"decimal": ","}}}, "for numbers"),
        ({"columns": {"outcome": {"kind": "number"}}}, "whose kind `outcome` gives"),
    ],
)
def test_a_correction_that_would_do_nothing_is_refused(spec, cause):
    columns = hospitals(30)
    columns["age"][0] = 999
    refused = refusal(columns, **spec)
    assert (refused.code, cause in refused.detail) == ("wrong_correction", True), refused.detail


def test_a_missing_code_that_matches_no_cell_is_pointed_out_and_kept():
    columns = clinic(60)
    columns["crp"][0] = "0,999"
    cohort = cohort_of(columns, columns={"crp": {"missing": ["0,999", 888]}})
    assert [
        (each.column, "'888'" in each.message) for each in cohort.notices if each.code == "unused_missing_code"
    ] == [("crp", True)]
    assert (np.isnan(cohort.rows.values[0, 1]), cohort.schema.features[1].read("888").values) == (True, ())


def test_a_site_is_suggested_and_once_named_is_no_feature():
    assert "'centre' looks like a site" in cohort_of(hospitals(30)).study.sites
    assert cohort_of(clinic(90) | {"tumor_site": ["a", "b", "c"] * 30}).study.sites is None
    assert features(cohort_of(hospitals(30), site="centre", date="admitted")) == ["age", "crp", "smoker", "ward"]


def test_no_patient_is_on_both_sides_of_a_site_or_a_date():
    columns, owner = visits(Layout(key="patient_id"))
    random = np.random.default_rng(0)
    days = np.datetime64("2020-01-01") + random.integers(900, size=150)[owner] + random.integers(200, size=len(owner))
    sites = np.where(random.random(len(owner)) < 0.1, random.integers(14, size=len(owner)), owner % 14)
    cohort = cohort_of(columns | {"s": sites.tolist(), "d": list(map(str, days))}, site="s", date="d")
    assert (len(cohort.sites), sum(len(each.tested) for each in cohort.sites)) == (10, 14)
    assert (np.sum([each.held for each in cohort.sites], axis=0) == 1).all()
    for holdout in cohort.holdouts:
        assert set(owner[holdout.training]).isdisjoint(owner[holdout.held])
    (start,) = cohort.latest.tested
    assert days[cohort.latest.training].max() < np.datetime64(start) == days[cohort.latest.held].min()
    assert cohort.latest.held.mean() == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize(
    ("spelt", "start"),
    [
        (lambda at: 2010 + at // 25, "2013-01-01"),
        (lambda at: 43831 + at, "2020-03-16"),
        (lambda at: (np.datetime64("2020-01-01") + at).item().strftime("%d/%m/%Y"), "2020-03-16"),
        (lambda at: (np.datetime64("2020-01-01") + at).item().strftime("%Y%m%d"), "2020-03-16"),
        (lambda at: (np.datetime64("2020-01-01") + at).item().strftime("%d-%b-%y"), "2020-03-16"),
    ],
)
def test_dates_as_people_keep_them(spelt, start):
    assert list(cohort_of(clinic(100) | {"when": list(map(spelt, range(100)))}, date="when").latest.tested) == [start]


@pytest.mark.parametrize(
    ("spec", "code"),
    [
        ({"site": "record_no"}, "wrong_site"),
        ({"site": "outcome"}, "target_reused"),
        ({"site": "center"}, "unknown_column"),
        ({"date": "age"}, "wrong_date"),
        ({"date": "ward"}, "wrong_date"),
    ],
)
def test_a_site_or_date_that_cannot_be(spec, code):
    assert refusal(hospitals(60), **spec).code == code


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (("Died", ["no", "yes"]), True),
        (("sex", ["0", "1"]), False),
        (("died", ["1", "2"]), False),
        (("died", ["0", "1", "2"]), True),
    ],
)
def test_what_counts_as_the_same_outcome(other, expected):
    assert is_same_outcome(("died", ["0", "1"]), other) is expected
