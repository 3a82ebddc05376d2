"""Which of a validation's rows a model has already seen, in training or in a recalibration."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import scipy

from ml.cells import words
from ml.cohort.cohort import Rows
from ml.cohort.likeness import MOST_COLUMNS, as_points, some
from ml.cohort.schema import Schema
from ml.evaluation.external import ExternalRows, ValidationSpec, read_external
from ml.evaluation.resemblance import resemblance
from ml.messages import InputError, Notice, quote
from ml.tables.table import Table
from ml.types import Flags, Floats, Integers

_DIGEST_BYTES = 8
_UNLIKELY = 1e-3
_SAMPLE = 1_000
_FEWEST_LEFT = 30
_LEAST_SHARE_LEFT = 0.25  # Where copies were altered, some will have been missed, and must not be most of the rest.


@dataclass(frozen=True)
class Source:
    """A table that a version has learnt from."""

    digests: bytes
    spec: ValidationSpec  # How to read it again.
    table: bytes | None  # Until its dataset is deleted.


def digests_of(values: Floats) -> bytes:
    """What outlives a dataset: enough to know a row again, in no order, and not its values."""
    return np.sort(_digests(values)).tobytes()


def leave_out_seen(schema: Schema, external: ExternalRows, sources: Sequence[Source]) -> ExternalRows:
    rows = external.rows
    exact, altered = np.zeros((2, len(rows)), bool)
    notices = []
    for source in sources:
        exact |= _copies(rows.values, np.frombuffer(source.digests, "<u8"))
        if source.table is None:
            message = (
                "A table that this version learnt from has been deleted, so only exact copies could be looked for."
            )
            notices.append(Notice(code="source_deleted", message=message))
            continue
        known = read_external(schema, Table.from_bytes(source.table), source.spec)
        for ours, theirs in product(external.identifiers, known.identifiers):
            same_value, is_same_patient = _same_identifier(external, ours, known, theirs)
            if is_same_patient:
                altered |= same_value
            elif ours == theirs and (count := int((same_value & ~exact).sum())):
                message = (
                    f"{count:,} rows have a value of {quote(ours)} that the model's own table has too, but are not "
                    "like those rows. That alone did not leave them out."
                )
                notices.append(Notice(code="overlap", message=message))
        altered |= _altered_copies(rows, known.rows, ~exact & ~altered)

    seen = np.isin(rows.groups, rows.groups[exact | altered])
    shared, left = int(seen.sum()), int((~seen).sum())
    if shared:
        strata = min(len(schema.outcome.stratum_names), 2)
        is_little = left < min(_FEWEST_LEFT, shared) or len(np.unique(rows.strata[~seen])) < strata
        is_a_small_share = left < _LEAST_SHARE_LEFT * len(rows)
        may_be_missed_copies = (altered & ~exact).sum() > left / 10
        if is_little or (is_a_small_share and may_be_missed_copies):
            raise InputError(
                "not_external",
                f"{shared:,} of the {len(rows):,} rows are of patients that this version was trained or recalibrated "
                "on, which leaves too few to validate it. Use a table of other patients.",
            )
        message = f"Left out, as patients that this version was trained or recalibrated on: {shared:,} rows."
        notices.append(Notice(code="rows_shared", message=message))
    unique = list({notice.message: notice for notice in notices}.values())
    return replace(external.without(seen, schema.outcome), notices=[*unique, *external.notices])


def _digests(values: Floats) -> Integers:
    # Adding zero turns -0 into 0.
    canonical = np.where(np.isnan(values), np.inf, values + 0.0).astype("<f4", order="C")
    stream = b"".join(hashlib.blake2b(row.tobytes(), digest_size=_DIGEST_BYTES).digest() for row in canonical)
    return np.frombuffer(stream, "<u8")


def _copies(values: Floats, known: Integers) -> Flags:
    """The rows that equal a known one, other than by chance. With few features, strangers match too."""
    own = _digests(values)
    if np.array_equal(np.sort(own), np.sort(known)):
        return np.ones(len(own), bool)
    matches = np.isin(own, known)
    expected = np.minimum(len(known) * _chance_of_each(values), 1)
    telling = matches & (expected < _UNLIKELY)
    if (matches == telling).all():
        return telling

    # The rest are copies if they match far more often than the known rows match each other.
    _, repeats = np.unique(known, return_counts=True)
    by_chance = max(repeats[repeats > 1].sum() / len(known), -np.expm1(-expected[~telling]).mean())
    found, tried = int((matches & ~telling).sum()), int((~telling).sum())
    if (
        found / tried < min(2 * by_chance, (1 + 2 * by_chance) / 3)
        or scipy.stats.binom.sf(found - 1, tried, by_chance) > _UNLIKELY
    ):
        return telling
    # No more of a kind than the model has seen, or all the commonest patients would go.
    unclaimed = Counter(known.tolist())
    for row in np.flatnonzero(matches & ~telling).tolist():
        digest = int(own[row])
        telling[row] = unclaimed[digest] > 0
        unclaimed[digest] -= 1
    return telling


def _chance_of_each(values: Floats) -> Floats:
    """That a stranger has all of a row's values, were the columns independent. Sharing a gap says nothing."""
    chances = np.ones(len(values))
    for column in values.T:
        _, own, counts = np.unique(column, return_inverse=True, return_counts=True)
        chances *= np.where(np.isnan(column), 1, counts[own] / len(column))
    return chances


