"""A time to an event, as the rest of the product sees it. A row's labels are its time and how follow-up ended."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from ml.cells import words
from ml.columns.names import name_words
from ml.columns.profiling import ColumnOverride
from ml.columns.withheld import WITHHELD, Withheld
from ml.limits import Limits
from ml.messages import InputError, Notice, listing, quote
from ml.metrics.bootstrap import Estimate
from ml.metrics.follow_up import CENSORED, COMPETING, EVENT, FollowUp
from ml.metrics.sample_size import ASSUMED_SHARE, SampleSize, riley_criteria
from ml.outcomes.base import NO_OUTCOME, Corrections, Cutoffs, Figures, Headline, Observed, Outcome, Statement
from ml.outcomes.blend import Blend, Prior
from ml.outcomes.classes.event import healthy_among
from ml.outcomes.classes.reading import FEWEST_ROWS, check_correction
from ml.outcomes.families.hazards import Hazards
from ml.outcomes.linear import Baseline, Constants, LinearForm
from ml.outcomes.performance import Performance
from ml.outcomes.scored import Scored
from ml.outcomes.spec import OutcomeSpec, TimeToEventDefinition
from ml.outcomes.time_to_event import checks, horizons, measuring, reading
from ml.outcomes.time_to_event.figures import AtHorizon, Overall
from ml.tables.table import Table
from ml.types import Flags, Floats, Integers, Labels

_ROLES = {"censored": CENSORED, "event": EVENT, "competing": COMPETING}
_NO_TIME = -3  # What a withheld text means, beside those roles and NO_OUTCOME.
_SAME_RISK = 0.05
_TIMES_AS_LONG = 5  # A table whose typical follow-up is so much longer or shorter is in another unit.
_RULE = "The risk by a time is 1 − survival ^ exp(predictor), with the baseline's survival at that time."
_COMPETING_RULE = (
    "From one time of the baseline to the next, a cause's hazard is the rise in its cumulative hazard times "
    "exp(predictor). With h for the event's and H for both causes', the risk rises by S (1 − exp(−H)) h / H, where S "
    "is exp(−the sum of the earlier H)."
)


class TimeToEvent(Outcome):
    title = "a time to an event"
    figures = Figures("c_index", "brier", ("auc", "brier", "c_index"))
    regression = "cox"
    stratified_by = "whether the event was seen"
    blend_shares = (0.35, 0.15, 0.5)

    kind: Literal["time_to_event"] = "time_to_event"
    given: TimeToEventDefinition
    """With its horizons and unit filled in."""
    missing_times: list[str] = []
    grid: list[float] = []
    """The ends of the intervals that the hazards are of. The horizons are among them."""
    has_competing: bool = False
    is_stratified: bool = True
    """False where nearly every patient had the event."""
    typical_time: float = 0.0

    @property
    def horizons(self) -> list[float]:
        return self.given.horizons or []

    def spelt(self, time: float) -> str:
        return horizons.spelt(time, self.given.unit)

    @classmethod
    def read(cls, table: Table, spec: OutcomeSpec, limits: Limits) -> tuple[Self, Observed]:
        given = spec.outcome
        assert isinstance(given, TimeToEventDefinition)
        spec.refuse(
            "positive_class", "healthy_class", "exclude_classes", because="`outcome` says what each value means"
        )
        spec.refuse("threshold", because="it gives risks and no label, and its decision curves show every threshold")
        times = reading.read_times(table, given, spec.columns)
        codes = spec.columns.get(spec.target, ColumnOverride()).missing_codes
        outline = cls(target=spec.target, missing_codes=codes, given=given, missing_times=times.missing_codes)
        labels, notices = outline._observed(table, spec.columns, times)
        known = labels[labels[:, 1] >= 0]
        if not (known[:, 1] == EVENT).any():
            raise InputError(
                "too_few_events",
                f"No row of {quote(spec.target)} has both a time and a value that `event` names.",
            )
        follow_up = _follow_up(known)
        chosen = sorted(set(given.horizons or horizons.usual_horizons(follow_up, times.unit)))
        horizons.check_horizons(follow_up, chosen, times.unit)
        found = {
            "given": given.model_copy(update={"horizons": list(map(float, chosen)), "unit": times.unit}),
            "grid": horizons.grid_for(follow_up, list(map(float, chosen))),
            "has_competing": bool((follow_up.status == COMPETING).any()),
            "is_stratified": bool((follow_up.status != EVENT).sum() >= FEWEST_ROWS),
            "typical_time": float(f"{follow_up.times.mean():.2g}"),
        }
        return outline.model_copy(update=found), Observed(labels, notices)

    def observe(self, table: Table, corrections: Corrections) -> Observed:
        times = reading.read_times(table, self.given, corrections, self._is_code(self.missing_times, _NO_TIME))
        return self._observed(table, corrections, times)

    def match(self, table: Table, corrections: Corrections) -> Observed:
        labels, notices = self.observe(table, corrections)
        known = labels[labels[:, 1] >= 0]
        if not (known[:, 0][known[:, 1] == EVENT] <= self.horizons[-1]).any():
            raise InputError(
                "too_few_events", f"No patient had the event by {self.spelt(self.horizons[-1])}. {self._unit_advice}"
            )
        if (known[:, 0] >= self.horizons[0]).sum() < horizons.FEWEST_FOLLOWED:
            raise InputError(
                "horizon_past_follow_up",
                f"Under {horizons.FEWEST_FOLLOWED} patients were followed to the model's first horizon, "
                f"{self.spelt(self.horizons[0])}. {self._unit_advice}",
            )
        own = corrections.get(self._time_column, ColumnOverride())
        is_unstated = not (own.unit or own.confirmed)
        if (
            self.given.time
            and is_unstated
            and not 1 / _TIMES_AS_LONG < known[:, 0].mean() / self.typical_time < _TIMES_AS_LONG
        ):
            raise InputError(
                "wrong_unit",
                f"The mean follow-up is {known[:, 0].mean():,.4g}, and was {self.typical_time:,g} in training. "
                f"{self._unit_advice}",
            )
        if self.has_competing and not (known[:, 1] == COMPETING).any():
            message = (
                "Some training patients had a competing event, and none here does. If those are coded as censored, "
                "the observed risks are too high, through no fault of the model."
            )
            notices = [*notices, Notice(code="no_competing_events", column=self.target, message=message)]
        return Observed(labels, notices)

    def check_patients(self, labels: Labels, groups: Integers, values: Floats, corrections: Corrections) -> None:
        if groups.max() + 1 < len(groups) and not corrections.get(self._time_column, ColumnOverride()).confirmed:
            checks.check_repeats(labels, groups, values, self._time_column)

    @property
    def _time_column(self) -> str:
        return self.given.columns[-1]

    @property
    def _unit_advice(self) -> str:
        if self.given.unit is None:
            return 'The times must be in the unit of training. If they are, set {"confirmed": true} under `columns`.'
        return f"The model counts {self.given.unit}. Give this table's `unit` of time under `columns`."

    def _observed(self, table: Table, corrections: Corrections, times: reading.Times) -> Observed:
        check_correction(self.target, corrections)
        are_booleans = words.are_booleans({words.key(text) for role in _ROLES for text in getattr(self.given, role)})

        def key(text: str) -> str:
            truth = words.truth(words.key(text)) if are_booleans else None
            return words.key(text) if truth is None else str(int(truth))

        meanings = {key(text): NO_OUTCOME for text in self.missing_codes}
        for role, meaning in _ROLES.items():
            for text in getattr(self.given, role):
                if text != WITHHELD and meanings.setdefault(key(text), meaning) != meaning:
                    raise InputError("wrong_status", f"{quote(text)} is given two meanings. Name it once.")

        def meaning_of(text: str) -> int | None:
            if key(text) in meanings:
                return meanings[key(text)]
            return self.withheld.meaning_of(words.key(text)) if self.withheld else None

        status = reading.read_status(table, self.target, meaning_of)
        is_confirmed = corrections.get(self._time_column, ColumnOverride()).confirmed
        lacking = checks.check_missing_times(times.values, status, self._time_column, is_confirmed=is_confirmed)
        labels = np.column_stack([times.values, np.where(np.isnan(times.values), NO_OUTCOME, status)])
        return Observed(labels, [*times.notices, *lacking])

    @property
    def columns(self) -> list[str]:
        return [self.target, *self.given.columns]

    @property
    def texts(self) -> list[str]:
        return [
            *self.missing_codes,
            *self.missing_times,
            *self.given.event,
            *self.given.censored,
            *self.given.competing,
        ]

    def withholding(self, must_withhold: Callable[[str], bool]) -> Self:
        meanings = {words.key(text): NO_OUTCOME for text in self.missing_codes if must_withhold(text)}
        meanings |= {words.key(text): _NO_TIME for text in self.missing_times if must_withhold(text)}
        shown = {}
        for role, meaning in _ROLES.items():
            meanings |= {words.key(text): meaning for text in getattr(self.given, role) if must_withhold(text)}
            shown[role] = [WITHHELD if must_withhold(text) else text for text in getattr(self.given, role)]
        changes = {
            "missing_codes": [text for text in self.missing_codes if not must_withhold(text)],
            "missing_times": [text for text in self.missing_times if not must_withhold(text)],
            "given": self.given.model_copy(update=shown),
            "withheld": Withheld.of(meanings),
        }
        return self.model_copy(update=changes)

    def statement(self, spec: OutcomeSpec) -> Statement:
        given = self.given
        span = quote(given.time) if given.time else " to ".join(map(quote, given.columns))
        sentences = [
            f"The event is {listing(map(quote, given.event))} in {quote(self.target)}, timed by {span}.",
            f"Risks are given by {listing(map(self.spelt, self.horizons), most=10)}.",
        ]
        if given.censored:
            sentences.append(
                f"Those with {listing(map(quote, given.censored))} are censored, and taken to fare afterwards as "
                "those who were still followed."
            )
        if given.competing:
            sentences.append(f"After {listing(map(quote, given.competing))} the event can no longer happen.")
        values = [*given.event, *given.censored]
        if len(values) == 2 and healthy_among(values, self.target, None) in given.event:
            return Statement(" ".join([*sentences, "That event sounds like good news. Check it."]), is_caution=True)
        return Statement(" ".join(sentences))

    @property
    def definition(self) -> dict[str, Any]:
        return self.given.model_dump(exclude={"start", "end"} if self.given.time else {"time"})

    def is_same_as(self, other: Outcome) -> bool:
        if not isinstance(other, TimeToEvent) or name_words(self.target) != name_words(other.target):
            return False
        has_one_unit = self.given.unit == other.given.unit or None in (self.given.unit, other.given.unit)
        own, theirs = ({words.key(text) for text in each.given.event if text != WITHHELD} for each in (self, other))
        return has_one_unit and own == theirs

    @property
    def in_words(self) -> str:
        return f"{quote(self.target)} (the {self.given.unit or 'time'} to {listing(self.given.event)})"

    @property
    def stratum_names(self) -> list[str]:
        return ["event", "no event"] if self.is_stratified else ["all"]

    def strata(self, labels: Labels) -> Integers:
        return np.where(labels[:, 1] < 0, NO_OUTCOME, (labels[:, 1] != EVENT) & self.is_stratified)

    def indicators(self, labels: Labels) -> dict[str, Flags]:
        roles = ("event", "competing", "censored") if self.given.competing else ("event", "censored")
        return {role: labels[:, 1] == _ROLES[role] for role in roles}

    def measurements(self, labels: Labels) -> dict[str, Floats]:
        return {self.given.time or "days followed": labels[:, 0]}

    def essentials(self, labels: Labels) -> dict[str, Flags]:
        last = self.horizons[-1]
        return {
            f"with the event by {self.spelt(last)}": (labels[:, 1] == EVENT) & (labels[:, 0] <= last),
            f"followed to {self.spelt(last)}": labels[:, 0] >= last,
        }

    def views(self, labels: Labels) -> list[Integers]:
        by_horizon = [(labels[:, 1] == EVENT) & (labels[:, 0] <= horizon) for horizon in self.horizons]
        return [each.astype(int) for each in (*self.indicators(labels).values(), *by_horizon)]

    @cached_property
    def family(self) -> Hazards:
        return Hazards(np.array(self.grid), 1 + self.has_competing)

    def targets(self, labels: Labels) -> Labels:
        return self.family.targets(labels[:, 0], labels[:, 1])

    def calibrate(self, by_learner: Floats, labels: Labels, shares: Sequence[float], prior: Prior) -> Blend:
        return self.family.fit_blend(by_learner, self.targets(labels), shares, prior)

    def probabilities(self, blend: Blend, by_learner: Floats) -> Floats:
        return self.family.incidence(self.family.blended(blend, by_learner))

    def scores_of(self, probabilities: Floats) -> Floats:
        return self.family.scores_of(probabilities)

    def losses(self, probabilities: Floats, labels: Labels) -> Floats:
        """Of the event by each horizon, under censoring. A feature that foretells a competing event may add little."""
        follow_up, risks = _follow_up(labels), self.of_interest(probabilities).clip(1e-12, 1 - 1e-12).T
        by_horizon = [
            -follow_up.weights(horizon) * np.log(np.where(follow_up.cases(horizon), own, 1 - own))
            for horizon, own in zip(self.horizons, risks, strict=True)
        ]
        return np.asarray(np.mean(by_horizon, axis=0))

    def of_interest(self, probabilities: Floats) -> Floats:
        return probabilities[:, [self.grid.index(horizon) for horizon in self.horizons]]

    def predicted(self, probabilities: Floats) -> dict[str, Floats]:
        risks = zip(self.horizons, self.of_interest(probabilities).T, strict=True)
        return {f"Risk by {self.spelt(horizon)}": own for horizon, own in risks}

    def from_chances(self, chances: Floats) -> Floats | None:
        return np.tile(chances[:, None], self.width) if len(self.horizons) == 1 else None

    @property
    def linear_form(self) -> LinearForm:
        causes = ["the event", "a competing event"][: self.family.causes]
        return LinearForm(
            parts=causes,
            spread=np.repeat(np.eye(len(causes)), len(self.grid), axis=1).tolist(),
            ratio="hazard ratio",
            scored_parts=1,
            rule=_COMPETING_RULE if self.has_competing else _RULE,
        )

    def constants(self, form: LinearForm, part: int, bias: Floats, centre: float) -> Constants:
        """The predictor is 0 for the mean patient, whose baseline is then of a size that can be printed."""
        hazards = np.exp(bias.reshape(self.family.causes, -1)[part] + centre).cumsum().tolist()
        baseline = [
            Baseline(time=time, cumulative_hazard=hazard, survival=math.exp(-hazard))
            for time, hazard in zip(self.grid, hazards, strict=True)
        ]
        return Constants(intercept=-centre, baseline=baseline)

    def informative_rows(self, labels: Labels) -> float:
        return float((labels[:, 1] == EVENT).sum())

    def measure(self, scored: Scored, *, with_curves: bool = True, resamples: int | None = None) -> Performance:
        each = {self.spelt(horizon): self._at(horizon, scored) for horizon in self.horizons}
        return measuring.measure(scored, each, self._shown_grid, with_curves=with_curves, resamples=resamples)

    def _at(self, horizon: float, scored: Scored) -> AtHorizon:
        column = self.grid.index(horizon)
        risks, ranking = (
            scored.probabilities[:, column],
            None if scored.rankings is None else scored.rankings[:, column],
        )
        return AtHorizon(_follow_up(scored.labels), horizon, risks, ranking, scored.folds, scored.widening)

    def headline(self, scored: Scored) -> Headline:
        return Overall(self._at(self.horizons[-1], scored))

    def figures_of_event(self, performance: Performance) -> dict[str, Estimate]:
        return performance.by_horizon[-1].metrics

    def judge_sample_size(self, scored: Scored, parameters: int, patients: int) -> SampleSize:
        events = float(np.mean(scored.labels[:, 1] == EVENT))
        most = 1 - math.exp(2 * (events * math.log(events) - events))
        alone = Hazards(np.array(self.grid), causes=1)  # The event's own hazard, with competing events censored.
        targets, scores = alone.targets(*scored.labels.T), self.scores_of(scored.probabilities)[:, : alone.width]
        without_features = np.tile(alone.starting_scores(targets), (len(targets), 1))
        gain = alone.losses(without_features, targets)[0] - alone.losses(scores, targets)[0]
        cox_snell = float(np.clip(-np.expm1(-2 * gain.mean()), ASSUMED_SHARE * most, 0.95 * most))
        risk = _follow_up(scored.labels).risk_by(self.horizons[-1])
        return SampleSize.of(patients, max(riley_criteria(cox_snell, parameters, risk, most)), parameters)

    @property
    def _shown_grid(self) -> list[float]:
        return [time for time in self.grid if time <= self.horizons[-1]]

    def answers(self, probabilities: Floats, cutoffs: Cutoffs, abstained: Collection[int]) -> list[dict[str, Any]]:
        places, times = [(horizon, self.grid.index(horizon)) for horizon in self.horizons], self._shown_grid
        second, has_competing = len(self.grid), self.has_competing
        return [
            {
                "risks": [{"horizon": horizon, "risk": row[at]} for horizon, at in places],
                "competing_risks": [{"horizon": horizon, "risk": row[second + at]} for horizon, at in places]
                if has_competing
                else [],
                "curve": {"times": times, "risks": row[: len(times)]},
            }
            for row in probabilities.tolist()
        ]

    def agrees(self, one: Floats, others: Floats) -> Flags:
        return np.asarray(np.abs(self.of_interest(others - one)).max(axis=1) <= _SAME_RISK)

    def explained(self, probabilities: Floats) -> tuple[int, str]:
        return self.grid.index(self.horizons[-1]), f"the event by {self.spelt(self.horizons[-1])}"

    @property
    def result_columns(self) -> list[str]:
        names = ["risk", "competing_risk"][: 1 + self.has_competing]
        return [f"{name}_{horizon:.12g}" for name in names for horizon in self.horizons]

    def result_cells(self, answer: Mapping[str, Any]) -> list[str | float]:
        return [each["risk"] for each in (*answer["risks"], *answer["competing_risks"])]


def _follow_up(labels: Labels) -> FollowUp:
    return FollowUp(labels[:, 0], labels[:, 1].astype(int))
