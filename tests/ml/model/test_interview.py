import numpy as np
import pytest

from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.options import TrainingOptions
from ml.prediction.answers import answer
from ml.prediction.inputs import read_patients
from ml.training.pipeline import train_model
from tests.synthetic import OUTCOMES, cohort_of, of_kind, syndromes


def interviewer(columns, model=None, **spec):
    cohort = cohort_of(columns, **spec)
    options = TrainingOptions(model=model or cohort.schema.outcome.regression)
    predictor = Predictor(Bundle.from_bytes(train_model(cohort, options, processes=1).bundle))
    return lambda **patient: answer(
        predictor, read_patients(predictor.schema, [patient], may_be_empty=True), cannot_answer=()
    )[0]


def test_the_next_question_depends_on_the_answers_so_far():
    """With a fever the rash decides, and without one the cough."""
    random = np.random.default_rng(0)
    fever, rash, cough, noise = random.random((4, 1500)) < 0.5
    outcome = np.where(fever, np.where(rash, "measles", "flu"), np.where(cough, "asthma", "well"))
    columns = {"fever": fever, "rash": rash, "cough": cough, "noise": noise, "outcome": outcome}
    ask = interviewer({name: each.tolist() for name, each in columns.items()}, "trees", independent_rows=True)
    first = ask()
    assert (first.next_questions[0].feature, first.label, first.is_settled) == ("fever", None, False)
    assert first.next_questions[0].worth == pytest.approx(1, abs=0.15)
    assert [ask(fever=each).next_questions[0].feature for each in (True, False)] == ["rash", "cough"]
    assert (ask(fever=True).is_settled, ask(fever=True, rash=True).is_settled) == (False, True)


def test_a_list_of_choices_is_one_question():
    ask = interviewer(syndromes(400))
    assert ask().next_questions[0].feature == "symptoms"
    assert "symptoms" not in [each.feature for each in ask(symptoms="thirst").next_questions]


@pytest.mark.parametrize("kind", OUTCOMES)
def test_every_kind_asks_first_for_what_matters(kind):
    ask = interviewer(of_kind(kind, 500), outcome=OUTCOMES[kind])
    assert ask().next_questions[-1].feature in ("ward", "smoker")
    assert not ask(ward="ICU", smoker=True).is_settled
    assert ask(age=88, crp=30, smoker=True).is_settled
