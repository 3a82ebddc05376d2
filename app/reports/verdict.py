"""What the evidence comes to, in plain words."""

from statistics import NormalDist

from app.registry.records import VersionRecord
from ml.evaluation.travel import HeldOut
from ml.messages import listing
from ml.metrics.bootstrap import Estimate, Z
from ml.outcomes.performance import ClassPerformance, Performance
from ml.types import Frozen

_NOTABLE_FALL = 0.05  # Of the AUROC.
_NOTABLE_INTERCEPT = 0.3  # The odds are then out by over a third.


class Finding(Frozen):
    heading: str
    is_reassuring: bool
    answer: str


def of_figures(performance: Performance) -> list[Finding]:
    return [_ranking(performance.metrics["auroc"], len(performance.by_class)), _calibration(performance.by_class)]


def of_version(record: VersionRecord) -> list[Finding]:
    findings = of_figures(record.performance)
    if record.recalibration:  # The rest would be of the development rows.
        return findings
    travel, mixed = [], record.performance.metrics["auroc"]
    if record.by_site:
        travel.append(_held_out("At a new site", mixed, {_at(each.site): each for each in record.by_site}))
    if record.by_time:
        travel.append(_held_out("On later patients", mixed, {f"from {record.by_time.first_day} on": record.by_time}))
    if not all(each.is_reassuring for each in travel):
        findings = [_with_proviso(each) if each.is_reassuring else each for each in findings]
    findings += [*travel, _finding("Sample size", record.sample_size.is_enough, record.sample_size.verdict)]
    if comparison := record.comparison:
        findings.append(_finding("Beside a simple model", not comparison.simple_model_is_as_good, comparison.verdict))
    return findings


def _finding(heading: str, is_reassuring: bool, answer: str) -> Finding:
    return Finding(heading=heading, is_reassuring=is_reassuring, answer=answer)


def _at(site: str) -> str:
    return f"at site {site}" if site.isdigit() else f"at {site}"


def _with_proviso(finding: Finding) -> Finding:
    proviso = "That is with all rows mixed, and may not hold at another place or time."
    return _finding(finding.heading, False, f"{finding.answer} {proviso}")


def _ranking(auroc: Estimate, classes: int) -> Finding:
    heading = "Telling patients apart"
    if auroc.low <= 0.5:
        return _finding(
            heading,
            False,
            "These rows do not show that the model does better than chance. Do not rely on it for patients like them.",
        )
    pair = "of each class, the model tells which is which"
    if classes > 2:
        pair = "of a class and one outside it, the model gives the first the higher risk"
    answer = (
        f"Given a patient {pair} {auroc.value:.0%} of the time (95% interval {auroc.low:.0%} to {auroc.high:.0%}). "
        "Chance would be 50%."
    )
    return _finding(heading, auroc.value >= 0.7, answer)


def _calibration(by_class: list[ClassPerformance]) -> Finding:
    heading, faults, judged = "Trusting the risks", [], False
    for each in by_class:
        slope, level = each.metrics.get("calibration_slope"), each.metrics.get("observed_over_expected")
        judged |= bool(slope and level)
        if level and not level.low <= 1 <= level.high:
            faults.append(f"for class {each.name} they are too {'low' if level.value > 1 else 'high'} on average")
        if slope and not slope.low <= 1 <= slope.high:
            faults.append(f"for class {each.name} they are too {'cautious' if slope.value > 1 else 'extreme'}")
    if faults:
        return _finding(heading, False, f"Predicted risks depart from what happened: {'; '.join(faults[:6])}.")
    if not judged:
        return _finding(
            heading,
            False,
            "Calibration cannot be estimated, since the risks hardly vary or the classes do not overlap.",
        )
    answer = "Predicted risks agree with how often the outcome happened, as far as these rows can tell."
    return _finding(heading, True, answer)


def _held_out(heading: str, mixed: Estimate, by_place: dict[str, HeldOut]) -> Finding:
    aurocs = {place: each.metrics["auroc"] for place, each in by_place.items() if "auroc" in each.metrics}
    if not aurocs:
        return _finding(heading, False, "There were too few rows of each class to judge.")
    worst, best = min(aurocs, key=lambda place: aurocs[place].value), max(aurocs, key=lambda place: aurocs[place].value)
    span = f"is {aurocs[worst].value:.2f} {worst}"
    if worst != best:
        span = f"runs from {aurocs[worst].value:.2f} {worst} to {aurocs[best].value:.2f} {best}"
    sentences = [f"Left out of training, the AUROC {span}, against {mixed.value:.2f} with all rows mixed."]
    # With many sites and classes some would stand out by chance, so each must do so by more.
    tests = sum(1 + max(len(each.by_class) - 1, 1) for each in by_place.values())
    caution = NormalDist().inv_cdf(1 - 0.025 / tests) / Z
    lower = [
        place
        for place, own in aurocs.items()
        if own.value + _NOTABLE_FALL < mixed.value and _departs(own, mixed.value, caution)
    ]
    shifted = [f"{shift} {place}" for place, each in by_place.items() if (shift := _shift_of_risks(each, caution))]
    if lower:
        sentences.append(f"It is clearly lower {listing(lower, most=4)}.")
    if shifted:
        sentences.append(f"The risk is {listing(shifted, most=4)}.")
    if len(aurocs) > 1 and not lower and not shifted:
        sentences.append("Chance could explain such differences.")
    if unjudged := [place for place in by_place if place not in aurocs]:
        sentences.append(f"There is no AUROC {listing(unjudged, most=4)}.")
    beats_chance = any(own.low > 0.5 for own in aurocs.values())
    return _finding(heading, beats_chance and not lower and not shifted, " ".join(sentences))


def _departs(estimate: Estimate, expected: float, caution: float) -> bool:
    """Whether its interval, made so many times as wide, leaves out what was expected."""
    end = estimate.high if expected > estimate.value else estimate.low
    return abs(expected - estimate.value) > caution * abs(end - estimate.value)


def _shift_of_risks(figures: HeldOut, caution: float) -> str | None:
    for each in figures.by_class:
        intercept, level = each.metrics.get("calibration_intercept"), each.metrics.get("observed_over_expected")
        # With one class alone there is no intercept, and the count of events must speak.
        is_notable = intercept is None or (
            abs(intercept.value) > _NOTABLE_INTERCEPT and _departs(intercept, 0, caution)
        )
        if level and is_notable and _departs(level, 1, caution):
            return f"too {'low' if level.value > 1 else 'high'} for class {each.name}"
    return None
