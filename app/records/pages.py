"""Editing a model's bindings and trying them on a bundle, and trusting a record system."""

import json
from typing import Any

from fastapi import Request, Response
from starlette.datastructures import FormData, UploadFile

from app.db.base import now
from app.db.context import Scope
from app.predictions.pages import field_of
from app.records import binding_form, chart, fhir, systems
from app.records import service as records
from app.records.routes import SystemIn
from app.records.sample import sample_bundle
from app.records.suggestions import suggest
from app.web import forms, sessions
from app.web.downloads import attachment
from app.web.guard import MOST_JSON_BYTES, CurrentScope
from app.web.rendering import page, redirect
from app.web.sessions import PostedForm, RepeatableForm
from ml.limits import MEGABYTE
from ml.messages import InputError, TooLargeError

routes = sessions.router("train")
trusting = sessions.router("admin")

_PAGE = "/models/{name}/bindings"


@routes.get(_PAGE)
def bindings_page(name: str, request: Request, scope: CurrentScope) -> Response:
    return _page(
        request, scope, name, binding_form.filled(records.bindings_of(scope, name), records.features_of(scope, name))
    )


@routes.post(_PAGE)
def save_or_try(name: str, request: Request, scope: CurrentScope, form: RepeatableForm) -> Response:
    features = records.features_of(scope, name)
    try:
        bindings = binding_form.read(form, features, suggest(list(features.values())))
        if "try" not in form:
            records.bind(scope, name=name, bindings=bindings)
            return redirect("models", name, "bindings", saved="true")
        given = _bundle_in(form)
        bundle = given or json.dumps(sample_bundle(bindings, list(features.values()), now())).encode()
        found = records.try_on(chart.of_bundle(bundle), bindings, features)
    except forms.REFUSALS as error:
        controls = {name: f"{field_of(each)}-source" for name, each in features.items()}
        return _page(request, scope, name, form, problem=forms.explain_refusal(error, controls))
    return _page(request, scope, name, binding_form.filled(bindings, features), found=found, is_synthetic=not given)


@routes.get(_PAGE + "/sample")
def sample(name: str, scope: CurrentScope) -> Response:
    bundle = sample_bundle(records.bindings_of(scope, name), list(records.features_of(scope, name).values()), now())
    return attachment(json.dumps(bundle, indent=2).encode(), f"{name}-synthetic-bundle.json", fhir.MEDIA_TYPE)


def _bundle_in(form: FormData) -> bytes:
    content = file.file.read() if isinstance(file := form.get("file"), UploadFile) else b""
    if len(content) > MOST_JSON_BYTES:
        raise TooLargeError("body_too_large", f"A bundle has at most {MOST_JSON_BYTES // MEGABYTE} MB.")
    return content


def _page(request: Request, scope: Scope, name: str, form: FormData, **values: Any) -> Response:
    features = list(records.features_of(scope, name).values())
    values = {"found": None, "is_saved": "saved" in request.query_params} | values
    fields = {field_of(each): each for each in features}
    return page(
        request,
        "bindings.html",
        name=name,
        fields=fields,
        suggestions=suggest(features),
        sources=binding_form.SOURCES,
        form=form,
        **values,
    )


@trusting.post("/admin/record-systems")
def trust(scope: CurrentScope, form: PostedForm) -> Response:
    if not isinstance(key_set := chart.parsed(forms.text(form, "key_set").encode()), dict):
        raise InputError("wrong_key", "The public keys must be a JSON Web Key Set.")
    given = SystemIn(
        name=forms.text(form, "system_name"), issuer=forms.text(form, "issuer"), keys=key_set.get("keys", [key_set])
    )
    systems.trust(scope, **given.model_dump())
    return redirect("admin")


@trusting.post("/admin/record-systems/{system_id}/distrust")
def distrust(system_id: str, scope: CurrentScope, form: PostedForm) -> Response:
    systems.distrust(scope, system_id=system_id)
    return redirect("admin")
