"""Which question to ask next, and whether asking more is likely to change the result."""

from collections.abc import Collection

import numpy as np
from scipy.special import rel_entr

from ml.messages import InputError
from ml.model.answer_odds import AnswerOdds, Answers
from ml.model.predictor import Predictor
from ml.types import Floats, Frozen

_COMPLETIONS = 100
_AGREEING = 0.95


class NextQuestion(Frozen):
    feature: str
    worth: float
    """What its answer is expected to tell of the outcome, in bits."""


def next_questions(predictor: Predictor, patient: Floats, cannot_answer: Collection[str]) -> list[NextQuestion]:
    odds, schema = _odds_of(predictor), predictor.schema
    patterns, by_position = odds.patterns_given(patient), {each.position: each for each in odds.variables}
    questions = []
    for feature, span in zip(schema.features, schema.spans, strict=True):
        if np.isnan(patient[span]).all() and feature.name not in cannot_answer:
            own = [by_position[at] for at in range(span.start, span.stop) if at in by_position]
            questions.append(NextQuestion(feature=feature.name, worth=round(_information(odds, patterns, own), 6)))
    return sorted(questions, key=lambda each: -each.worth)


def is_settled(predictor: Predictor, patient: Floats, probabilities: Floats, questions: list[NextQuestion]) -> bool:
    """Whether nineteen in twenty likely ways of answering all of these would leave the result as it is."""
    odds, asked = _odds_of(predictor), {each.feature for each in questions}
    is_open = [variable.column in asked for variable in predictor.schema.variables]
    drawn = odds.drawn(odds.patterns_given(patient), _COMPLETIONS, len(patient))
    completed = predictor.probabilities(np.where(is_open, drawn, patient))
    return bool(predictor.schema.outcome.agrees(probabilities[None], completed).mean() >= _AGREEING)


def _odds_of(predictor: Predictor) -> AnswerOdds:
    if predictor.manifest.answer_odds is None:
        raise InputError("no_interview", "An earlier release trained this version. Train it again for an interview.")
    return predictor.manifest.answer_odds


def _information(odds: AnswerOdds, patterns: Floats, variables: list[Answers]) -> float:
    """Mutual information. A feature with several parts has too many answers to list, so some are drawn."""
    if not variables:
        return 0.0
    if len(variables) == 1:
        likelihoods = variables[0].table.T
        chances = likelihoods @ patterns
    else:
        drawn = odds.drawn(patterns, 2 * _COMPLETIONS, odds.variables[-1].position + 1)
        likelihoods = np.prod([each.table.T[each.places(drawn[:, each.position])] for each in variables], axis=0)
        chances = np.full(len(drawn), 1 / len(drawn))
    by_stratum = np.eye(max(odds.strata) + 1)[odds.strata]
    after = (likelihoods * patterns) @ by_stratum
    after /= after.sum(axis=1, keepdims=True)
    return float(max(chances @ rel_entr(after, chances @ after).sum(axis=1), 0) / np.log(2))
