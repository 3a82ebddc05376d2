"""Labels, as the rest of the product sees them. A row has a 1 or a 0 for each, or NO_OUTCOME for all."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Any, Literal, Self

import numpy as np
from scipy.special import expit, logit

from ml.cells import lists, words
from ml.columns.choices import freeze_choices
from ml.columns.features import ChoicesFeature
from ml.columns.features.choices import is_no_choice
from ml.columns.freezing import Notes
from ml.columns.names import name_words
from ml.columns.profiling import survey_column
from ml.limits import Limits
from ml.messages import InputError, Notice, listing, quote, suggestion
from ml.metrics.sample_size import SampleSize
from ml.outcomes.base import (
    LEFT_OUT,
    NO_OUTCOME,
    Corrections,
    Cutoffs,
    Figures,
    Headline,
    Observed,
    Outcome,
    Statement,
)
from ml.outcomes.blend import LOG_FLOOR, Blend, Prior
from ml.outcomes.classes import questions
from ml.outcomes.classes.reading import FEWEST_ROWS, check_correction
from ml.outcomes.families.chances import Chances
from ml.outcomes.labels import measuring
from ml.outcomes.linear import Constants, LinearForm
from ml.outcomes.performance import Performance
from ml.outcomes.scored import Scored
from ml.outcomes.spec import OutcomeSpec
from ml.tables.table import Table
from ml.types import Flags, Floats, Integers, Labels

_FEWEST_IN_A_STRATUM = 25


class SeveralLabels(Outcome):
    title = "labels"
    figures = Figures("auroc", "log_loss", ("auroc", "log_loss", "brier", "macro_f1"))
    regression = "logistic"
    stratified_by = "each patient's rarest label"
    blend_shares = (0.4, 0.2, 0.4)

    kind: Literal["labels"] = "labels"
    reader: ChoicesFeature
    left_out: list[str] = []
    threshold: float = 0.5
    splitting: list[int] = []
    """Labels by position, rarest first. A row's stratum is the first of these that it has, or else the last one."""

    @property
    def names(self) -> list[str]:
        return self.reader.categories

    @classmethod
    def read(cls, table: Table, spec: OutcomeSpec, limits: Limits) -> tuple[Self, Observed]:
        spec.refuse("positive_class", "healthy_class", because="each label is an event of its own")
        check_correction(spec.target, spec.columns, also="choices")
        survey = survey_column(table, spec.target, spec.columns.get(spec.target))
        found = freeze_choices(survey, Notes(spec.target))
        left_out = [_find(found, name) for name in spec.exclude_classes]
        reader = found.changed(categories=[name for name in found.categories if name not in left_out], missing_codes=[])
        if not 2 <= len(reader.categories) <= limits.max_classes:
            raise InputError(
                "one_class" if len(reader.categories) < 2 else "too_many_classes",
                f"It takes 2 to {limits.max_classes} labels, and column {quote(spec.target)} has "
                f"{len(reader.categories):,}. Put a semicolon between a cell's labels.",
            )
        outcome = cls(
            target=spec.target,
            missing_codes=survey.missing_codes,
            reader=reader,
            left_out=left_out,
            threshold=spec.threshold or 0.5,
        )
        observed = outcome.match(table, {})
        known = observed.labels[observed.labels[:, 0] >= 0] > 0
        _check_counts(spec.target, reader.categories, known)
        return outcome.model_copy(update={"splitting": _splitting(known)}), observed

    def match(self, table: Table, corrections: Corrections) -> Observed:
        observed = self.observe(table, corrections)
        if not (observed.labels > 0).any():
            raise InputError("one_class", f"No row of column {quote(self.target)} has a label.")
        return observed

    def observe(self, table: Table, corrections: Corrections) -> Observed:
        check_correction(self.target, corrections, also="choices")
        cells = table.columns[self.target]
        missing = set(map(words.key, [*self.missing_codes, *table.declared_missing.get(self.target, ())]))
        left_out = set(map(self._key, self.left_out))

        def means(text: str, meaning: int) -> bool:
            return self.withheld is not None and self.withheld.meaning_of(self._key(text)) == meaning

        def labels_of(text: str) -> Sequence[float]:
            if words.key(text) in missing or means(text, NO_OUTCOME) or not self.reader.read(text).values:
                return [NO_OUTCOME] * self.width
            for answer in lists.split(text, self.reader.separators):
                if self.reader.read(answer).warning and not (self._key(answer) in left_out or means(answer, LEFT_OUT)):
                    raise InputError(
                        "unknown_class",
                        f"Row {cells.first_row(text)} has the label {quote(answer)}, which the model does not know. "
                        f"{suggestion(answer, self.names)}",
                    )
            return self.reader.read(text).values

        labels = np.array(list(map(labels_of, cells.distinct)), np.int8)[cells.codes]
        message = "An empty cell is unknown, so its row is set aside. Write none where a patient has no label."
        has_blanks = any(not text.strip() for text in cells.distinct)
        return Observed(labels, [Notice(code="blank_labels", column=self.target, message=message)] * has_blanks)

    def _key(self, text: str) -> str:
        return self.reader.spellings.key(words.fold(text))

    @property
    def texts(self) -> list[str]:
        return [*self.names, *self.missing_codes, *self.left_out]

    def withholding(self, must_withhold: Callable[[str], bool]) -> Self:
        return self._withholding(must_withhold, self._key, {"missing_codes": NO_OUTCOME, "left_out": LEFT_OUT})

    def statement(self, spec: OutcomeSpec) -> Statement:
        return Statement(
            f"A patient may have any of the {self.width} labels at once. Each is a yes or a no of its own."
        )

    @property
    def definition(self) -> dict[str, Any]:
        return {"kind": self.kind}

    @property
    def summary(self) -> dict[str, Any]:
        return super().summary | {"classes": self.names, "threshold": self.threshold}

    def is_same_as(self, other: Outcome) -> bool:
        if not isinstance(other, SeveralLabels) or name_words(self.target) != name_words(other.target):
            return False
        shared = set(map(self._key, self.names)) & set(map(self._key, other.names))
        return len(shared) > min(self.width, other.width) / 2

    @property
    def in_words(self) -> str:
        return f"{quote(self.target)} (any of {listing(self.names)})"

    @property
    def stratum_names(self) -> list[str]:
        return [*(self.names[at] for at in self.splitting), "the rest"]

    def strata(self, labels: Labels) -> Integers:
        first = np.column_stack([labels[:, self.splitting] > 0, np.ones(len(labels), bool)]).argmax(axis=1)
        return np.where(labels[:, 0] < 0, NO_OUTCOME, first)

    def indicators(self, labels: Labels) -> dict[str, Flags]:
        return dict(zip(self.names, labels.T > 0, strict=True))

    def essentials(self, labels: Labels) -> dict[str, Flags]:
        return {f"with the label {quote(name)}": rows for name, rows in self.indicators(labels).items()}

    def views(self, labels: Labels) -> list[Integers]:
        return list(labels.T.astype(int))

    @cached_property
    def family(self) -> Chances:
        return Chances(len(self.names))

    def targets(self, labels: Labels) -> Labels:
        return labels.astype(np.float32)

    def calibrate(self, by_learner: Floats, labels: Labels, shares: Sequence[float], prior: Prior) -> Blend:
        return self.family.fit_blend(by_learner, labels, shares, prior)

    def probabilities(self, blend: Blend, by_learner: Floats) -> Floats:
        return self.family.natural(self.family.blended(blend, by_learner))

    def scores_of(self, probabilities: Floats) -> Floats:
        return np.asarray(logit(probabilities))

    def losses(self, probabilities: Floats, labels: Labels) -> Floats:
        return measuring.log_losses(probabilities, labels)

    def predicted(self, probabilities: Floats) -> dict[str, Floats]:
        return {f"Chance of {name}": own for name, own in zip(self.names, probabilities.T, strict=True)}

    @property
    def linear_form(self) -> LinearForm:
        return LinearForm(
            parts=self.names,
            spread=np.eye(self.width).tolist(),
            ratio="odds ratio",
            scored_parts=self.width,
            rule="A label's chance is 1 / (1 + exp(−predictor)), kept the least value away from 0 and from 1.",
            least=expit(LOG_FLOOR),
        )

    def constants(self, form: LinearForm, part: int, bias: Floats, centre: float) -> Constants:
        return Constants(intercept=bias[part])

    def read_off(self, probabilities: Floats, form: LinearForm, part: int) -> dict[str, Floats]:
        return dict([list(self.predicted(probabilities).items())[part]])

    def as_asked(self, threshold: float | None, positive_class: str | None) -> Self:
        return super().as_asked(None, positive_class).model_copy(update={"threshold": threshold or self.threshold})

    def measure(self, scored: Scored, *, with_curves: bool = True, resamples: int | None = None) -> Performance:
        return measuring.measure(scored, self.names, self.threshold, with_curves=with_curves, resamples=resamples)

    def headline(self, scored: Scored) -> Headline:
        return measuring.Means(scored, self.threshold)

    def judge_sample_size(self, scored: Scored, parameters: int, patients: int) -> SampleSize:
        return questions.judge_sample_size(scored, parameters, patients)

    def answers(self, probabilities: Floats, cutoffs: Cutoffs, abstained: Collection[int]) -> list[dict[str, Any]]:
        called = (probabilities >= self.threshold).tolist()
        return [
            {
                "labels": None if row in abstained else list(compress(self.names, called[row])),
                "probabilities": dict(zip(self.names, chances, strict=True)),
            }
            for row, chances in enumerate(probabilities.tolist())
        ]

    def agrees(self, one: Floats, others: Floats) -> Flags:
        return np.asarray(((others >= self.threshold) == (one >= self.threshold)).all(axis=1))

    def explained(self, probabilities: Floats) -> tuple[int, str]:
        position = int(probabilities.argmax())
        return position, self.names[position]

    @property
    def result_columns(self) -> list[str]:
        return ["labels", *(f"probability_{name}" for name in self.names)]

    def result_cells(self, answer: Mapping[str, Any]) -> list[str | float]:
        called = "" if answer["labels"] is None else "; ".join(answer["labels"]) or "none"
        return [called, *answer["probabilities"].values()]


