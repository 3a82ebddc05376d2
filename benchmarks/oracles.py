"""Our measures of risks over time, on the risks of two published validations, beside the figures that those printed."""

from pathlib import Path

import numpy as np
import pandas

from benchmarks import tables
from benchmarks.runs import print_table
from ml.metrics.follow_up import FollowUp
from ml.outcomes.time_to_event.figures import AtHorizon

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


def main() -> None:
    folder = tables.parser(__doc__).parse_args().data
    for (file, column, threshold), published in PUBLISHED.items():
        ours, rows = measure(folder / file, column, threshold), []
        for name, printed in published.items():
            rounding = 0.5 * 10 ** -len(printed.partition(".")[2])
            beyond = max(abs(ours[name] - float(printed)) - rounding, 0)
            rows.append((name, printed, f"{ours[name]:.4f}", f"{beyond:.4f}"))
        print_table(f"{file}, {column}", ["figure", "published", "maxminus", "apart, beyond its rounding"], rows)


if __name__ == "__main__":
    main()
