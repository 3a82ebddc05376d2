"""Each kind of outcome, from a table to predictions."""

from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import approx_fprime

from ml.cohort.proposal import propose
from ml.cohort.spec import CohortSpec
from ml.evaluation.external import ValidationSpec, read_external
from ml.evaluation.validation import recalibrate, validate
from ml.learners.neural.likelihoods import likelihood_of
from ml.messages import InputError
from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.options import TrainingOptions
from ml.outcomes.families.hazards import Hazards
from ml.prediction.answers import answer
from ml.prediction.inputs import read_patients, read_rows
from ml.tables.reading import read_table
from ml.training.pipeline import train_model
from tests.synthetic import (
    GRADES,
    OUTCOMES,
    PATIENT,
    TIME_TO_EVENT,
    as_csv,
    cohort_of,
    joined,
    numeric,
    of_kind,
    rows_of,
)

HAZARDS = Hazards(np.array([1.0, 2, 4]), causes=2)


@cache
def trained(kind):
    return train_model(cohort_of(of_kind(kind, 600), outcome=OUTCOMES[kind]), TrainingOptions())


def answers_for(result, columns):
    predictor = Predictor(Bundle.from_bytes(result.bundle))
    return answer(predictor, read_rows(predictor.schema, read_table(as_csv(columns))))


def external(result, columns, /, **spec):
    return read_external(result.record.table, read_table(as_csv(columns)), ValidationSpec(**spec))


def refusal(columns, outcome, **spec):
    with pytest.raises(InputError) as raised:
        cohort_of(columns, outcome=outcome, **spec)
    return raised.value


def changed(columns, name, cells):
    return columns | {name: [*cells, *columns[name][len(cells) :]]}


@pytest.mark.parametrize("kind", OUTCOMES)
def test_every_member_learns_and_the_figures_hold_on_new_patients(kind):
    result = trained(kind)
    outcome, metrics = result.record.table.outcome, result.record.performance.metrics
    assert [each.learner for each in result.record.comparison.members if each.learner not in ("swin", "trees")] == [
        outcome.regression
    ]
    for member in result.record.comparison.members:
        assert member.metrics[outcome.figures.loss].value < 1.12 * metrics[outcome.figures.loss].value, member.learner
    rows = external(result, of_kind(kind, 3000, seed=1))
    validation, _ = validate(Bundle.from_bytes(result.bundle), rows, result.record.population)
    reported = metrics[outcome.figures.ranking]
    assert 0.65 < reported.low < validation.performance.metrics[outcome.figures.ranking].value < reported.high + 0.01


@pytest.mark.parametrize("kind", OUTCOMES)
def test_noise_is_reported_as_chance(kind):
    columns = of_kind(kind) | {
        name: cells for name, cells in of_kind(kind, seed=5).items() if name in ("age", "crp", "smoker")
    }
    record = train_model(cohort_of(columns, outcome=OUTCOMES[kind]), TrainingOptions(model="trees")).record
    assert record.performance.metrics[record.table.outcome.figures.ranking].low < 0.5


@pytest.mark.parametrize("kind", OUTCOMES)
def test_recalibration_mends_a_sicker_population_and_serves_what_it_measured(kind):
    result, columns = trained(kind), of_kind(kind, 1500, seed=2, shift=1.0)
    bundle, rows = Bundle.from_bytes(result.bundle), external(result, columns)
    before, scored = validate(bundle, rows, result.record.population)
    after, loss = recalibrate(bundle, scored, rows.rows), result.record.table.outcome.figures.loss
    assert after.performance.metrics[loss].value < 0.95 * before.performance.metrics[loss].value
    served = Predictor(Bundle.from_bytes(after.bundle)).probabilities(rows.rows.values)
    assert served == pytest.approx(after.scored.rankings, abs=2e-3)


@pytest.mark.parametrize("kind", OUTCOMES)
def test_an_explanation_adds_up(kind):
    predictor = Predictor(Bundle.from_bytes(trained(kind).bundle))
    inputs = read_patients(predictor.schema, [PATIENT])
    explanation = answer(predictor, inputs, with_explanations=True)[0].explanation
    own = predictor.probabilities(inputs.values)[0]
    whole = own[predictor.schema.outcome.explained(own)[0]]
    assert explanation.baseline + sum(explanation.contributions.values()) == pytest.approx(whole, rel=1e-4)


