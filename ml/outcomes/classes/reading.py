"""The outcome column as classes."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from ml.cells import words
from ml.cells.rules import RULES, Format
from ml.cells.spellings import Spellings
from ml.columns.choices import find_separators
from ml.columns.names import name_words
from ml.columns.profiling import ColumnOverride
from ml.columns.survey import Survey, commonest, in_natural_order
from ml.limits import Limits
from ml.messages import InputError, listing, quote, suggestion
from ml.outcomes.base import LEFT_OUT, NO_OUTCOME, Corrections
from ml.outcomes.classes.event import event_among, healthy_among
from ml.outcomes.spec import OutcomeSpec
from ml.types import Integers

FEWEST_ROWS = 5  # One for each fold.


@dataclass(frozen=True)
class Found:
    classes: list[str]
    positive_class: str | None
    healthy_class: str | None
    labels: Integers  # For each row of the table: a position in `classes`, NO_OUTCOME or LEFT_OUT.


def check_correction(target: str, corrections: Corrections, also: str = "category") -> None:
    own = corrections.get(target, ColumnOverride())
    if own.kind not in (None, "category", "boolean", also) or own.decimal or own.unit or own.confirmed:
        raise InputError(
            "wrong_correction",
            f"Column {quote(target)}: It is the outcome, whose kind `outcome` gives. Only `missing` can correct it.",
        )


def find_classes(survey: Survey, spec: OutcomeSpec, limits: Limits) -> Found:
    if spec.outcome is None and find_separators(survey):
        raise InputError(
            "several_labels",
            f"Cells of column {quote(survey.name)} list several labels, and as classes each list would be a diagnosis "
            'of its own. To predict each label, set `outcome` to {"kind": "labels"}. If each cell is truly one class, '
            'set it to {"kind": "classes"}.',
        )
    class_key = class_keys(survey.folded.keys() - set(map(words.fold, spec.exclude_classes)))
    spellings: dict[str, Counter[str]] = {}
    for text, rows_of_text in survey.texts.items():
        spellings.setdefault(class_key(text), Counter())[survey.matching.label(text)] += rows_of_text
    names = {key: commonest(counts) for key, counts in spellings.items()}

    def find(name: str) -> str:
        if (key := class_key(name)) not in names:
            hint = suggestion(name, list(names.values()))
            raise InputError("unknown_class", f"Column {quote(survey.name)} has no class {quote(name)}. {hint}")
        return names[key]

    missing = {words.key(code) for code in survey.missing_codes}
    left_out = {find(name) for name in spec.exclude_classes if words.key(name) not in missing}
    rows = {names[key]: counts.total() for key, counts in spellings.items() if names[key] not in left_out}
    _check_counts(survey, rows, limits)
    classes = in_natural_order(rows)
    positions = {name: position for position, name in enumerate(classes)}
    by_text = [
        positions.get(find(text), LEFT_OUT) if text in survey.texts else NO_OUTCOME for text in survey.cells.distinct
    ]
    stated = (None if name is None else find(name) for name in (spec.positive_class, spec.healthy_class))
    positive, healthy = _event_and_healthy(classes, survey.name, *stated)
    if spec.threshold is not None:
        if len(classes) > 2:
            raise InputError("wrong_threshold", f"A `threshold` needs two classes, and there are {len(classes)}.")
        check_threshold(classes, positive)
    return Found(classes, positive, healthy, np.array(by_text)[survey.cells.codes])


def is_same_outcome(one: tuple[str, list[str]], other: tuple[str, list[str]]) -> bool:
    """Each is a column's name and its classes. A later table may spell them otherwise, or gain or lose a class."""

    def keys(classes: list[str]) -> set[str]:
        return set(map(class_keys(set(map(words.fold, classes))), classes))

    shared = keys(one[1]) & keys(other[1])
    return name_words(one[0]) == name_words(other[0]) and len(shared) > min(len(one[1]), len(other[1])) / 2


def class_keys(folded: Collection[str], trained_under: Format = 2) -> Callable[[str], str]:
    """What the spellings of one class share, among these classes."""
    is_boolean = words.are_booleans(set(map(words.by_value, folded)))
    spellings = Spellings.among(folded) if trained_under > 1 and not is_boolean else Spellings()

    def class_key(text: str) -> str:
        key = spellings.key(RULES[trained_under].fold(text))
        truth = words.truth(key) if is_boolean else None
        return key if truth is None else str(int(truth))

    return class_key


def _check_counts(survey: Survey, rows: dict[str, int], limits: Limits) -> None:
    column = f"Column {quote(survey.name)}"
    by_size = sorted(rows, key=lambda name: (-rows[name], name))
    counts = listing((f"{quote(name)} {rows[name]}" for name in by_size), most=25)
    rare = [name for name in by_size if rows[name] < FEWEST_ROWS]
    if len(rows) < 2:
        raise InputError("one_class", f"{column} needs two classes or more. Its rows: {counts or 'none'}.")
    is_numeric = len(survey.scans) > 0.9 * len(survey.folded)
    has_many_rare_values = len(rows) > 10 and len(rare) > len(rows) / 3
    has_many_fractions = len(rows) > 20 and not survey.are_whole
    if is_numeric and (has_many_rare_values or has_many_fractions):
        raise InputError(
            "continuous_outcome",
            f"{column} has {len(rows):,} different numbers, so it is a continuous outcome. To predict it, set "
            '`outcome` to {"kind": "number"}.',
        )
    if len(rows) > limits.max_classes:
        raise InputError(
            "too_many_classes",
            f"{column} has {len(rows):,} classes, and the limit is {limits.max_classes}. Merge some, or choose "
            "another target.",
        )
    if rare:
        raise InputError(
            "rare_class",
            f"A class needs {FEWEST_ROWS} rows, and {listing(map(quote, rare), most=25)} of column "
            f"{quote(survey.name)} have fewer. Its rows: {counts}. Mend the spelling, merge classes, or leave "
            "them out with `exclude_classes`.",
        )


def _event_and_healthy(
    classes: list[str], target: str, event: str | None, healthy: str | None
) -> tuple[str | None, str | None]:
    """Given what the job says of each."""
    if event is not None and (len(classes) > 2 or event not in classes):
        raise InputError("wrong_positive_class", "`positive_class` must be one of exactly two classes in use.")
    if healthy is not None and healthy not in classes:
        raise InputError("wrong_healthy_class", "`healthy_class` cannot be a class that is left out.")
    if event is None and len(classes) == 2:
        event = event_among(classes, target)
        if event is None and healthy is not None:
            event = next(name for name in classes if name != healthy)
    return event, healthy_among(classes, target, event) if healthy is None else healthy


def check_threshold(classes: list[str], event: str | None) -> None:
    if len(classes) == 2 and event is None:
        raise InputError(
            "positive_class_needed",
            f"A `threshold` is a risk of the event, and nothing says whether that is {quote(classes[0])} or "
            f"{quote(classes[1])}. Set `positive_class`.",
        )
