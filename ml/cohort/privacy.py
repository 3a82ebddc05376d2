"""Text that fewer than five patients have stays in the dataset. It passes into no model, job or report."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ml.cells import grades, numbers, units, words
from ml.cohort.schema import Schema
from ml.columns.features import CategoryFeature, Feature, PairFeature
from ml.columns.features.base import MEANS_MISSING
from ml.columns.withheld import FEWEST_PATIENTS, WITHHELD, Withheld
from ml.messages import Notice, quote
from ml.tables.table import Cells
from ml.types import Floats, Integers

IsRare = Callable[[str], bool]

_QUOTED = re.compile(r"""(?<!\w)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)""")


def rarity_in(cells: Cells, rows: Integers, patients: Integers) -> IsRare:
    """Going by these rows of a column. A text that no cell holds is rare too, since it may come from another."""
    levels, level_of_text = np.unique(
        np.array([words.key(text) for text in cells.distinct], object), return_inverse=True
    )
    pairs = np.unique(level_of_text[cells.codes[rows]].astype(np.int64) * (patients.max() + 1) + patients)
    counts = np.bincount(pairs // (patients.max() + 1), minlength=len(levels))
    common = set(levels[counts >= FEWEST_PATIENTS].tolist())
    return lambda text: words.key(text) not in common and not is_everyday(text)


def is_everyday(text: str) -> bool:
    """The words that the reader itself knows say nothing of anyone."""
    key = words.key(text)
    return key in words.NOT_RECORDED or words.is_missing(key) or words.truth(key) is not None


def _is_notation(text: str) -> bool:
    folded = words.fold(text)
    return units.known(folded) is not None or grades.grade(folded) is not None


def _is_short_number(text: str) -> bool:
    """A code such as 999, or a limit such as <0.5. A long one may be a telephone or a record's number."""
    digits = re.sub(r"\D", "", text)
    return numbers.scan(words.fold(text)) is not None and (len(digits) <= 5 or len(set(digits)) == 1)


def without_rare_labels(feature: Feature, values: Floats, patients: Integers) -> Feature:
    """They become unknown, in training as at prediction, so that nothing is learnt of them either."""
    rows, positions = feature.uses_of_labels(values)
    pairs = np.unique(positions.astype(np.int64) * (patients.max() + 1) + patients[rows])
    counts = np.bincount(pairs // (patients.max() + 1), minlength=len(feature.labels))
    kept = {
        name
        for name, count in zip(feature.labels, counts, strict=True)
        if count >= FEWEST_PATIENTS or is_everyday(name)
    }
    return feature if len(kept) == len(feature.labels) else feature.keeping(kept)


def withhold_texts(feature: Feature, is_rare: IsRare) -> Feature:
    """The feature reads every cell as before, but knows its rare words by their digests only."""
    meanings, changes = {}, dict[str, Any]()
    if isinstance(feature, CategoryFeature) and feature.trained_under == 1:  # A later one never learns them.
        rare = {at: name for at, name in enumerate(feature.categories) if name is not None and is_rare(name)}
        meanings = {feature.rules.key(name): at for at, name in rare.items()}
        changes["categories"] = [None if at in rare else name for at, name in enumerate(feature.categories)]
    if isinstance(feature, PairFeature):
        changes["parts"] = tuple(withhold_texts(part, is_rare) for part in feature.parts)
    codes = set(filter(withholder(is_rare), feature.missing_codes))
    changes["missing_codes"] = [code for code in feature.missing_codes if code not in codes]
    meanings |= {feature.rules.key(code): MEANS_MISSING for code in codes}
    return feature.changed(**changes, withheld=Withheld.of(meanings))


def withholder(is_rare: IsRare) -> IsRare:
    """Whether a missing code, or the name of a class that is left out, must be withheld."""
    return lambda text: is_rare(text) and not _is_short_number(text)


class Redactor:
    """Lets through what a schema already holds in the clear, and withholds any other text."""

    def __init__(self, schema: Schema) -> None:
        texts = [*schema.columns, *schema.outcome.texts]
        for feature in schema.features:
            texts += feature.missing_codes
            texts += feature.labels
            texts += [getattr(feature, "unit", None) or ""]
        self._keys = set(map(words.key, texts))
        self._quoted = set(map(quote, texts))  # A long one is cut short when it is quoted.

    def allows(self, text: str) -> bool:
        return words.key(text) in self._keys or is_everyday(text) or _is_short_number(text) or _is_notation(text)

    def notices(self, notices: Iterable[Notice]) -> list[Notice]:
        return [each.model_copy(update={"message": _QUOTED.sub(self._quotation, each.message)}) for each in notices]

    def _quotation(self, match: re.Match[str]) -> str:
        try:
            is_allowed = match[0] in self._quoted or self.allows(ast.literal_eval(match[0]))
        except (SyntaxError, ValueError):
            is_allowed = False
        return match[0] if is_allowed else WITHHELD


def redact_request(request: Mapping[str, Any], allows: Callable[[str], bool]) -> dict[str, Any]:
    """A job's request as a document, with every field that can hold a cell's text checked."""

    def shown(text: Any) -> Any:
        return WITHHELD if isinstance(text, str) and not allows(text) else text

    redacted = dict(request)
    for field in redacted.keys() & {"positive_class", "healthy_class"}:
        redacted[field] = shown(request[field])
    if "exclude_classes" in request:
        redacted["exclude_classes"] = list(map(shown, request["exclude_classes"]))
    if outcome := request.get("outcome"):
        listed = [field for field in ("event", "censored", "competing", "order") if outcome.get(field)]
        redacted["outcome"] = outcome | {field: list(map(shown, outcome[field])) for field in listed}
    if "columns" in request:
        redacted["columns"] = {
            name: correction | {"missing": list(map(shown, correction["missing"]))}
            for name, correction in request["columns"].items()
        }
    return redacted