@pytest.mark.parametrize("kind", OUTCOMES)
@pytest.mark.parametrize(
    "options", [{"model": "dnn", "regularizer": "in-batch", "epochs": 3}, {"feature_selection": "genetic"}]
)
def test_other_networks_and_selection_serve_every_kind(kind, options):
    cohort = cohort_of(
        of_kind(kind, 150), outcome=OUTCOMES[kind] | ({"horizons": [365]} if kind == "time_to_event" else {})
    )
    record = train_model(cohort, TrainingOptions(**{"model": cohort.schema.outcome.regression} | options)).record
    assert record.performance.metrics[record.table.outcome.figures.ranking].value > 0.55


def test_risks_are_those_that_competing_deaths_leave():
    columns = of_kind("time_to_event", 3000, seed=3)
    rate = (
        np.exp((np.array(columns["age"]) - 60) / 20 + np.array([(each or 10) - 10 for each in columns["crp"]]) / 12)
        / 1500
    )
    true = rate / (rate + 1 / 4000) * -np.expm1(-1000 * (rate + 1 / 4000))
    risks = np.array([each.risks[-1].risk for each in answers_for(trained("time_to_event"), columns)])
    without_deaths = -np.expm1(-1000 * rate)
    assert abs(risks.mean() - true.mean()) < abs(risks.mean() - without_deaths.mean())
    assert np.abs(risks - true).mean() < 0.06


@given(arrays(float, (3, 6), elements=st.floats(-40, 40)))
def test_risks_never_fall_nor_sum_past_one(scores):
    risks = HAZARDS.incidence(scores).reshape(3, 2, 3)
    assert (np.diff(risks, axis=2, prepend=0) >= 0).all()
    assert (risks.sum(axis=1) <= 1).all()


def test_the_likelihood_of_hazards_is_one_in_numpy_and_in_torch():
    targets = HAZARDS.targets(np.array([0.0, 2, 3, 9]), np.array([1, 2, 0, 1]))
    scores = np.random.default_rng(0).normal(-1, 1, (4, 6))
    losses, gradient = HAZARDS.losses(scores, targets)
    risks = HAZARDS.incidence(scores)
    by_hand = [risks[0, 0], risks[1, 4] - risks[1, 3], 1 - risks[3, 2] - risks[3, 5]]
    assert np.exp(-losses[[0, 1, 3]]) == pytest.approx(by_hand)
    assert likelihood_of(HAZARDS, "cpu").each_loss(
        torch.tensor(scores), torch.tensor(targets)
    ).numpy() == pytest.approx(losses)
    numeric = approx_fprime(scores.ravel(), lambda each: HAZARDS.losses(each.reshape(4, 6), targets)[0].sum())
    assert gradient.ravel() == pytest.approx(numeric, abs=1e-5)
    assert HAZARDS.scores_of(risks) == pytest.approx(scores)


def test_two_dates_and_another_unit_give_the_same_follow_up():
    columns = of_kind("time_to_event")
    plain = cohort_of(columns, outcome=TIME_TO_EVENT)
    starts = np.datetime64("2015-01-01") + np.arange(300)
    dated = {name: cells for name, cells in columns.items() if name != "days"}
    dated |= {"enrolled": list(map(str, starts)), "last_seen": list(map(str, starts + columns["days"]))}
    between = cohort_of(dated, outcome=TIME_TO_EVENT | {"time": None, "start": "enrolled", "end": "last_seen"})
    assert (between.rows.labels == plain.rows.labels).all()
    assert between.schema.outcome.definition["unit"] == "days"

    result, in_weeks = trained("time_to_event"), columns | {"days": [days / 7 for days in columns["days"]]}
    converted = external(result, in_weeks, columns={"days": {"unit": "weeks"}})
    assert converted.rows.labels == pytest.approx(plain.rows.labels)
    with pytest.raises(InputError, match="The model counts days"):
        external(result, columns | {"days": [days * 24 for days in columns["days"]]})


