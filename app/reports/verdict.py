"""What the evidence comes to, in plain words."""

from collections import defaultdict
from statistics import NormalDist

from app.core.kinds import WORDINGS
from app.core.templating import METRIC_NAMES, digits_for, fine_percent, fixed, number
from app.registry.records import VersionRecord
from ml.evaluation.paired import Paired
from ml.evaluation.revision import Revised
from ml.evaluation.travel import HeldOut
from ml.messages import listing
from ml.metrics.bootstrap import Estimate, Z
from ml.outcomes.kinds import AnyOutcome
from ml.outcomes.performance import Performance
from ml.types import Frozen

_NOTABLE_FALL = 0.05  # Of the AUROC.
_NOTABLE_ERROR = 0.2  # Of the RMSE.
_NOTABLE_INTERCEPT = 0.3  # The odds are then out by over a third.


class Finding(Frozen):
    heading: str
    is_reassuring: bool
    answer: str


def of_figures(outcome: AnyOutcome, performance: Performance) -> list[Finding]:
    findings = [_ranking(outcome, performance)]
    if "mean_error" in performance.metrics:
        unit = f" {getattr(outcome, 'unit', None) or ''}".rstrip()
        return [*findings, _values(performance.metrics, unit), *_intervals(performance.metrics, unit)]
    return [*findings, _calibration(outcome, performance)]


def of_version(record: VersionRecord) -> list[Finding]:
    outcome = record.table.outcome
    findings = of_figures(outcome, record.performance)
    if unbounded := record.regression and record.regression.fitted.unbounded(record.table.variables):
        answer = (
            f"The rows put no bound on the effect of {listing(unbounded)}. Each is rare, has one outcome only or "
            "repeats another, and may drive a prediction to either end. Train again with shrinkage."
        )
        findings.append(_finding("Unbounded coefficients", False, answer))
    if record.revised:
        findings.append(_revised(outcome, record.revised))
    if record.recalibration:  # The rest would be of the development rows.
        return findings
    travel, mixed = [], record.performance.metrics[outcome.figures.ranking]
    if record.by_site:
        travel.append(_held_out("At a new site", outcome, mixed, {_at(each.site): each for each in record.by_site}))
    if record.by_time:
        travel.append(
            _held_out("On later patients", outcome, mixed, {f"from {record.by_time.first_day} on": record.by_time})
        )
    if not all(each.is_reassuring for each in travel):
        findings = [_with_proviso(each) if each.is_reassuring else each for each in findings]
    findings += [*travel, _finding("Sample size", record.sample_size.is_enough, record.sample_size.verdict)]
    if comparison := record.comparison:
        findings.append(_finding("Beside a simple model", not comparison.simple_model_is_as_good, comparison.verdict))
    return [*findings, *(of_pair(outcome, each) for each in record.comparisons)]


def of_pair(outcome: AnyOutcome, paired: Paired) -> Finding:
    """Ranking comes first. A score's risks may only be for another horizon or place, which recalibrating would mend."""
    (ranking, loss, _), other, sentences = outcome.figures, paired.other, []
    for name in filter(paired.difference.__contains__, (ranking, loss)):
        gap = paired.difference[name]
        digits = digits_for(dict(gap), 3)
        ours, theirs = (fixed(each[name].value, digits) for each in (paired.model_metrics, paired.metrics))
        span = f"{fixed(gap.low, digits)} to {fixed(gap.high, digits)}"
        sentences.append(f"{METRIC_NAMES[name]} {ours} against {theirs} (95% interval of the difference {span}).")
    level = Estimate(value=0, low=0, high=0)
    lead, excess = paired.difference.get(ranking, level), paired.difference.get(loss, level)
    is_better = lead.low > 0 and excess.low <= 0
    if is_better:
        summary = f"This model does better than {other}."
    elif lead.high < 0 and excess.high >= 0:
        summary = f"{other} does better than this model."
    elif lead.value == excess.value == 0:
        summary = f"This model and {other} make the same estimates."
    else:
        first = (
            f"{other} ranks patients better than this model"
            if lead.value < 0
            else f"This model ranks patients better than {other}"
        )
        summary = first + (", though chance could explain that." if lead.low <= 0 <= lead.high else ".")
        if not excess.low <= 0 <= excess.high:
            summary += f" The predictions of {'this model' if excess.high < 0 else other} are nearer to what happened."
    return _finding(f"Beside {other}", is_better, " ".join([summary, *sentences, *paired.caveats]))


