"""Choosing a few features, one at a time: each is the one that best explains what the others have left."""

import numpy as np

from ml.cohort.cohort import Rows
from ml.cohort.schema import Schema
from ml.equation.terms import scaled_columns, spans_of, treat
from ml.outcomes.families.base import Linked
from ml.outcomes.families.softmax import Softmax
from ml.preprocessing.imputation import fit_imputer
from ml.types import Flags, Floats

_MOST_CELLS = 10_000_000
_PRICE_OF_A_TERM = 2  # Akaike's, so that a feature gains nothing by having many levels.


def rank_features(schema: Schema, rows: Rows, count: int, seed: int) -> list[int]:
    """By least squares, which ranks much as each family's own likelihood would, in a fraction of the time."""
    variables = schema.variables
    rows = rows[np.random.default_rng(seed).permutation(len(rows))[: max(_MOST_CELLS // (3 * len(variables)), 2_000)]]
    imputer = fit_imputer(variables, rows.values)
    treatments = treat(variables, rows.values, np.ones(len(variables), bool), imputer.fills, knots=3, is_capped=True)
    x = scaled_columns(treatments, imputer.fill(rows.values, float))[0].astype(float)
    x, left = x - x.mean(axis=0), _surprises(schema, rows)
    columns: dict[str, list[int]] = {feature.name: [] for feature in schema.features}
    for treatment, span in zip(treatments, spans_of(treatments), strict=True):
        columns[variables[treatment.position].column] += range(span.start, span.stop)
    waiting, ranking = dict(enumerate(columns.values())), list[int]()
    while waiting and len(ranking) < count:
        noise = np.square(left).sum() / len(left)
        bases = {feature: _basis(x[:, own]) for feature, own in waiting.items()}
        gains = {
            feature: np.square(basis.T @ left).sum() - _PRICE_OF_A_TERM * noise * max(basis.shape[1], 1)
            for feature, basis in bases.items()
        }
        ranking.append(best := max(gains, key=gains.__getitem__))
        del waiting[best]
        x, left = (each - bases[best] @ (bases[best].T @ each) for each in (x, left))
    return ranking


def variables_of(schema: Schema, features: list[int]) -> Flags:
    names = {schema.features[at].name for at in features}
    return np.array([variable.column in names for variable in schema.variables])


def _basis(columns: Floats) -> Floats:
    sizes, directions = np.linalg.eigh(columns.T @ columns)
    is_new = sizes > 1e-6 * len(columns)
    return np.asarray(columns @ (directions[:, is_new] / np.sqrt(sizes[is_new])))


def _surprises(schema: Schema, rows: Rows) -> Floats:
    """(rows, ways): how far each row's outcome is from the best blind guess."""
    family, targets = schema.outcome.family, schema.outcome.targets(rows.labels)
    if isinstance(family, Softmax):
        surprises = np.eye(family.width)[targets]
        surprises = surprises / np.sqrt(surprises.mean(axis=0).clip(min=0.01))  # Or rare classes would have no say.
    elif isinstance(family, Linked):
        _, by_score = family.losses(np.tile(family.starting_scores(targets), (len(rows), 1)), targets)
        form = schema.outcome.linear_form
        surprises = by_score @ np.transpose(form.spread[: form.scored_parts])
    else:
        surprises = targets[:, None].astype(float)
    return np.asarray(surprises - surprises.mean(axis=0))