def _find(reader: ChoicesFeature, name: str) -> str:
    reading = reader.read(name)
    if reading.warning or is_no_choice(name) or sum(reading.values) != 1:
        hint = suggestion(name, reader.categories)
        raise InputError("unknown_class", f"Column {quote(reader.name)} has no label {quote(name)}. {hint}")
    return reader.spell(reading.values)


def _check_counts(target: str, names: list[str], has: Flags) -> None:
    counts = dict(zip(names, has.sum(axis=0).tolist(), strict=True))
    if scarce := [
        f"{quote(name)} is in {rows}" for name, rows in counts.items() if min(rows, len(has) - rows) < FEWEST_ROWS
    ]:
        raise InputError(
            "rare_class",
            f"A label needs {FEWEST_ROWS} rows with it and {FEWEST_ROWS} without. Of the {len(has):,} rows of column "
            f"{quote(target)}, {listing(scarce, most=25)}. Mend the spelling, or name it in `exclude_classes`.",
        )


def _splitting(has: Flags) -> list[int]:
    chosen, rest = [], np.ones(len(has), bool)
    for label in np.argsort(has.sum(axis=0), kind="stable").tolist():
        if (rest & has[:, label]).sum() >= FEWEST_ROWS and (rest & ~has[:, label]).sum() >= _FEWEST_IN_A_STRATUM:
            chosen.append(label)
            rest &= ~has[:, label]
    return chosen
