"""What the training form makes of a proposal."""

from starlette.datastructures import FormData

from app.jobs.outcome_form import definition, with_proposal
from ml.cohort.proposal import Proposal

COLUMNS = ["response", "pain"]


def test_grades_of_no_known_order_are_left_for_the_person_to_rank():
    proposal = Proposal("classes", "response", ["complete", "partial", "stable"])
    form = with_proposal(FormData({"target": "0", "outcome_kind": "ordered"}), proposal, COLUMNS)
    assert definition(form, COLUMNS) == {"kind": "ordered", "order": None}


def test_a_kind_stands_unless_it_was_left_over_from_another_target():
    for chosen, expected in (("number", "number"), ("ordered", "classes")):
        form = FormData({"target": "1", "outcome_kind": chosen, "described": "0:ordered"})
        assert with_proposal(form, Proposal("classes", "pain"), COLUMNS)["outcome_kind"] == expected
