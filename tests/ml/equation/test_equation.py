import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel

from ml.equation.printed import equation_of
from ml.learners.estimation import Estimation, Settings
from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.options import TrainingOptions
from ml.pace import Pace
from ml.prediction.inputs import read_patients
from ml.training.pipeline import train_model
from ml.training.preparation import prepare_fold
from tests import by_hand
from tests.synthetic import GRADES, OUTCOMES, clinic, cohort_of, joined, numeric, of_kind, syndromes

FEATURES = ("age", "crp", "smoker", "ward")


def printed(columns, /, options=None, **spec):
    cohort = cohort_of(columns, **spec)
    chosen = TrainingOptions(model=cohort.schema.outcome.regression, **options or {})
    trained = train_model(cohort, chosen, processes=1)
    return equation_of(trained.record.regression, trained.record.table).model_dump(), trained


def patients_of(columns, features=FEATURES):
    return [dict(zip(features, row, strict=True)) for row in zip(*map(columns.get, features), strict=True)]


def design(equation, columns):
    rows = [[by_hand.term_of(equation, term, each) for term in equation["terms"]] for each in patients_of(columns)]
    return np.array(rows, float)


def assert_matches(part, coefficients, intervals):
    assert [term["coefficient"] for term in part["terms"]] == pytest.approx(np.asarray(coefficients), abs=1e-4)
    assert np.array([term["interval"] for term in part["terms"]]) == pytest.approx(np.asarray(intervals), abs=1e-4)


@pytest.mark.parametrize("event", ["ill", "well"])
def test_logistic_coefficients_and_ratios_are_those_of_statsmodels(event):
    columns = clinic(600)
    equation, _ = printed(columns, {"shrinkage": False}, positive_class=event)
    assert (equation["of"], set(equation["knots"])) == (event, {"age", "crp"})
    peer = sm.Logit(np.array(columns["outcome"]) == event, sm.add_constant(design(equation, columns))).fit(disp=0)
    assert_matches(equation, peer.params[1:], peer.conf_int()[1:])
    assert equation["intercept"] == pytest.approx(peer.params[0], abs=1e-4)
    assert [term["ratio"]["high"] for term in equation["terms"]] == pytest.approx(
        np.exp(peer.conf_int()[1:, 1]), rel=1e-4
    )

    age = equation["contrasts"][0]
    sides = [
        design(equation, {name: [None] for name in FEATURES} | {"age": [float(age[side])]})
        for side in ("of", "against")
    ]
    test = peer.t_test(np.append(0, sides[0] - sides[1]))
    assert (age["value"], *age["interval"]) == pytest.approx(np.exp([*test.effect, *test.conf_int()[0]]), rel=1e-4)


def test_several_classes_are_each_set_against_the_first():
    columns = of_kind("ordered", 500)
    equation, _ = printed(columns, {"shrinkage": False, "splines": False}, healthy_class="none")
    parts = [equation, *equation["others"]]
    labels = [["none", *(part["of"] for part in parts)].index(each) for each in columns["outcome"]]
    peer = sm.MNLogit(labels, sm.add_constant(design(equation, columns))).fit(disp=0)
    for at, part in enumerate(parts):
        assert_matches(part, peer.params[1:, at], peer.conf_int()[at, 1:])
        assert part["intercept"] == pytest.approx(peer.params[0, at], abs=1e-4)


def test_grades_have_proportional_odds():
    columns = of_kind("ordered", 500)
    equation, _ = printed(columns, {"shrinkage": False, "splines": False}, outcome=OUTCOMES["ordered"])
    model = OrderedModel(
        np.array(list(map(GRADES.index, columns["outcome"]))), design(equation, columns), distr="logit"
    )
    peer = model.fit(method="newton", disp=0)
    assert_matches(equation, peer.params[:-3], peer.conf_int()[:-3])
    cuts = -model.transform_threshold_params(peer.params)[1:-1]
    assert [cut["intercept"] for cut in equation["cuts"]] == pytest.approx(cuts, abs=1e-4)


def test_each_label_has_a_logistic_model():
    columns = of_kind("labels", 400)
    equation, _ = printed(columns, {"shrinkage": False}, outcome=OUTCOMES["labels"])
    for part in (equation, *equation["others"]):
        has = [part["of"] in each for each in columns["outcome"]]
        peer = sm.Logit(has, sm.add_constant(design(equation, columns))).fit(disp=0)
        assert_matches(part, peer.params[1:], peer.conf_int()[1:])


