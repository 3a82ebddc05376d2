"""What the evidence comes to, in plain words."""

from app.records import VersionRecord
from ml.evaluation.bootstrap import Estimate
from ml.evaluation.performance import ClassPerformance, Performance
from ml.evaluation.travel import HeldOut
from ml.messages import listing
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
        travel.append(_held_out("At a new site", mixed, {f"at {each.site}": each for each in record.by_site}))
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


def _with_proviso(finding: Finding) -> Finding:
    proviso = "That is with all rows mixed, and may not hold at another place or time."
    return _finding(finding.heading, False, f"{finding.answer} {proviso}")


def _ranking(auroc: Estimate, classes: int) -> Finding:
    heading = "Telling patients apart"
    if auroc.low <= 0.5:
        return _finding(heading, False, "The model has not been shown to do better than chance. Do not use it.")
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
            faults.append(f"for {each.name} they are too {'low' if level.value > 1 else 'high'} on average")
        if slope and not slope.low <= 1 <= slope.high:
            faults.append(f"for {each.name} they are too {'cautious' if slope.value > 1 else 'extreme'}")
    if faults:
        return _finding(heading, False, f"Predicted risks depart from what happened: {'; '.join(faults[:6])}.")
    if not judged:
        return _finding(heading, False, "The classes overlap too little for calibration to be estimated.")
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
    faults = []
    if lower := [place for place, own in aurocs.items() if own.high < mixed.value > own.value + _NOTABLE_FALL]:
        faults.append(f"It is clearly lower {listing(lower, most=4)}.")
    if unproven := [place for place, own in aurocs.items() if own.low <= 0.5]:
        faults.append(f"It has not been shown to beat chance {listing(unproven, most=4)}.")
    shifted = [f"{shift} {place}" for place, each in by_place.items() if (shift := _shift_of_risks(each))]
    if shifted:
        faults.append(f"The risk is {listing(shifted, most=4)}.")
    if unjudged := [place for place in by_place if place not in aurocs]:
        sentences.append(f"There is no AUROC {listing(unjudged, most=4)}.")
    return _finding(heading, not faults, " ".join([*sentences, *faults]))


def _shift_of_risks(figures: HeldOut) -> str | None:
    for each in figures.by_class:
        intercept, level = each.metrics.get("calibration_intercept"), each.metrics.get("observed_over_expected")
        is_clear = level is not None and not level.low <= 1 <= level.high
        # With one class alone there is no intercept, and the count of events must speak.
        if level and is_clear and (intercept is None or abs(intercept.value) > _NOTABLE_INTERCEPT):
            return f"too {'low' if level.value > 1 else 'high'} for class {each.name}"
    return None