def _revised(outcome: AnyOutcome, revised: Revised) -> Finding:
    chief = outcome.figures.ranking
    answer = (
        f"The labels were revised after seeing a model's doubts, by {listing(revised.decided_by)}: "
        f"{revised.relabelled:,} changed and {revised.excluded:,} rows excluded. That flatters any model like it."
    )
    if figure := revised.original_metrics.get(chief):
        spelt = f"{figure.value:.3f} ({figure.low:.3f} to {figure.high:.3f})"
        answer += f" On the original labels the {METRIC_NAMES[chief]} is {spelt}."
    if not figure:
        answer += " It cannot be judged on the original labels, since it does not know them all."
    elif not revised.excluded_rows_count:
        answer += " That still lacks the excluded rows, which could not be read from the first table."
    return _finding("Revised labels", False, answer)


def _finding(heading: str, is_reassuring: bool, answer: str) -> Finding:
    return Finding(heading=heading, is_reassuring=is_reassuring, answer=answer)


def _at(site: str) -> str:
    return f"at site {site}" if site.isdigit() else f"at {site}"


def _with_proviso(finding: Finding) -> Finding:
    proviso = "That is with all rows mixed, and may not hold at another place or time."
    return _finding(finding.heading, False, f"{finding.answer} {proviso}")


def _ranking(outcome: AnyOutcome, performance: Performance) -> Finding:
    heading, auroc = "Telling patients apart", performance.metrics.get(outcome.figures.ranking)
    if auroc is None or auroc.low <= 0.5:
        return _finding(
            heading,
            False,
            "These rows do not show that the model does better than chance. Do not rely on it for patients like them.",
        )
    pair = WORDINGS[outcome.kind].pair
    if len(performance.confusion_matrix) == 2:
        pair = "a patient of each class, the model tells which is which"
    value, low, high = map(fine_percent, (auroc.value, auroc.low, auroc.high))
    answer = f"Given {pair} {value} of the time (95% interval {low} to {high}). Chance would be 50%."
    return _finding(heading, auroc.value >= 0.7, answer)


def _parts(outcome: AnyOutcome, figures: Performance | HeldOut) -> dict[str, dict[str, Estimate]]:
    """The figures of each class, label or horizon, under words for it."""
    by_class = {f"for {WORDINGS[outcome.kind].noun} {each.name}": each.metrics for each in figures.by_class}
    return by_class | {f"by {each.name}": each.metrics for each in figures.by_horizon}


def _level(metrics: dict[str, Estimate]) -> Estimate | None:
    return metrics.get("observed_over_expected") or metrics.get("observed_expected")


def _values(metrics: dict[str, Estimate], unit: str) -> Finding:
    error, slope, faults = metrics["mean_error"], metrics.get("calibration_slope"), []
    if not error.low <= 0 <= error.high:
        faults.append(f"too {'low' if error.value > 0 else 'high'} by {number(abs(error.value))}{unit} on average")
    if slope and not slope.low <= 1 <= slope.high:
        faults.append(f"too {'cautious' if slope.value > 1 else 'extreme'}")
    size = f"A prediction is typically out by {number(metrics['mae'].value)}{unit}."
    if faults:
        return _finding("Trusting the values", False, f"{size} Predictions are {' and '.join(faults)}.")
    return _finding("Trusting the values", True, f"{size} They lean neither way, as far as these rows can tell.")


def _intervals(metrics: dict[str, Estimate], unit: str) -> list[Finding]:
    if (coverage := metrics.get("coverage")) is None:
        return []
    width = number(metrics["interval_width"].value) + unit
    answer = f"The 90% intervals held {fine_percent(coverage.value)} of the values, and were {width} wide on average."
    is_enough = coverage.high >= 0.9
    return [_finding("Trusting the intervals", is_enough, answer if is_enough else f"{answer} They are too narrow.")]