def test_time_zero_and_heavy_ties_give_the_observed_risk():
    columns = of_kind("time_to_event", 800)
    columns["days"] = [days // 365 for days in columns["days"]]
    columns["followed"] = columns.pop("days")
    given = TIME_TO_EVENT | {"time": "followed", "horizons": [1, 3], "unit": "years"}
    for model in ("cox", "trees"):
        performance = train_model(cohort_of(columns, outcome=given), TrainingOptions(model=model)).record.performance
        assert [each.metrics["observed_expected"].value for each in performance.by_horizon] == pytest.approx(
            [1, 1], abs=0.05
        )


def test_a_table_that_ends_early_has_figures_only_where_it_can():
    result, columns = trained("time_to_event"), of_kind("time_to_event", seed=4)
    status = ["well" if days > 600 else each for days, each in zip(columns["days"], columns["outcome"], strict=True)]
    rows = external(result, columns | {"outcome": status, "days": np.minimum(columns["days"], 600).tolist()})
    performance = validate(Bundle.from_bytes(result.bundle), rows, result.record.population)[0].performance
    assert ["auc" in each.metrics for each in performance.by_horizon] == [True, False]
    assert performance.metrics.keys() == {"c_index", "uno_c"}


@pytest.mark.parametrize(
    ("cells", "given", "code", "words"),
    [
        ({}, {"horizons": [365, 9000]}, "horizon_past_follow_up", "9,000 days"),
        ({}, {"horizons": [1, 365]}, "too_few_events", "by 1 day,"),
        ({}, {"event": ["relapsed"]}, "unnamed_status", "'relapse'"),
        ({}, {"competing": []}, "unnamed_status", "'died'"),
        ({}, {"competing": ["died", "well"]}, "wrong_status", "'well'"),
        ({}, {"time": "dayz"}, "unknown_column", "'days'"),
        ({}, {"time": "outcome"}, "target_reused", "'outcome'"),
        ({"days": [5, -3]}, {}, "negative_time", "Row 2"),
        ({"days": ["ongoing"] * 30}, {}, "wrong_kind", "'ongoing'"),
    ],
)
def test_follow_up_that_cannot_be_used_is_refused(cells, given, code, words):
    columns = of_kind("time_to_event")
    for name in cells:
        columns = changed(columns, name, cells[name])
    error = refusal(columns, TIME_TO_EVENT | given)
    assert (error.code, words in error.detail) == (code, True), error.detail


def test_a_rare_status_is_read_again_but_never_shown():
    columns = changed(of_kind("time_to_event"), "outcome", ["died at Oak House"] * 2)
    cohort = cohort_of(columns, outcome=TIME_TO_EVENT | {"competing": ["died", "died at Oak House"]})
    assert "Oak" not in cohort.schema.model_dump_json() + cohort.study.model_dump_json()
    assert read_external(cohort.schema, read_table(as_csv(columns)), ValidationSpec()).rows.labels[:2, 1].tolist() == [
        2,
        2,
    ]


def test_the_outcome_under_another_name_is_refused():
    times, number, labels = (of_kind(kind) for kind in ("time_to_event", "number", "labels"))
    copies = [
        (times | {"x": [round(days / 30.4, 1) for days in times["days"]]}, "time_to_event"),
        (times | {"x": [int(each == "died") for each in times["outcome"]]}, "time_to_event"),
        (number | {"x": np.log(number["outcome"]).round(4).tolist()}, "number"),
        (labels | {"x": [int("damp" in each) for each in labels["outcome"]]}, "labels"),
    ]
    assert [refusal(columns, OUTCOMES[kind]).code for columns, kind in copies] == ["outcome_leak"] * 4


def test_a_refusal_offers_the_right_job():
    times = of_kind("time_to_event")
    dead_or_alive = times | {"outcome": ["alive" if each == "well" else "dead" for each in times["outcome"]]}
    assert (
        '{"kind": "time_to_event", "time": "days", "event": ["dead"], "censored": ["alive"]}'
        in refusal(dead_or_alive, None).detail
    )
    assert '{"kind": "number"}' in refusal(of_kind("number"), None).detail
    assert '{"kind": "labels"}' in refusal(of_kind("labels"), None).detail
    assert "time_to_event" in refusal(times | {"status": times["outcome"]}, {"kind": "number"}, target="days").detail


@pytest.mark.parametrize("kind", OUTCOMES)
def test_the_kind_is_proposed(kind):
    proposal = propose(read_table(as_csv(of_kind(kind))), CohortSpec(target="outcome"))
    assert proposal.kind == kind
    assert (proposal.values == GRADES, proposal.times == {"time": "days"}) == (
        kind == "ordered",
        kind == "time_to_event",
    )


@pytest.mark.parametrize(
    ("kind", "fields", "options"),
    [
        ("time_to_event", {"threshold": 0.2}, {}),
        ("time_to_event", {}, {"model": "logistic"}),
        ("number", {"positive_class": "1"}, {}),
        ("number", {}, {"cleaning": "bdr"}),
        ("ordered", {}, {"balance": True}),
        ("labels", {}, {"model": "cox"}),
    ],
)
def test_an_option_without_meaning_is_refused(kind, fields, options):
    with pytest.raises(InputError) as raised:
        train_model(cohort_of(of_kind(kind), outcome=OUTCOMES[kind], **fields), TrainingOptions(**options))
    assert raised.value.code == "wrong_option"


def test_intervals_hold_and_are_wider_for_less_certain_patients():
    columns = of_kind("number", 3000, seed=6)
    observed, smoker = np.array(columns["outcome"]), np.array(columns["smoker"])

    def intervals(cells):
        return np.array([each.interval for each in answers_for(trained("number"), cells)]).T

    (low, high), (blind_low, blind_high) = intervals(columns), intervals(columns | {"age": [""] * 3000})
    assert 0.87 < np.mean((low <= observed) & (observed <= high)) < 0.94
    assert (high - low)[smoker == "yes"].mean() > 1.5 * (high - low)[smoker == "no"].mean()
    assert np.mean((blind_low <= observed) & (observed <= blind_high)) > 0.85


def test_grades_keep_their_order_and_a_set_has_no_holes():
    outcome = trained("ordered").record.table.outcome
    assert outcome.classes == GRADES
    (found,) = outcome.answers(np.array([[0.45, 0.05, 0.05, 0.45]]), [0.2] * 4, ())
    assert found["prediction_set"] == GRADES
    cuts = trained("ordered").record.performance.by_cut
    assert [each.name for each in cuts] == ["mild or above", "moderate or above", "severe or above"]
    assert cuts[0].rows > cuts[1].rows > cuts[2].rows
    for order in (GRADES[1:], [*GRADES, "fatal"], None):
        assert refusal(of_kind("ordered"), {"kind": "ordered", "order": order}).code == "wrong_order"


def test_labels_are_the_same_in_any_order_and_spelling():
    cells = ["damp heat;blood stasis", "Blood Stasis ; damp heat", "none", ""]
    cohort = cohort_of(changed(of_kind("labels"), "outcome", cells), outcome={"kind": "labels"})
    assert cohort.schema.outcome.names == ["blood stasis", "damp heat", "qi deficiency"]
    assert cohort.rows.labels[:3].tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 0]]
    assert cohort.flow.no_outcome == 1

    misspelt = changed(of_kind("labels"), "outcome", ["damp heat; blod stasis"])
    assert "'blod stasis' is in 1" in refusal(misspelt, {"kind": "labels"}).detail
    assert cohort_of(misspelt, outcome={"kind": "labels"}, exclude_classes=["blod stasis"]).rows.labels[0].tolist() == [
        0,
        1,
        0,
    ]
    with pytest.raises(InputError, match="Did you mean 'blood stasis'"):
        external(trained("labels"), misspelt)