def _altered_copies(rows: Rows, known: Rows, undecided: Flags) -> Flags:
    """Copies that were rounded, lost a column or had cells changed, and later visits that are much the same."""
    found = np.zeros(len(rows), bool)
    if not undecided.any():
        return found
    comparable = [at for at in range(rows.values.shape[1]) if _overlap(rows.values[:, at], known.values[:, at])]
    if not comparable:
        return found
    values = rows.values[:, comparable]
    theirs = np.column_stack([_rounded_like(known.values[:, at], rows.values[:, at]) for at in comparable])
    found = _copies(values, _digests(theirs))
    if (rest := undecided & ~found).any() and len(np.unique(known.groups)) >= _FEWEST_LEFT:
        compared = some(len(comparable), MOST_COLUMNS)
        near = resemblance(values[rest][:, compared], theirs[:, compared], known.groups)
        if not near.is_clear:
            raise InputError(
                "not_external",
                f"At least {near.is_near.sum():,} of the {len(rows):,} rows are of patients that this version has "
                "learnt from, with some values changed, and the rest cannot be told from them. Use a table of other "
                "patients, or give both tables a patient's number.",
            )
        # One near row of a patient's several may be chance.
        own = np.unique(rows.groups[rest], return_inverse=True)[1]
        found[rest] = (np.bincount(own, near.is_near) / np.bincount(own) >= 0.5)[own]
    return found


def _overlap(column: Floats, known: Floats) -> bool:
    """False for a column that is empty, or in another unit."""
    column, known = column[~np.isnan(column)], known[~np.isnan(known)]
    return bool(len(column) and len(known) and known.min() - 0.5 <= np.median(column) <= known.max() + 0.5)


def _rounded_like(known: Floats, column: Floats) -> Floats:
    for decimals in range(-2, 7):
        if np.allclose(column.round(decimals), column, rtol=1e-9, atol=0, equal_nan=True):
            return known.round(decimals)
    return known


def _same_identifier(external: ExternalRows, name: str, known: ExternalRows, known_name: str) -> tuple[Flags, bool]:
    """The rows whose identifier is a known row's, and whether they resemble those. Two sites may both count from 1."""
    position_of = {key: at for at, key in enumerate(_keys(known_name, known)) if key not in words.MISSING}
    partners = np.array([position_of.get(key, -1) for key in _keys(name, external)])
    pairs = np.unique(partners, return_index=True)[1]
    pairs = pairs[partners[pairs] >= 0]
    if len(pairs) < 3:
        return partners >= 0, False
    pairs = pairs[some(len(pairs), _SAMPLE)]
    ours, theirs = as_points(external.rows.values)[pairs], as_points(known.rows.values)
    products = (ours * theirs[partners[pairs]]).sum(axis=1)
    by_chance = ours @ theirs[some(len(theirs), _SAMPLE)].T
    likeness = (products.mean() - by_chance.mean()) / max(np.square(ours).sum(axis=1).mean(), 1e-9)
    is_beyond_chance = products.mean() - by_chance.mean() > 4 * by_chance.std() / np.sqrt(len(pairs))
    return partners >= 0, bool(likeness > 0.2 and is_beyond_chance)


def _keys(name: str, external: ExternalRows) -> list[str]:
    cells = external.table.columns[name]
    keys = [words.key(text) for text in cells.distinct]
    return [keys[code] for code in cells.codes[external.rows.numbers - 1].tolist()]
