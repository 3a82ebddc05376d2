"""A model version's page, and what can be done from it."""

from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BaseModel, BeforeValidator, Field

from app.api.downloads import attachment, report_page
from app.api.guard import Caller, CurrentContext
from app.api.schemas.models import ModelOut, ValidationBrief
from app.reports.evidence import Evidence
from app.services import aliases, datasets, evaluations, lineage, registry, reports
from app.services.context import Actor, Context, Window
from app.services.registry import CHAMPION
from app.web import sessions
from app.web.rendering import page, redirect
from app.web.sessions import PostedForm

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

    def evidence(self, context: Context, actor: Actor, name: str, version: str) -> Evidence:
        return evaluations.gather(
            context,
            actor,
            name=name,
            version=version,
            validation_id=self.validation or None,
            threshold=self.threshold,
            positive_class=self.positive_class or None,
            subgroups=[self.subgroup] if self.subgroup else [],
        )


@viewing.get("/models/{name}")
def model_page(name: str, context: CurrentContext) -> Response:
    return redirect("models", name, "versions", registry.get_model(context, name).current.version)


@viewing.get(_VERSION)
def version_page(
    name: str, version: str, view: Annotated[View, Query()], request: Request, context: CurrentContext, actor: Caller
) -> Response:
    evidence = view.evidence(context, actor, name, version)
    model = ModelOut.of_all(registry.get_model(context, name))
    shown = next(each for each in model.versions if each.version == evidence.version)
    validations = evaluations.search_validations(context, _LISTED, name=name, version=version).items
    has_rows = actor.may("train") and shown.dataset_id is not None
    was_cleaned = evidence.record.rows_removed is not None and evidence.record.recalibrated_from is None
    seen = lineage.dataset_ids(context, name=name, version=evidence.version)
    tables = datasets.search(context, _LISTED).items if actor.may("train") else []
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
        others=[each for each in tables if each.id not in seen],
        review=registry.label_review(context, actor, name=name, version=version) if has_rows and was_cleaned else None,
    )


@viewing.get(_VERSION + "/report")
def report(name: str, version: str, view: Annotated[View, Query()], context: CurrentContext, actor: Caller) -> Response:
    return report_page(reports.render(view.evidence(context, actor, name, version)))


@routes.get(_VERSION + "/bundle")
def bundle(name: str, version: str, context: CurrentContext, actor: Caller) -> Response:
    found, content = registry.download(context, actor, name=name, version=version)
    return attachment(content, f"{name}-v{found.version}.zip", "application/zip")


@routes.post(_VERSION + "/promote")
def promote(name: str, version: int, context: CurrentContext, actor: Caller, form: PostedForm) -> Response:
    aliases.promote(context, actor, name=name, alias=CHAMPION, version=version)
    return redirect("models", name)


@routes.post("/models/{name}/rollback")
def roll_back(name: str, context: CurrentContext, actor: Caller, form: PostedForm) -> Response:
    aliases.roll_back(context, actor, name=name, alias=CHAMPION)
    return redirect("models", name)


@routes.post(_VERSION + "/delete")
def delete(name: str, version: str, context: CurrentContext, actor: Caller, form: PostedForm) -> Response:
    registry.delete_version(context, actor, name=name, version=version)
    return redirect()
