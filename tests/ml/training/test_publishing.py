"""Small models, effects, stability, existing scores and Table 1."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import brier_score_loss, roc_auc_score

from ml.messages import InputError
from ml.metrics.smoothing import SmoothCalibration
from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.options import TrainingOptions
from ml.training.pipeline import train_model
from tests.synthetic import OUTCOMES, clinic, cohort_of, numeric, of_kind


def trained(columns, options=None, **spec):
    cohort = cohort_of(columns, **spec)
    return train_model(
        cohort, TrainingOptions(**{"model": cohort.schema.outcome.regression} | (options or {})), processes=1
    )


def with_noise(columns, count=12):
    random = np.random.default_rng(5)
    return {f"noise_{at}": random.normal(size=len(columns["age"])).round(2).tolist() for at in range(count)} | columns


@pytest.mark.parametrize("model", ["logistic", "auto"])
def test_a_small_model_has_only_the_features_that_matter(model):
    result = trained(with_noise(clinic(400)), {"model": model, "max_features": 2, "imputation": "bayes"})
    record, manifest = result.record, Bundle.from_bytes(result.bundle).manifest
    assert [each.name for each in manifest.table.features] == ["age", "crp"]
    assert {name: folds for name, folds in record.selected_features.items() if folds} == {"age": 5, "crp": 5}
    assert {each.feature for each in record.importance} == {"age", "crp"}
    curve = {each.features: each.metrics["auroc"].value for each in record.by_size}
    assert curve[1] + 0.02 < curve[2] == pytest.approx(record.performance.metrics["auroc"].value, abs=0.03)
    assert record.sample_size.parameters >= 17


@pytest.mark.parametrize("kind", OUTCOMES)
def test_every_kind_chooses_its_features(kind):
    record = trained(with_noise(of_kind(kind, 400)), {"max_features": 3}, outcome=OUTCOMES[kind]).record
    assert {"age", "crp"} < {each.name for each in record.table.features}


def test_choosing_from_noise_reports_chance():
    aurocs = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        columns = numeric(random.normal(size=(120, 150)), random.integers(2, size=120))
        record = trained(columns, {"max_features": 5}, independent_rows=True).record
        aurocs.append([record.performance.metrics["auroc"].value, record.by_size[-1].metrics["auroc"].value])
    assert np.mean(aurocs, axis=0) == pytest.approx([0.5, 0.5], abs=0.06)  # Chosen on all rows, it would be near 0.75.


def test_effects_follow_the_truth():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (1500, 3))
    record = trained(
        numeric(x, (random.random(1500) < expit(1.5 * x[:, 0] ** 2 - 2)).astype(int)), {"model": "trees"}
    ).record
    first, *others = record.effects
    assert first.feature == "x0"
    assert first.predictions["Risk of 1"] == pytest.approx(expit(1.5 * np.square(first.values) - 2), abs=0.13)
    assert max(np.ptp(each.predictions["Risk of 1"]) for each in others) < np.ptp(first.predictions["Risk of 1"]) / 4


def test_stability_is_near_how_far_models_of_new_samples_differ():
    results = [trained(clinic(200, seed), {"splines": False}, exclude=["ward"]) for seed in range(10)]
    patients = cohort_of(clinic(200, 99), exclude=["ward"]).rows.values
    risks = np.array([Predictor(Bundle.from_bytes(each.bundle)).probabilities(patients)[:, 0] for each in results])
    actual = np.abs(risks - risks.mean(axis=0)).mean() * np.sqrt(10 / 9)
    assert np.mean([each.record.stability.mean_absolute_change for each in results]) == pytest.approx(actual, rel=0.3)
    assert trained(clinic(3000), exclude=["ward"]).record.stability.mean_absolute_change < actual / 2


def with_scores(rows=500):
    """`truth` knows of something that no feature does."""
    random, columns = np.random.default_rng(1), clinic(rows)
    logits = (np.array(columns["age"]) - 60) / 15 + 1.5 * random.normal(size=rows)
    ill = random.random(rows) < expit(logits)
    points = [None if at % 5 == 0 else round(20 - 3 * each) for at, each in enumerate(logits)]
    scores = {
        "truth": expit(logits).round(4).tolist(),
        "surviving": (1 - expit(logits).round(4)).round(4).tolist(),
        "points": points,
    }
    return columns | scores | {"outcome": np.where(ill, "ill", "well").tolist()}, ill


def test_an_existing_score_is_read_by_its_scale_and_its_direction():
    columns, ill = with_scores()
    record = trained(columns, compare_with=["truth", "surviving", "points"]).record
    truth, surviving, points = record.comparisons
    assert [each.name for each in record.table.features] == ["age", "crp", "smoker", "ward"]
    for each in (truth, surviving):
        assert each.metrics["auroc"].value == pytest.approx(roc_auc_score(ill, columns["truth"]))
        assert each.metrics["brier"].value == pytest.approx(brier_score_loss(ill, columns["truth"]))
        assert each.auroc_difference.high < 0
    assert "1 minus" in surviving.reading

    known = np.arange(len(ill)) % 5 > 0
    assert points.rows == known.sum()
    assert points.metrics["auroc"].value == pytest.approx(
        roc_auc_score(ill[known], -np.array(columns["points"])[known])
    )
    assert points.metrics["brier"].value == pytest.approx(
        brier_score_loss(ill[known], np.array(columns["truth"])[known]), abs=0.005
    )
    assert points.auroc_difference.value == pytest.approx(
        points.model_metrics["auroc"].value - points.metrics["auroc"].value
    )


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ([1] * 240, "the same for every"),
        ([None] * 230 + [1, 2] * 5, "It takes 10"),
        ([*range(10)] * 23 + [999] * 10, "999 stands far"),
    ],
)
def test_a_score_that_cannot_be_compared_is_refused(cells, reason):
    with pytest.raises(InputError, match=reason):
        cohort_of(clinic() | {"score": cells}, compare_with=["score"])


def test_table_one_has_counts_quartiles_and_gaps_by_outcome():
    columns = clinic(300)
    table = trained(columns).record.table_one
    assert [(each.name, each.rows) for each in table.groups] == [
        ("All", 300),
        *((name, columns["outcome"].count(name)) for name in ("ill", "well")),
    ]
    ill = [at for at, each in enumerate(columns["outcome"]) if each == "ill"]
    crp, smoker = ([columns[name][at] for at in ill] for name in ("crp", "smoker"))
    cell = table.by_variable["crp"][0].cells[1]
    assert cell.missing == crp.count(None)
    assert cell.quartiles == pytest.approx(np.quantile([each for each in crp if each], [0.25, 0.5, 0.75]))
    cell = table.by_variable["smoker"][0].cells[1]
    assert (cell.count, cell.known) == (smoker.count("yes"), len(smoker) - smoker.count(None))


def test_table_one_counts_a_number_that_has_a_few_whole_values():
    sex, grade = [1, 2, 2] * 100, [1, 2, 3, 3, None] * 60
    table = trained(clinic(300) | {"sex": sex, "grade": grade}).record.table_one
    counts = {name: {line.level: line.cells[0].count for line in table.by_variable[name]} for name in ("sex", "grade")}
    assert counts == {"sex": {"1": 100, "2": 200}, "grade": {"1": 60, "2": 60, "3": 120}}
    assert table.by_variable["grade"][0].cells[0].missing == 60


def test_the_smooth_calibration_curve_finds_a_known_fault():
    random = np.random.default_rng(0)
    logits = random.normal(size=20_000)
    smooth = SmoothCalibration(
        (random.random(len(logits)) < expit(logits / 2 - 1)) * 1.0, expit(logits), are_chances=True
    )
    stated = np.log(smooth.points / (1 - smooth.points))
    assert smooth(np.ones(len(logits))) == pytest.approx(expit(stated / 2 - 1), abs=0.03)
