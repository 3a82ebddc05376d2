"""Jinja, set up alike for the report and the web pages."""

import math
from collections.abc import Mapping
from datetime import datetime

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from app.core.kinds import WORDINGS
from app.core.page_words import in_page_words
from ml.catalogue import LEARNERS
from ml.cells import dates, words

METRIC_NAMES = {
    "auroc": "AUROC",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "positive_f1": "Positive-class F1",
    "diagnostic_rate": "Diagnostic rate",
    "average_precision": "Average precision",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "observed_over_expected": "Observed / expected",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "ranked_probability_score": "Ranked probability score",
    "auc": "AUC",
    "observed_expected": "Observed / expected",
    "c_index": "C-index",
    "uno_c": "Uno's C",
    "scaled_brier": "Scaled Brier score",
    "observed_risk": "Observed risk",
    "expected_risk": "Mean predicted risk",
    "rmse": "RMSE",
    "mae": "Mean absolute error",
    "r_squared": "R²",
    "mean_error": "Observed − predicted",
    "coverage": "Coverage",
    "interval_width": "Width of an interval",
}


def environment(*packages: str) -> Environment:
    loader = ChoiceLoader([PackageLoader(package) for package in packages])
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    jinja.globals |= {
        "metric_names": METRIC_NAMES,
        "learners": LEARNERS,
        "wordings": WORDINGS,
        "digits_for": digits_for,
    }
    jinja.filters |= {"fixed": fixed, "significant": significant, "day": dates.spell, "in_page_words": in_page_words}
    jinja.tests["vague"] = lambda text: words.key(text) in {*words.NOT_RECORDED, "no answer"}
    jinja.filters |= {"count_of": "{:,}".format, "number": number, "percent": percent, "moment": _moment}
    return jinja


def fixed(value: float, digits: int) -> str:
    return f"{value:z,.{digits}f}"


def digits_for(figure: Mapping[str, float], usual: int) -> int:
    """A figure in the outcome's own unit may be of any size."""
    size = max(abs(figure["low"]), abs(figure["high"]))
    if 0.99 < figure["value"] < 1:  # Or it would read as perfect.
        return max(usual, min(1 + math.floor(-math.log10(1 - figure["value"])), 5))
    if size >= 100:
        return int(size < 1000)
    return usual if size == 0 else max(usual, 1 - math.floor(math.log10(size)))


def significant(value: float, digits: int = 3) -> str:
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:z.15g}" if 1e-5 <= abs(rounded) < 1e9 else f"{rounded:z.{digits}g}"


def number(value: float | None) -> str:
    """Four digits take no comma, since they may be a year."""
    if value is None:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 9_999.5 else f"{value:.4g}"


def percent(share: float | None) -> str:
    """Never rounds a small risk to none, or a large one to certainty."""
    if share is None:
        return "–"
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def fine_percent(share: float) -> str:
    """With a decimal near the ends."""
    if 0.01 <= share <= 0.99 or share in (0, 1):
        return f"{share:.0%}"
    return "over 99.9%" if share > 0.999 else "under 0.1%" if share < 0.001 else f"{share:.1%}"


def _moment(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M} UTC"