def test_a_number_has_least_squares_in_its_own_unit():
    columns = of_kind("number", 120)
    equation, _ = printed(columns, {"shrinkage": False}, outcome=OUTCOMES["number"])
    peer = sm.OLS(columns["outcome"], sm.add_constant(design(equation, columns))).fit()
    assert_matches(equation, peer.params[1:], peer.conf_int()[1:])
    assert equation["intercept"] == pytest.approx(peer.params[0], abs=1e-4)
    assert equation["terms"][0]["ratio"] is None


def test_each_cause_has_a_cox_model_with_efrons_ties():
    columns = of_kind("time_to_event", 500)
    columns["days"] = [30 * (days // 30) + 30 for days in columns["days"]]
    equation, _ = printed(columns, {"shrinkage": False}, outcome=OUTCOMES["time_to_event"])
    x, days = design(equation, columns), np.array(columns["days"])
    for part, cause in zip((equation, *equation["others"]), ("relapse", "died"), strict=True):
        ended = np.array(columns["outcome"]) == cause
        peer = sm.PHReg(days, x, status=ended, ties="efron").fit()
        assert_matches(part, peer.params, peer.conf_int())
        relative, year = (
            np.exp(part["intercept"] + x @ peer.params),
            [each for each in part["baseline"] if each["time"] == 365],
        )
        efron = 0
        for day in np.unique(days[ended & (days <= 365)]):
            tied = (days == day) & (np.array(columns["outcome"]) != "well")
            left = relative[days >= day].sum() - np.arange(tied.sum()) / tied.sum() * relative[tied].sum()
            efron += ended[tied].mean() * (1 / left).sum()
        assert year[0]["cumulative_hazard"] == pytest.approx(efron, rel=1e-4)


def test_a_level_without_events_has_no_interval_and_spoils_no_other():
    columns = clinic(300)
    columns["ward"] = [
        "day" if at % 6 == 0 and each == "well" else ward
        for at, (ward, each) in enumerate(zip(columns["ward"], columns["outcome"], strict=True))
    ]
    equation, trained = printed(columns, {"shrinkage": False})
    assert [term["name"] for term in equation["terms"] if term["ratio"] is None] == ["ward: day"]
    assert trained.record.regression.fitted.unbounded(trained.record.table.variables) == ["ward: day"]


@pytest.mark.parametrize("kind", ["classes", *OUTCOMES])
def test_repeating_each_patient_does_not_narrow_an_interval(kind):
    columns, options = clinic(300) if kind == "classes" else of_kind(kind), {"shrinkage": False, "splines": False}
    spec = {"outcome": OUTCOMES.get(kind), "group": "record_no"}
    spec |= {"columns": {"days": {"confirmed": True}}} if kind == "time_to_event" else {}
    once, often = (printed(each, options, **spec)[0]["terms"][0] for each in (columns, joined(*[columns] * 4)))
    assert np.ptp(often["interval"]) == pytest.approx(np.ptp(once["interval"]), rel=0.2)


def test_terms_that_repeat_each_other_have_no_interval_even_when_shrunk():
    columns = clinic(300)
    columns["smoker"] = [
        each or "no" if crp else None for each, crp in zip(columns["smoker"], columns["crp"], strict=True)
    ]
    equation, _ = printed(columns)
    assert [term["variable"] for term in equation["terms"] if term["ratio"] is None] == ["crp", "smoker"]


def test_a_regression_says_which_numbers_may_be_codes():
    _, trained = printed(clinic(300) | {"pain": [1, 2, 3, 4] * 75, "sex": [1, 2, 2] * 100})
    assert [each.column for each in trained.record.notices if each.code == "number_or_code"] == ["pain"]


def test_a_dates_scale_covers_the_dates_that_were_seen():
    columns = clinic(300)
    columns["seen"] = list(map(str, np.datetime64("2015-01-01") + np.random.default_rng(0).permutation(1500)[:300]))
    ticks = printed(columns, columns={"seen": {"kind": "number"}})[0]["nomogram"]["features"][-1]["ticks"]
    assert "2014" < ticks[0]["label"] < ticks[-1]["label"] < "2020"


def test_a_shrunk_coefficients_interval_still_covers_the_truth():
    truth, covered, sizes = np.array([1.0, *[0.0] * 11]), [], []
    for seed in range(60):
        random = np.random.default_rng(seed)
        x = random.normal(size=(150, len(truth)))
        cohort = cohort_of(numeric(x, (random.random(len(x)) < expit(x @ truth)).astype(int)), independent_rows=True)
        fold = prepare_fold(cohort.schema, cohort.rows, TrainingOptions(), seed, Pace())
        first = Estimation(fold, Settings(None, splines=False, with_intervals=True), Pace()).fit()[0].coefficients[0][0]
        covered.append(first.interval[0] <= 1 <= first.interval[1])
        sizes.append(first.value)
    assert np.mean(sizes) < 0.8
    assert np.mean(covered) >= 0.88


def test_splines_come_only_where_the_sample_allows():
    assert not printed(clinic(100))[0]["knots"]
    assert not printed(clinic(600), {"splines": False})[0]["knots"]
    random = np.random.default_rng(0)
    x = random.normal(size=(500, 2))
    bent = numeric(x, (random.random(500) < expit(2 * x[:, 0] ** 2 - 2)).astype(int))
    aurocs = [printed(bent, {"splines": each})[1].record.performance.metrics["auroc"].value for each in (False, True)]
    assert aurocs[0] < 0.6 < 0.8 < aurocs[1]


def test_a_code_such_as_999_is_held_within_the_usual_range():
    columns = clinic(400)
    columns["age"][:3] = [999] * 3
    equation, trained = printed(columns)
    assert equation["limits"] == {"age": (30, 89)}
    assert equation["contrasts"][0]["value"] > 3
    predictor = Predictor(Bundle.from_bytes(trained.bundle))
    served = predictor.probabilities(read_patients(predictor.schema, [{"age": 95}]).values)[0, 0]
    assert served == pytest.approx(by_hand.predict("classes", equation, {"age": 95})[0], abs=1e-9)


@pytest.mark.parametrize(
    "options", [{"balance": True}, {"imputation": "constant"}, {"max_features": 2}, {"cleaning": "bdr"}]
)
def test_the_equation_is_the_served_model_under_any_option(options):
    columns = clinic(400, shift=-1.5)
    equation, trained = printed(columns, options)
    predictor, patients = Predictor(Bundle.from_bytes(trained.bundle)), patients_of(clinic(60, seed=9))
    served = predictor.probabilities(read_patients(predictor.schema, patients).values)[:, 0]
    assert served == pytest.approx([by_hand.predict("classes", equation, each)[0] for each in patients], abs=1e-9)


def test_choices_pairs_and_words_have_terms_of_their_own():
    columns = syndromes(300)
    columns["symptoms"][:30] = [None] * 30
    names = [term["name"] for term in printed(columns, {"splines": False})[0]["terms"]]
    assert {"symptoms: thirst", "bp: systolic", "crp: undetectable", "protein"} <= set(names)
    assert [name for name in names if "missing" in name] == ["symptoms (missing)"]


def points_of(score, patient):
    total = 0
    for item in score["items"]:
        value = patient[item["variable"]]
        if value is None:
            total += item["when_missing"]
        elif isinstance(value, str):
            total += next(band["points"] for band in item["bands"] if band["name"] == value)
        else:
            total += next(band["points"] for band in item["bands"] if band["below"] is None or value < band["below"])
    return total


def test_the_points_score_and_the_nomogram_read_by_hand_approach_the_equation():
    columns = clinic(600)
    equation, _ = printed(columns)
    patients, score = patients_of(columns), equation["points"]
    exact = np.array([by_hand.predict("classes", equation, each)[0] for each in patients])
    table = {total["points"]: total["predictions"]["Risk of ill"] for total in score["totals"]}
    by_points = np.array([table[points_of(score, each)] for each in patients])
    assert 0.005 < np.abs(by_points - exact).mean() < 0.06
    assert -0.01 < equation["score_figures"]["difference"]["auroc"]["value"] < 0.04

    nomogram = equation["nomogram"]
    for patient in (
        {"age": 70, "crp": 10, "smoker": "yes", "ward": "ICU"},
        {"age": 60, "crp": None, "smoker": "no", "ward": "ICU"},
    ):
        total = 0
        for scale in nomogram["features"]:
            ticks = {tick["label"]: tick["points"] for tick in scale["ticks"]} | {"None": scale["when_missing"]}
            total += ticks[str(patient[scale["name"]])]
        ticks = pd.DataFrame(nomogram["predictions"][0]["ticks"]).astype(float)
        assert np.interp(total, ticks.points, ticks.label) == pytest.approx(
            by_hand.predict("classes", equation, patient)[0], abs=0.01
        )