def _calibration(outcome: AnyOutcome, performance: Performance) -> Finding:
    heading, faults, judged = "Trusting the risks", defaultdict[str, list[str]](list), False
    for part, metrics in _parts(outcome, performance).items():
        slope, level = metrics.get("calibration_slope"), _level(metrics)
        judged |= bool(slope and level)
        if level and not level.low <= 1 <= level.high:
            faults[f"too {'low' if level.value > 1 else 'high'} on average"].append(part)
        if slope and not slope.low <= 1 <= slope.high:
            faults[f"too {'cautious' if slope.value > 1 else 'extreme'}"].append(part)
    if faults:
        found = "; ".join(f"{listing(parts, most=4)} they are {fault}" for fault, parts in faults.items())
        return _finding(heading, False, f"Predicted risks depart from what happened: {found}.")
    if not judged:
        return _finding(
            heading,
            False,
            "Calibration cannot be estimated, since the risks hardly vary or the classes do not overlap.",
        )
    answer = "Predicted risks agree with how often the outcome happened, as far as these rows can tell."
    if unreached := [each.name for each in performance.by_horizon if not each.metrics]:
        return _finding(heading, False, f"{answer} Too few were followed to judge them by {listing(unreached)}.")
    return _finding(heading, True, answer)


def _held_out(heading: str, outcome: AnyOutcome, mixed: Estimate, by_place: dict[str, HeldOut]) -> Finding:
    chief = outcome.figures.ranking
    aurocs = {place: each.metrics[chief] for place, each in by_place.items() if chief in each.metrics}
    if not aurocs:
        return _finding(heading, False, "There were too few rows of each outcome to judge.")
    worst, best = min(aurocs, key=lambda place: aurocs[place].value), max(aurocs, key=lambda place: aurocs[place].value)
    span = f"is {aurocs[worst].value:.2f} {worst}"
    if worst != best:
        span = f"runs from {aurocs[worst].value:.2f} {worst} to {aurocs[best].value:.2f} {best}"
    sentences = [
        f"Left out of training, the {METRIC_NAMES[chief]} {span}, against {mixed.value:.2f} with all rows mixed."
    ]
    # With many sites and classes some would stand out by chance, so each must do so by more.
    tests = sum(1 + max(len(each.by_class) - 1, len(each.by_horizon), 1) for each in by_place.values())
    caution = NormalDist().inv_cdf(1 - 0.025 / tests) / Z
    lower = [
        place
        for place, own in aurocs.items()
        if own.value + _NOTABLE_FALL < mixed.value and _departs(own, mixed.value, caution)
    ]
    shifted = [f"{shift} {place}" for place, each in by_place.items() if (shift := _shift(outcome, each, caution))]
    if lower:
        sentences.append(f"It is clearly lower {listing(lower, most=4)}.")
    if shifted:
        sentences.append(f"The prediction is {listing(shifted, most=4)}.")
    if len(aurocs) > 1 and not lower and not shifted:
        sentences.append("Chance could explain such differences.")
    if unjudged := [place for place in by_place if place not in aurocs]:
        sentences.append(f"There is no {METRIC_NAMES[chief]} {listing(unjudged, most=4)}.")
    beats_chance = any(own.low > 0.5 for own in aurocs.values())
    return _finding(heading, beats_chance and not lower and not shifted, " ".join(sentences))


def _departs(estimate: Estimate, expected: float, caution: float) -> bool:
    """Whether its interval, made so many times as wide, leaves out what was expected."""
    end = estimate.high if expected > estimate.value else estimate.low
    return abs(expected - estimate.value) > caution * abs(end - estimate.value)


def _shift(outcome: AnyOutcome, figures: HeldOut, caution: float) -> str | None:
    error = figures.metrics.get("mean_error")
    if error and abs(error.value) > _NOTABLE_ERROR * figures.metrics["rmse"].value and _departs(error, 0, caution):
        return f"too {'low' if error.value > 0 else 'high'}"
    for part, metrics in _parts(outcome, figures).items():
        intercept, level = metrics.get("calibration_intercept"), _level(metrics)
        # With one class alone there is no intercept, and the count of events must speak.
        is_notable = intercept is None or (
            abs(intercept.value) > _NOTABLE_INTERCEPT and _departs(intercept, 0, caution)
        )
        if level and is_notable and _departs(level, 1, caution):
            return f"too {'low' if level.value > 1 else 'high'} {part}"
    return None
