"""Everything that is fitted on a fold's training rows before its learners are."""

import numpy as np

from ml.cohort.cohort import Rows
from ml.cohort.schema import Schema
from ml.learners.fold import Fold
from ml.options import TrainingOptions
from ml.pace import Pace
from ml.preprocessing.balancing import balance
from ml.preprocessing.encoding import fit_encoder
from ml.preprocessing.imputation import fit_imputer
from ml.training.cleaning import clean_labels
from ml.training.forward import rank_features, variables_of
from ml.types import Floats

_FEWEST_RANKED = 10  # For the curve of performance against size.


def prepare_fold(schema: Schema, rows: Rows, options: TrainingOptions, seed: int, pace: Pace) -> Fold:
    imputer = fit_imputer(schema.variables, rows.values, options.imputation, seed)
    kept, ranking = np.ones(len(schema.variables), bool), list[int]()
    cleaning = None
    prior_shift: Floats = np.zeros(schema.outcome.width)
    if options.cleaning == "bdr":
        encoder = fit_encoder(schema.variables, rows.values, kept, scaled=False)
        cleaning = clean_labels(encoder(imputer.fill(rows.values)), rows, seed, pace)
        rows = rows[~cleaning.removed]
    if options.feature_selection == "genetic":
        from ml.training.selection import select_features  # It needs torch, which other jobs may not.

        kept = select_features(schema, rows, imputer, seed, pace)
    if options.max_features:
        ranking = rank_features(schema, rows, max(2 * options.max_features, _FEWEST_RANKED), seed)
        kept = variables_of(schema, ranking[: options.max_features])
        # Or a gap could be filled from a feature that the model will not have.
        imputer = fit_imputer(schema.variables, np.where(kept, rows.values, np.nan), options.imputation, seed)
    if options.balance:
        rows, prior_shift = balance(rows, seed)
    return Fold(schema, rows, imputer, kept, prior_shift, seed, cleaning, ranking=ranking)
