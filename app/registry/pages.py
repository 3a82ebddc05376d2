"""A model version's page, and what can be done from it."""

from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter

from app.datasets import service as datasets
from app.datasets.schemas import DatasetOut
from app.db.context import Scope
from app.db.paging import Window
from app.exports import downloads as exports
from app.exports.work import Format
from app.monitoring import service as monitoring
from app.registry import aliases, lineage, sign_off
from app.registry import service as registry
from app.registry.schemas import AliasIn, ModelOut
from app.registry.service import CHAMPION
from app.reports import downloads
from app.reports import drawing as reports
from app.reports import service as evaluations
from app.reports.evidence import Evidence
from app.reports.schemas import ValidationBrief
from app.web import forms, sessions
from app.web.guard import CurrentScope
from app.web.rendering import page, redirect
from app.web.sessions import PostedForm
from ml.evaluation.subgroups import MOST_SUBGROUPS

viewing = sessions.router("predict")
routes = sessions.router("train")

_VERSION = "/models/{name}/versions/{version}"
_LISTED = Window(200)


class View(BaseModel):
    """What the page's own form asks for. An empty field comes as an empty string."""

    threshold: Annotated[Annotated[float, Field(gt=0, lt=1)] | None, BeforeValidator(lambda value: value or None)] = (
        None
    )
    positive_class: str = ""
    subgroup: str = ""
    validation: str = ""
    against: str = ""
    format: downloads.Format = "html"

    def evidence(self, scope: Scope, name: str, version: str) -> Evidence:
        return evaluations.gather(
            scope,
            name=name,
            version=version,
            validation_id=self.validation or None,
            threshold=self.threshold,
            positive_class=self.positive_class or None,
            subgroups=[self.subgroup] if self.subgroup else [],
            against=self.against or None,
        )


@viewing.get("/models/{name}")
def model_page(name: str, scope: CurrentScope) -> Response:
    return redirect("models", name, "versions", registry.get_model(scope, name).current.version)


@viewing.get(_VERSION)
def version_page(
    name: str, version: str, view: Annotated[View, Query()], request: Request, scope: CurrentScope
) -> Response:
    evidence = view.evidence(scope, name, version)
    model = ModelOut.of_all(registry.get_model(scope, name))
    shown = next(each for each in model.versions if each.version == evidence.version)
    validations = evaluations.search_validations(scope, _LISTED, name=name, version=version).items
    rows_id = next((each for each in validations if each.id == view.validation), shown).dataset_id
    history = aliases.changes_of(scope, name=name, alias=CHAMPION)
    seen = lineage.dataset_ids(scope, name=name, version=evidence.version)
    tables = datasets.search(scope, _LISTED).items if scope.actor.may("train") else []
    return page(
        request,
        "model.html",
        evidence=evidence,
        plots=reports.plot(evidence),
        model=model,
        shown=shown,
        view=view,
        query=request.url.query,
        validations=[ValidationBrief.of(each) for each in validations],
        tables=tables,
        alerts=monitoring.current_alerts(scope, name),
        history=history[:5] if scope.actor.may("train") else [],
        served={each.version for each in history},
        splitters=_splitters(scope, evidence, rows_id),
        has_rows=rows_id is not None,
        earlier=aliases.earlier_version(scope, name=name, alias=CHAMPION),
        others=[each for each in tables if each.id not in seen],
    )


def _splitters(scope: Scope, evidence: Evidence, dataset_id: str | None) -> list[str]:
    """The columns with few enough values, whether or not they are features."""
    if dataset_id is None or not scope.actor.may("train"):
        return []
    table = evidence.record.table
    columns = DatasetOut.of(datasets.get(scope, dataset_id)).columns
    described = {each.name: (each.kind, each.categories) for each in columns}
    described |= {each.name: (each.kind, getattr(each, "categories", None)) for each in table.features}  # type: ignore[misc]
    site, patients = evidence.record.request.site, evidence.record.table_one
    coded = {line.variable for line in patients.lines if line.level} if patients else set()
    return [
        name
        for name, (kind, categories) in described.items()
        if name not in table.outcome.columns
        and (
            kind == "boolean"
            or name == site
            or (kind == "number" and name in coded)
            or (kind in ("category", "grades") and len(categories or ()) <= MOST_SUBGROUPS)
        )
    ]


@viewing.get(_VERSION + "/report")
def report(name: str, version: str, view: Annotated[View, Query()], scope: CurrentScope) -> Response:
    return downloads.report(view.evidence(scope, name, version), view.format)


@viewing.get(_VERSION + "/figures")
def figures(name: str, version: str, view: Annotated[View, Query()], scope: CurrentScope) -> Response:
    return downloads.figures(view.evidence(scope, name, version))


@routes.get(_VERSION + "/held-out-predictions")
def held_out_predictions(name: str, version: str, scope: CurrentScope) -> Response:
    return downloads.held_out_predictions(scope, name, version)


@routes.get(_VERSION + "/bundle")
def bundle(name: str, version: str, scope: CurrentScope, format: Format = "bundle") -> Response:
    return exports.model(scope, name, version, format)


@routes.post(_VERSION + "/promote")
def promote(name: str, version: int, scope: CurrentScope, form: PostedForm) -> Response:
    given = AliasIn(version=version, reason=forms.text(form, "reason") or None)
    sign_off.promote(scope, name=name, alias=CHAMPION, **dict(given))
    return redirect("models", name)


@routes.post("/models/{name}/approve")
def approve(name: str, scope: CurrentScope, form: PostedForm) -> Response:
    sign_off.approve(scope, name=name, version=TypeAdapter(int).validate_python(forms.text(form, "version")))
    return redirect("models", name)


@routes.post("/models/{name}/decline")
def decline(name: str, scope: CurrentScope, form: PostedForm) -> Response:
    sign_off.decline(scope, name=name)
    return redirect("models", name)


@routes.post(_VERSION + "/retire")
@routes.post(_VERSION + "/reinstate")
def retire(name: str, version: str, request: Request, scope: CurrentScope, form: PostedForm) -> Response:
    sign_off.retire(scope, name=name, version=version, is_retired=request.url.path.endswith("/retire"))
    return redirect("models", name)


@routes.post("/models/{name}/rollback")
def roll_back(name: str, scope: CurrentScope, form: PostedForm) -> Response:
    expected = TypeAdapter(int).validate_python(forms.text(form, "to"))
    aliases.roll_back(scope, name=name, alias=CHAMPION, expected=expected)
    return redirect("models", name)


@routes.post(_VERSION + "/delete")
def delete(name: str, version: str, scope: CurrentScope, form: PostedForm) -> Response:
    registry.delete_version(scope, name=name, version=version)
    return redirect()
