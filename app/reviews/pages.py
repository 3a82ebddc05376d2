import re

from fastapi import Request, Response
from starlette.datastructures import FormData

from app.db.context import Scope
from app.registry import service as registry
from app.reviews import service as reviews
from app.web import forms, sessions
from app.web.guard import CurrentScope
from app.web.problems import Problem
from app.web.rendering import page, redirect
from app.web.sessions import PostedForm
from ml.evaluation.revision import Decision
from ml.messages import InputError

routes = sessions.router("train")

_REVIEW = "/models/{name}/versions/{version}/label-review"
_MOST_ROWS = 500


@routes.get(_REVIEW)
def review_page(name: str, version: str, request: Request, scope: CurrentScope) -> Response:
    return _page(request, scope, name, version, FormData())


@routes.post(_REVIEW)
def revise(name: str, version: str, request: Request, scope: CurrentScope, form: PostedForm) -> Response:
    try:
        dataset = reviews.revise(scope, name=name, version=version, decisions=_decisions(form))
    except forms.REFUSALS as error:
        return _page(request, scope, name, version, form, _at_its_row(forms.explain_refusal(error)))
    return redirect("datasets", dataset.id)


def _at_its_row(fault: forms.Fault) -> forms.Fault:
    row = re.search(r"\b[Rr]ow (\d+)", fault.detail)
    return fault.model_copy(update={"control": f"label-{row[1]}" if row else ""})


def _decisions(form: FormData) -> list[Decision]:
    decisions = []
    for row in (name.removeprefix("decision-") for name in form if name.startswith("decision-")):
        choice, label = forms.text(form, f"decision-{row}"), forms.text(form, f"label-{row}")
        if label and choice not in ("", "relabel"):
            raise InputError("wrong_decision", f"Row {row} has both a new label and another decision. Clear one.")
        if choice == "relabel" and not label:
            raise InputError("wrong_decision", f"Row {row} needs its new label.")
        if choice or label:
            given = {"label": label} if label else {choice: True}
            decisions.append(Decision.model_validate({"row": row, **given}, strict=False))
    if not decisions:
        raise InputError("wrong_decision", "Decide on one row at least.")
    return decisions


def _page(
    request: Request, scope: Scope, name: str, version: str, form: FormData, problem: Problem | None = None
) -> Response:
    found, record = registry.get_version(scope, name, version)
    review = reviews.doubts(scope, name=name, version=version)
    return page(
        request, "review.html", problem=problem, version=found, record=record, review=review, form=form, most=_MOST_ROWS
    )
