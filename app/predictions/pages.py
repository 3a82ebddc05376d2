"""The patient form, its interview, and scoring a file from the same page."""

import hashlib
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from starlette.datastructures import FormData

from app.db.base import now
from app.db.context import Scope
from app.predictions.downloads import scored_file
from app.predictions.service import Predictions, Question
from app.registry import service as registry
from app.registry import sign_off
from app.registry.tables import ModelVersion
from app.web import forms, sessions
from app.web.guard import CurrentScope
from app.web.rendering import address, page
from app.web.schemas import FileForm
from app.web.sessions import RepeatableForm
from ml.cohort.schema import Schema
from ml.columns.features import Feature
from ml.messages import InputError

routes = sessions.router("predict")


def field_of(feature: Feature) -> str:
    """By its name, so that a value cannot land on another feature when the version changes."""
    return "feature-" + hashlib.sha256(feature.name.encode()).hexdigest()[:10]


@dataclass(frozen=True)
class PatientForm:
    """It uses the version that serves, unless another is on trial."""

    request: Request
    scope: Scope
    version: ModelVersion
    table: Schema
    is_trial: bool
    is_interview: bool
    keeps_for_days: int

    @property
    def predictions(self) -> Predictions:
        predictions: Predictions = self.request.app.state.predictions
        return predictions

    @property
    def fields(self) -> dict[str, Feature]:
        return {field_of(feature): feature for feature in self.table.features}

    def link(self, last: str = "predict", *, interview: bool = False) -> str:
        name, number = self.version.name, self.version.version
        path = address("models", name, "versions", number, last) if self.is_trial else address("models", name, last)
        query = "&".join(["trial=true"] * self.is_trial + ["interview=true"] * interview)
        return f"{path}?{query}" if query else path

    def check_version(self, form: FormData) -> None:
        if forms.text(form, "version") not in ("", str(self.version.version)):
            raise InputError(
                "version_changed",
                f"Version {self.version.version} took over since this form was opened. Check it and send it again.",
            )

    def shown(self, form: FormData, error: Exception | None = None, **values: Any) -> Response:
        problem = (
            forms.explain_refusal(error, {each.name: field for field, each in self.fields.items()}) if error else None
        )
        values = {"prediction": None, "next_field": None, "counted": forms.text(form, "counted")} | values
        asked = [field for field in dict.fromkeys(form.getlist("asked")) if field in self.fields]
        return page(self.request, "patient.html", problem=problem, it=self, form=form, asked=asked, **values)

    def switched_to(self, form: FormData) -> Response:
        """From the full form to the interview, or back, with what has been typed."""
        typed = [(name, value) for name, value in form.multi_items() if name != "asked"]
        asked = [("asked", field) for field, feature in self.fields.items() if _value(form, field, feature)]
        return self.answered(FormData([*typed, *asked])) if self.is_interview else self.shown(FormData(typed))

    def answered(self, form: FormData) -> Response:
        patient = {feature.name: _value(form, field, feature) for field, feature in self.fields.items()}
        skipped = [
            each.name
            for field, each in self.fields.items()
            if field in form.getlist("asked") and not patient[each.name]
        ]
        reference = forms.text(form, "reference")[:200]
        who = hashlib.sha256(repr(reference or patient).encode()).hexdigest()
        question = Question(
            self.scope,
            self.version.name,
            str(self.version.version),
            [patient],
            explain=not self.is_interview,
            ask_next=self.is_interview,
            cannot_answer=skipped,
            references=[reference] if reference else None,
            is_repeat=who == forms.text(form, "counted"),
        )
        try:
            self.check_version(form)
            answered = self.predictions.ask_apart(question).result()
        except forms.REFUSALS as error:
            return self.shown(form, error)
        (prediction,) = answered.predictions
        by_name = {feature.name: field for field, feature in self.fields.items()}
        return self.shown(
            form,
            prediction=prediction if any(patient.values()) else None,
            next_field=by_name[prediction.next_questions[0].feature] if prediction.next_questions else None,
            receipt=(answered.id, now()),
            counted="" if self.is_interview else who,
        )


def _patient_form(
    name: str, request: Request, scope: CurrentScope, trial: bool = False, interview: bool = False
) -> PatientForm:
    version = request.path_params.get("version") if trial else None
    found, record = registry.get_version(scope, name, version or registry.CHAMPION)
    return PatientForm(
        request,
        scope,
        found,
        record.table,
        version is not None,
        interview,
        sign_off.settings_of(scope, name).keep_predictions_days,
    )


Opened = Annotated[PatientForm, Depends(_patient_form)]


@routes.get("/models/{name}/predict")
@routes.get("/models/{name}/versions/{version}/predict")
def patient_page(opened: Opened) -> Response:
    return opened.answered(FormData()) if opened.is_interview else opened.shown(FormData())


@routes.post("/models/{name}/predict")
@routes.post("/models/{name}/versions/{version}/predict")
def predict(opened: Opened, form: RepeatableForm) -> Response:
    if "switch" in form:
        return opened.switched_to(form)
    unknown = forms.text(form, "unknown")  # The question at which "Don't know" was pressed.
    kept = [(name, value) for name, value in form.multi_items() if name != unknown]
    asking = forms.text(form, "asking")
    is_done = unknown or any(str(each).strip() for each in form.getlist(asking))  # Or it is asked again.
    return opened.answered(FormData([*kept, ("asked", asking)] if is_done else kept))


@routes.post("/models/{name}/score")
@routes.post("/models/{name}/versions/{version}/score")
def score(opened: Opened, form: RepeatableForm) -> Response:
    name, scope = opened.version.name, opened.scope
    try:
        opened.check_version(form)
        given = FileForm.model_validate(forms.file_fields(form))
        scored = opened.predictions.score(
            scope,
            name=name,
            version=str(opened.version.version),
            data=given.file.file.read(),
            options=given.read_options(scope.settings),
        )
    except forms.REFUSALS as error:
        return opened.shown(form, file_problem=forms.explain_refusal(error))
    return scored_file(name, scored)


def _value(form: FormData, field: str, feature: Feature) -> str | list[str] | None:
    """Tick boxes come as a list. With none ticked, the answer is unknown."""
    if feature.kind == "choices":
        return [each for each in form.getlist(field) if isinstance(each, str)] or None
    return forms.text(form, field)
