"""Two versions' predictions for the rows that both held out."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ml.evaluation.paired import Paired, Side, pair
from ml.evaluation.subgroups import SMALL_CLASS
from ml.messages import InputError
from ml.tables.table import Table
from ml.types import Integers


def compare_versions(own: Side, table: Table, other: Side, other_table: Table, name: str) -> Paired:
    ours, theirs = (each.outcome.predicted(each.scored.probabilities[:1]).keys() for each in (own, other))
    classes = [set(each.outcome.summary["classes"]) for each in (own, other)]
    horizons = [each.outcome.definition.get("horizons", [])[-1:] for each in (own, other)]
    if classes[0] != classes[1] or horizons[0] != horizons[1] or not ours & theirs:
        raise InputError(
            "not_comparable", "The two versions differ in their classes, their event or their last horizon."
        )

    shared = [column for column in table.columns if column in other_table.columns]
    places = _places(other_table, shared, other.scored.numbers)
    matches = [(at, places[key]) for key, at in _places(table, shared, own.scored.numbers).items() if key in places]
    here, there = np.array(matches, int).reshape(-1, 2).T
    first, second = replace(own, scored=own.scored[here]), replace(other, scored=other.scored[there])
    if len(here) < min(SMALL_CLASS, len(own.scored.labels)) or not _have_one_outcome(first, second):
        raise InputError(
            "not_comparable",
            f"The two versions held out {len(here):,} rows with the same cells, which is too few or were read with "
            "other outcomes. Validate both on one table, and compare those validations.",
        )
    reading = f"On the {len(here):,} of this version's {len(own.scored.labels):,} rows that both held out."
    paired = pair(first, replace(second, scored=replace(second.scored, groups=first.scored.groups)), name, reading)
    return paired.model_copy(update={"caveats": _caveats(first, second)})


def _caveats(first: Side, second: Side) -> list[str]:
    caveats = []
    if first.outcome.summary["threshold"] != second.outcome.summary["threshold"]:
        caveats.append("Their thresholds differ, and so do the labels that they call, which these figures do not show.")
    ours, theirs = first.scored.folds, second.scored.folds
    if ours is not None and theirs is not None and not np.array_equal(ours, theirs):
        caveats.append("They were judged on other folds, which alone can make a small difference.")
    return caveats


def _places(table: Table, columns: list[str], numbers: Integers) -> dict[tuple[int, int], int]:
    """By a row's cells, and by how many rows before it had the same."""
    digests = np.zeros(len(numbers), np.uint64)
    for name in columns:
        cells = table.columns[name]
        by_text = np.array([hash((name, text.strip())) for text in cells.distinct]).astype(np.uint64)
        digests += by_text[cells.codes[numbers - 1]] * (digests >> np.uint64(17) | np.uint64(1))
    seen, places = Counter[int](), {}
    for at, digest in enumerate(digests.tolist()):
        places[digest, seen[digest]] = at
        seen[digest] += 1
    return places


def _have_one_outcome(first: Side, second: Side) -> bool:
    """The same cells may have been read in two ways, as where a death competes in one and censors in the other."""
    ours, theirs = (
        each.outcome.indicators(each.scored.labels)
        | dict(enumerate(each.outcome.measurements(each.scored.labels).values()))
        for each in (first, second)
    )
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[name], theirs[name]) for name in ours)
