"""Columns that were not known when a prediction would be made: how long a patient was followed, and what became
of them."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import scipy

from ml.columns.names import name_words
from ml.columns.variable import Variable
from ml.messages import InputError, listing, quote
from ml.types import Floats, Integers

# Names are matched with their spaces taken out, so that rfstime and RFS_Time are one.
_SPAN = r"(time|days?|weeks?|months?|mos?|years?|yrs?|duration|length|period|dur)"
_UNIT = rf"(in)?{_SPAN}|[dmy]"
_ENDPOINT = r"os|pfs|dfs|rfs|efs|dss|css|dmfs|mfs|ttp|tte"
_DEATH = r"death|dead|died|deceased|expired?|mortality|survived|alive|vitalstatus|verstorben|décès|muerte|óbito|死亡"
_RELAPSE = r"event|relapse|recur(rence)?|progression|failure|censor(ed|ing)?|cens|rezidiv|recaída|复发"
_FOLLOW_UP = re.compile(
    rf"({_SPAN}(of|in)?)?(total)?(follow(ed)?up|fup?|(overall|.*free)?survival|surv|{_ENDPOINT}|obs(ervation)?(?={_SPAN}))"
    rf"({_UNIT}){{0,2}}"
    rf"|({_SPAN}|date)(to|until|till|of)?(last(follow.*|contact|seen)|{_DEATH}|{_RELAPSE}|outcome).*"
    rf"|({_DEATH}|{_RELAPSE}|lastcontact)(date|{_SPAN})({_UNIT})?|(person|p)(time|years?|yrs)|last(contact|seen|followup)"
    r"|末次随访.*|.*(随访|生存)(时间|期|月数?|天数?).*|.*(観察|生存)期間.*|(überlebens|(nach)?beobachtungs)(zeit|dauer).*"
    r"|(tiempo|tempo|meses|durée|temps)?(de|di)?(seguimi?ento|supervivencia|sobrevida|suivi|survie|sopravvivenza).*"
)
_FOLLOWING = re.compile(r"\b(follow ?up|followed|fup?|observed|observation|(in|on) study|at risk)\b")
_A_SPAN = re.compile(rf"\b({_SPAN}|total)\b")
_BARE_TIME = re.compile(
    rf"[a-z]?time({_UNIT})?|t|days|weeks|months|(zeit|tiempo|tempo|temps|tijd|时间|時間|время).{{0,6}}"
)
_VAGUE_TIME = re.compile(r"years|duration")  # As often of the illness as of the follow-up.
_STATUS = re.compile(rf".*({_DEATH}|{_RELAPSE}|status|estado|statut|结局|状态).*|rel|{_ENDPOINT}")
_WHEN = r"(in)?(hosp(ital)?|icu|allcause|overall|cv|cardiac|cancer|is|has|flag|status|event|at|[0-9]+[a-z]{0,6})"
_DEATH_COLUMN = re.compile(rf"({_WHEN}){{0,2}}({_DEATH})({_WHEN}){{0,2}}|cause(of)?death|deathcause")
_ENDPOINT_COLUMN = re.compile(rf"({_WHEN})?({_RELAPSE}|{_ENDPOINT}|status|outcome)({_WHEN})?")
_DEATH_WORD = re.compile(r"dead|died|deceased|expired|死亡")

_HINDSIGHT = "Nobody knows it when a prediction is made, so a model would look far better than it is."


def follow_up_times(target: str, variables: Mapping[Variable, Floats], labels: Integers) -> list[str]:
    """The columns that are likely the time until the outcome, or until the patient was last seen."""
    return [
        each.column
        for each, values in variables.items()
        if not each.part and _is_follow_up(each, target, values, labels)
    ]


def other_outcomes(variables: Mapping[Variable, Floats], labels: Integers, follow_ups: list[str]) -> list[str]:
    """Those that are likely another outcome, and say something of this one."""
    found: list[str] = []
    for variable, values in variables.items():
        name, compact = variable.column, _compact(variable.column)
        answers = [answer for answer in (*variable.categories, variable.part) if answer]
        is_death = bool(_DEATH_COLUMN.fullmatch(compact))
        is_death |= any(_DEATH_WORD.fullmatch(answer.casefold()) for answer in answers)
        # A relapse can be history. Beside a follow-up time it is what the patient was followed for.
        is_endpoint = bool(follow_ups) and bool(_ENDPOINT_COLUMN.fullmatch(compact))
        is_timed = any(_is_time_to(compact, _compact(time)) for time in follow_ups)
        if (
            (is_death or is_endpoint or is_timed)
            and name not in (*follow_ups, *found)
            and _is_associated(values, labels)
        ):
            found.append(name)
    return found


def refuse(follow_ups: list[str], outcomes: list[str], offer: str) -> None:
    """Given the columns that the job has neither excluded nor confirmed."""
    reasons = []
    if follow_ups:
        reasons.append(f"{listing(map(quote, follow_ups))} looks like a follow-up time. {_HINDSIGHT}{offer}")
    if outcomes:
        reasons.append(
            f"{listing(map(quote, outcomes))} looks like another outcome, which is not known beforehand either."
            if follow_ups
            else f"{listing(map(quote, outcomes))} looks like another outcome, which nobody knows when a prediction "
            "is made, so a model would look far better than it is."
        )
    if reasons:
        way_on = "Or else name" if offer and follow_ups else "Name"
        raise InputError(
            "follow_up_time" if follow_ups else "second_outcome",
            f"{' '.join(reasons)} {way_on} each such column in `exclude`, or, if it is truly known beforehand, set "
            '{"confirmed": true} for it under `columns`.',
        )


def refuse_as_a_number(target: str, columns: Iterable[str]) -> None:
    if names_a_follow_up(target) or (names_a_time(target) and any(map(names_a_status, columns))):
        raise InputError(
            "follow_up_time",
            f"{quote(target)} looks like a follow-up time. As a number, a patient who was last seen well would count "
            "as having had the event that day. Make the target the column that says how follow-up ended, with an "
            '`outcome` of the kind time_to_event. If nobody was censored, set {"confirmed": true} for it under '
            "`columns`.",
        )


def names_a_follow_up(name: str) -> bool:
    spaced = name_words(name)
    return bool(_FOLLOW_UP.fullmatch(_compact(name)) or (_FOLLOWING.search(spaced) and _A_SPAN.search(spaced)))


def names_a_time(name: str) -> bool:
    return names_a_follow_up(name) or bool(_BARE_TIME.fullmatch(_compact(name)))


def names_a_status(name: str) -> bool:
    return bool(_STATUS.fullmatch(_compact(name))) and not names_a_time(name)


def names_an_endpoint(name: str) -> bool:
    """Stricter than a status, which may be that of a receptor."""
    compact = _compact(name)
    return bool(_ENDPOINT_COLUMN.fullmatch(compact) or _DEATH_COLUMN.fullmatch(compact)) and not names_a_time(name)


def partner_of(name: str, candidates: list[str]) -> str | None:
    """The only one, or the only one that shares its stem, as `dfs_months` does with `dfs_status`."""
    stem = set(name_words(name).split()) - {"status", "event"}
    sharing = [each for each in candidates if stem & set(name_words(each).split())] or candidates
    return sharing[0] if len(sharing) == 1 else None


def _is_follow_up(variable: Variable, target: str, values: Floats, labels: Integers) -> bool:
    known = ~np.isnan(values)
    times, labels = values[known], labels[known]
    distinct = len(np.unique(times))
    if distinct < 3 or np.mean(times < 0) > 0.02:
        return False
    name, outcome = _compact(variable.name), _compact(target)
    if names_a_follow_up(variable.name) or _is_time_to(outcome, name):
        return True
    if variable.kind != "number" or distinct < 6:
        return False
    is_status = bool(_STATUS.fullmatch(outcome))
    if _BARE_TIME.fullmatch(name):
        return is_status or _differs_by_class(times, labels)
    if _VAGUE_TIME.fullmatch(name) and "status" in outcome and _differs_by_class(times, labels):
        return True
    return distinct >= 50 and _is_shaped_by_censoring(times, labels, is_status)


def _is_time_to(outcome: str, name: str) -> bool:
    """As TIMECVD is to CVD, and stroke_days to stroke."""
    before, found, after = name.partition(outcome)
    return len(outcome) > 1 and bool(found and re.fullmatch(rf"(t|{_SPAN})(to|until)?({_UNIT})?", before + after))


def _is_shaped_by_censoring(times: Floats, labels: Integers, is_status: bool) -> bool:
    """Whether one class runs to the end of the study while another ends early."""
    by_class = [own for label in np.unique(labels) if len(own := times[labels == label]) >= 20]
    if len(by_class) < 2 or times.min() > 0.05 * times.max():
        return False
    by_class.sort(key=np.median)
    early, late = by_class[0], by_class[-1]
    if np.mean(late == times.max()) > 0.3 and np.mean(early == times.max()) < 0.01:
        return True  # All who had no event were followed to one closing day.
    if not is_status or np.median(early) > np.median(late) / 3 or not np.ptp(early) or not np.ptp(late):
        return False
    # Patients enter at a steady rate, so the censored times lie evenly, while events come early and tail off.
    return bool(
        abs(scipy.stats.skew(late)) < 0.6 and scipy.stats.kurtosis(late) < -0.6 and scipy.stats.skew(early) > 1.5
    )


def _differs_by_class(times: Floats, labels: Integers) -> bool:
    by_class = [times[labels == label] for label in np.unique(labels)]
    return len(by_class) > 1 and bool(scipy.stats.kruskal(*by_class).pvalue < 0.01)


def _is_associated(values: Floats, labels: Integers) -> bool:
    levels = np.unique(values, return_inverse=True)[1]
    if levels.max() >= 30:
        return False
    counts = scipy.stats.contingency.crosstab(levels, labels).count
    return bool(scipy.stats.chi2_contingency(counts).pvalue < 0.01)


def _compact(name: str) -> str:
    return name_words(name).replace(" ", "")[:60]
