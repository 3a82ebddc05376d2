"""The ways to read an identifier: as it stands, and as untidy tables may have meant it. -1 is no value."""

import re
from collections.abc import Callable

import numpy as np

from ml.cells import words
from ml.columns.survey import Survey
from ml.types import Integers

_PLACEHOLDER = re.compile(r"0+|9{2,}|-[19]+|none|x+")
_LAST_PART = re.compile(r"[-_/. ][^-_/. ]+$")


def as_written(survey: Survey) -> Integers:
    """`unknown` is nobody's number, and nor is a 0 that far more rows have than any patient does."""
    keys = [words.key(text) if text in survey.texts else "" for text in survey.cells.distinct]
    levels = survey.levels
    sizes = np.bincount(levels + 1)[1:]
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 0
    counts = np.bincount(survey.cells.codes, minlength=len(keys))
    is_nobody = [
        key in words.NOT_RECORDED or bool(count > 3 * usual and _PLACEHOLDER.fullmatch(key))
        for key, count in zip(keys, counts.tolist(), strict=True)
    ]
    return np.where(np.array(is_nobody)[survey.cells.codes], -1, levels)


def filled_down(levels: Integers) -> Integers | None:
    """Merged cells leave an identifier on a patient's first row only. None where the column cannot be such."""
    written = levels[levels >= 0]
    if not 0 < len(written) < len(levels) or len(np.unique(written)) < len(written):
        return None
    return np.asarray(levels[np.maximum.accumulate(np.where(levels >= 0, np.arange(len(levels)), 0))])


def by_digits(survey: Survey) -> Integers:
    """MRN00123, mrn-123 and 123 are one."""
    return _levels(survey, lambda text: re.sub(r"\D", "", text).lstrip("0"))


def by_stem(survey: Survey) -> Integers:
    """P012-V1 and P012-V2 are one."""
    return _levels(survey, lambda text: _LAST_PART.sub("", text))


def _levels(survey: Survey, reduced: Callable[[str], str]) -> Integers:
    positions = {"": -1}
    keys = (reduced(words.key(text)) if text in survey.texts else "" for text in survey.cells.distinct)
    return np.array([positions.setdefault(key, len(positions) - 1) for key in keys])[survey.cells.codes]
