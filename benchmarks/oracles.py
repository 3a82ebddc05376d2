"""Our measures of risks over time, on the risks of two published validations, beside the figures that those printed."""

from pathlib import Path

import numpy as np
import pandas

from benchmarks import tables
from benchmarks.runs import print_table
from ml.cohort.building import build_cohort
from ml.cohort.spec import CohortSpec
from ml.equation.printed import equation_of
from ml.metrics.follow_up import FollowUp
from ml.options import TrainingOptions
from ml.outcomes.time_to_event.figures import AtHorizon
from ml.tables.reading import read_table
from ml.training.pipeline import train_model

YEARS = 5
# McLernon and others (2023), without and with the progesterone receptor, and van Geloven and others (2022).
# Each is as printed, so its digits say how closely it can be met.
PUBLISHED = {
    ("oracle_gbsg_risks.csv", "risk_5y", 0.23): {
        "c_index": "0.652",
        "uno_c": "0.635",
        "auc": "0.677",
        "observed_expected": "1.0174",
        "calibration_slope": "1.0562",
        "ici": "0.0302",
        "e50": "0.0263",
        "e90": "0.0747",
        "brier": "0.225",
        "scaled_brier": "0.101",
        "net_benefit": "0.3615",
    },
    ("oracle_gbsg_risks.csv", "risk_5y_pgr", 0.23): {
        "c_index": "0.675",
        "uno_c": "0.657",
        "auc": "0.701",
        "observed_expected": "0.994",
        "calibration_slope": "1.144",
        "ici": "0.02",
        "e50": "0.02",
        "e90": "0.05",
        "brier": "0.217",
        "scaled_brier": "0.130",
        "net_benefit": "0.359",
    },
    ("oracle_breast_cr_risks.csv", "risk_5y", 0.2): {
        "observed_risk": "0.10",
        "c_index": "0.71",
        "auc": "0.71",
        "observed_expected": "0.81",
        "calibration_intercept": "-0.15",
        "calibration_slope": "1.22",
        "brier": "0.09",
        "scaled_brier": "0.06",
        "net_benefit": "0.014",
        "ici": "0.0308",
        "e50": "0.0298",
        "e90": "0.0524",
    },
}
COEFFICIENTS = {
    "McLernon, basic": [0.34184, 0.57355, 0.30397, -0.81117, 0.36171],
    "McLernon, with pgr": [0.3204, 0.5542, 0.3050, -0.8198, 0.3052, -0.0029, 0.0127],
    "van Geloven, both causes": [0.0153, 0.2510, 0.5090, 0.6433, 0.1118, 0.2361, 0.1860, 0.2396],
}


def measure(file: Path, column: str, threshold: float) -> dict[str, float]:
    rows = pandas.read_csv(file)
    risks, ones = rows[column].to_numpy(), np.ones(len(rows))
    follow_up = FollowUp(rows.years.to_numpy(), rows.status.to_numpy())
    horizon = AtHorizon(follow_up, YEARS, risks)
    # Where follow-up was cut at the horizon, the authors took these figures just before it.
    before = AtHorizon(follow_up, YEARS if follow_up.times.max() > YEARS else 4.99, risks)(ones)
    gaps = np.abs(horizon.calibration.observed_at(risks, ones[:, None])[:, 0] - risks)
    figures = horizon(ones) | {
        **{name: before[name] for name in ("auc", "brier", "scaled_brier")},
        "c_index": horizon.concordance()(ones),
        "uno_c": horizon.concordance(is_weighted=True)(ones),
        "net_benefit": horizon.net_benefit_at(threshold),
        "ici": gaps.mean(),
        "e50": np.median(gaps),
        "e90": np.quantile(gaps, 0.9),
    }
    return {name: float(value) for name, value in figures.items()}


def cox_models(folder: Path) -> list[tuple[object, ...]]:
    """The authors' own Cox models, through a job. Its three knots fall where theirs do."""
    rotterdam = pandas.read_csv(folder / "rotterdam.csv")
    years = rotterdam.rfstime / 365.25
    basic = {
        **{f"size {band}": (rotterdam["size"] == band) * 1 for band in ("20-50", ">50")},
        "nodes": rotterdam.nodes.clip(upper=19),
        "grade 3": (rotterdam.grade == 3) * 1,
        "years": years.clip(upper=YEARS),
        "status": rotterdam.status * (years <= YEARS),
    }
    of_one_event = {"kind": "time_to_event", "time": "years", "event": ["1"], "censored": ["0"], "horizons": [YEARS]}
    competing = pandas.read_csv(folder / "breast_cr_development.csv")
    jobs = [
        (pandas.DataFrame(basic), of_one_event, True),
        (pandas.DataFrame(basic | {"pgr": rotterdam.pgr.clip(upper=1360)}), of_one_event, True),
        (
            competing[["age", "size", "ncat", "hr_status"]].assign(years=competing.time, status=competing.status_num),
            of_one_event | {"competing": ["2"]},
            False,
        ),
    ]
    rows: list[tuple[object, ...]] = []
    for (frame, outcome, splines), (name, published) in zip(jobs, COEFFICIENTS.items(), strict=True):
        spec = CohortSpec(target="status", outcome=outcome, independent_rows=True)
        cohort = build_cohort(read_table(frame.to_csv(index=False).encode()), spec)
        record = train_model(cohort, TrainingOptions(model="cox", splines=splines, shrinkage=False)).record
        ours = [
            term.coefficient for each in equation_of(record.regression, record.table).predictors for term in each.terms
        ]
        rows.append((name, len(ours), f"{np.abs(np.subtract(ours, published)).max():.5f}"))
    return rows


def main() -> None:
    folder = tables.parser(__doc__).parse_args().data
    print_table("Cox models", ["model", "coefficients", "largest gap"], cox_models(folder))
    for (file, column, threshold), published in PUBLISHED.items():
        ours, rows = measure(folder / file, column, threshold), []
        for name, printed in published.items():
            rounding = 0.5 * 10 ** -len(printed.partition(".")[2])
            beyond = max(abs(ours[name] - float(printed)) - rounding, 0)
            rows.append((name, printed, f"{ours[name]:.4f}", f"{beyond:.4f}"))
        print_table(f"{file}, {column}", ["figure", "published", "maxminus", "apart, beyond its rounding"], rows)


if __name__ == "__main__":
    main()