def test_times_that_are_missing_for_the_censored_are_refused():
    columns = of_kind("time_to_event")
    blanked = ["" if each == "well" and at % 2 else columns["days"][at] for at, each in enumerate(columns["outcome"])]
    assert refusal(columns | {"days": blanked}, TIME_TO_EVENT).code == "missing_time"
    with pytest.raises(InputError, match="censored"):
        external(trained("time_to_event"), columns | {"days": blanked})
    cohort = cohort_of(changed(columns, "days", [""] * 4), outcome=TIME_TO_EVENT)
    assert (cohort.flow.no_outcome, "missing_time" in [each.code for each in cohort.notices]) == (4, True)


def test_visits_that_share_one_follow_up_are_refused():
    first = of_kind("time_to_event")
    visits = joined(first, first | {"crp": of_kind("time_to_event", seed=1)["crp"]})
    assert refusal(visits, TIME_TO_EVENT, group="record_no").code == "repeated_follow_up"
    eyes = joined(first, of_kind("time_to_event", seed=1) | {"record_no": first["record_no"]})
    assert cohort_of(eyes, outcome=TIME_TO_EVENT, group="record_no").flow.groups == 300


def test_worth_and_sample_size_are_of_the_event_and_not_of_its_competitor():
    random = np.random.default_rng(0)
    x = random.normal(size=(1200, 2))
    ends = [random.exponential(8 * np.exp(-0.7 * x[:, 0])), random.exponential(2 * np.exp(-1.5 * x[:, 1]))]
    columns = numeric(x, np.array(["relapse", "died"])[np.argmin(ends, axis=0)]) | {
        "days": np.min(ends, axis=0).round(3).tolist()
    }

    def record(**roles):
        given = {"kind": "time_to_event", "time": "days", "event": ["relapse"], "horizons": [0.5], **roles}
        return train_model(cohort_of(columns, outcome=given), TrainingOptions(model="cox")).record

    competing = record(competing=["died"])
    assert (competing.importance[0].feature, competing.gaps.worth[0] > 0.6) == ("x0", True)
    assert competing.sample_size.needed == pytest.approx(record(censored=["died"]).sample_size.needed, rel=0.05)


