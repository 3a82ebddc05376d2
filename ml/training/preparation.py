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
from ml.types import Floats


def prepare_fold(schema: Schema, rows: Rows, options: TrainingOptions, seed: int, pace: Pace) -> Fold:
    imputer = fit_imputer(schema.variables, rows.values, options.imputation, seed)
    kept = np.ones(len(schema.variables), bool)
    cleaning = None
    prior_shift: Floats = np.zeros(schema.outcome.width)
    if options.cleaning == "bdr":
        encoder = fit_encoder(schema.variables, rows.values, kept, scaled=False)
        cleaning = clean_labels(encoder(imputer.fill(rows.values)), rows, seed, pace)
        rows = rows[~cleaning.removed]
    if options.feature_selection == "genetic":
        from ml.training.selection import select_features  # It needs torch, which other jobs may not.

        kept = select_features(schema, rows, imputer, seed, pace)
    if options.balance:
        rows, prior_shift = balance(rows, seed)
    return Fold(schema, rows, imputer, kept, prior_shift, seed, cleaning)
