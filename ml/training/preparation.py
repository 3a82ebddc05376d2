"""Everything that is fitted on a fold's training rows before its learners are."""

import numpy as np

from ml.cohort.cohort import Rows, Schema
from ml.options import TrainingOptions
from ml.preprocessing.balancing import balance
from ml.preprocessing.cleaning import clean_labels
from ml.preprocessing.encoding import fit_encoder
from ml.preprocessing.imputation import fit_imputer
from ml.training.fold import Fold
from ml.training.genetic import select_features
from ml.training.pace import Pace
from ml.types import Floats


def prepare_fold(schema: Schema, rows: Rows, options: TrainingOptions, seed: int, pace: Pace) -> Fold:
    imputer = fit_imputer(schema.variables, rows.values, options.imputation, seed)
    kept = np.ones(len(schema.variables), bool)
    cleaning = None
    prior_shift: Floats = np.zeros(len(schema.classes))
    if options.cleaning == "bdr":
        encoder = fit_encoder(schema.variables, rows.values, kept, scaled=False)
        cleaning = clean_labels(encoder(imputer.fill(rows.values)), rows, seed, pace)
        rows = rows[~cleaning.removed]
    if options.feature_selection == "genetic":
        kept = select_features(schema, rows, imputer, seed, pace)
    if options.balance:
        rows, prior_shift = balance(rows, seed)
    return Fold(schema, rows, imputer, kept, prior_shift, seed, cleaning)