def test_another_table_is_checked_for_its_unit_its_competing_events_and_its_length():
    result, columns = trained("time_to_event"), of_kind("time_to_event", 1500, seed=7)
    with pytest.raises(InputError) as raised:
        external(result, columns | {"days": [days / 7 for days in columns["days"]]})
    assert raised.value.code == "wrong_unit"
    no_deaths = columns | {"outcome": [each.replace("died", "well") for each in columns["outcome"]]}
    assert "no_competing_events" in [each.code for each in external(result, no_deaths).notices]

    short = external(result, rows_of(columns, np.flatnonzero(np.array(columns["days"]) < 900)))
    bundle = Bundle.from_bytes(result.bundle)
    with pytest.raises(InputError, match="followed to 1,000 days"):
        recalibrate(bundle, validate(bundle, short, result.record.population)[1], short.rows)


def test_the_fewest_numbers_train_and_a_code_among_them_is_refused():
    for rows in (30, 32, 35):
        cohort = cohort_of(of_kind("number", rows), outcome={"kind": "number"})
        assert train_model(cohort, TrainingOptions(model="linear")).record.performance.metrics["rmse"].low > 0
    coded = changed(of_kind("number"), "outcome", [999] * 6)
    assert refusal(coded, {"kind": "number"}).code == "suspect_outcome"
    assert len(cohort_of(coded, outcome={"kind": "number"}, columns={"outcome": {"missing": [999]}}).rows) == 294


@pytest.mark.parametrize("code", ["haemolysed", "4815162", "99999999"])
@pytest.mark.parametrize(("kind", "column"), [("number", "outcome"), ("time_to_event", "days")])
def test_an_outcomes_missing_code_is_remembered_and_a_rare_one_withheld(kind, column, code):
    columns = changed(of_kind(kind), column, [code] * (1 if code == "4815162" else 20))
    cohort = cohort_of(columns, outcome=OUTCOMES[kind], columns={column: {"missing": [code]}})
    again = read_external(cohort.schema, read_table(as_csv(columns)), ValidationSpec())
    assert len(again.rows) == len(cohort.rows) < 300
    assert "4815162" not in cohort.schema.model_dump_json()


def test_a_renamed_column_keeps_the_unit_of_its_name():
    columns = of_kind("time_to_event")
    columns["os_weeks"] = [days / 7 for days in columns.pop("days")]
    rows = external(trained("time_to_event"), columns, rename={"os_weeks": "days"}).rows
    assert rows.labels[:, 0] == pytest.approx(of_kind("time_to_event")["days"])


def test_a_word_for_missing_may_be_named_as_a_status():
    columns = of_kind("time_to_event")
    columns["outcome"] = [each.replace("well", "n/a") for each in columns["outcome"]]
    assert len(cohort_of(columns, outcome=TIME_TO_EVENT | {"censored": ["n/a"]}).rows) == 300


def test_a_recalibrated_skewed_number_serves_what_was_measured():
    def skewed(seed, more):
        columns = of_kind("number", 500, seed)
        return columns | {"outcome": (np.exp(np.array(columns["outcome"]) / 10 - 9) + more).round(2).tolist()}

    result = train_model(cohort_of(skewed(0, 0), outcome={"kind": "number"}), TrainingOptions(model="linear"))
    bundle, rows = Bundle.from_bytes(result.bundle), external(result, skewed(1, 10))
    after = recalibrate(bundle, validate(bundle, rows, result.record.population)[1], rows.rows)
    served = Predictor(Bundle.from_bytes(after.bundle)).probabilities(rows.rows.values)
    assert served == pytest.approx(after.scored.rankings, rel=1e-4)


def test_a_proposal_pairs_a_time_with_its_own_status_or_leaves_it_open():
    one, other = of_kind("time_to_event"), of_kind("time_to_event", seed=1)
    dead, relapsed = ([int(each != "well") for each in columns["outcome"]] for columns in (one, other))
    columns = {"er_status": one["smoker"], "os_days": one["days"], "os_status": dead, "dfs_days": other["days"]}
    table = read_table(as_csv(columns | {"dfs_status": relapsed, "alive": [1 - each for each in dead]}))

    def proposed(target):
        proposal = propose(table, CohortSpec(target=target))
        return proposal.target, proposal.times.get("time"), proposal.event

    assert proposed("dfs_status") == proposed("dfs_days") == ("dfs_status", "dfs_days", "1")
    assert proposed("os_days") == ("os_status", "os_days", "1")
    assert proposed("alive") == ("alive", None, "0")
