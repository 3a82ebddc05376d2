"""Bindings and record systems, which people manage."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Body
from pydantic import BaseModel, Field

from app.core.names import Name
from app.db.base import now
from app.records import service as records
from app.records import systems
from app.records.bindings import Bindings, Text
from app.records.sample import sample_bundle
from app.records.suggestions import suggest
from app.web.guard import CurrentScope, router
from app.web.problems import documented
from app.web.schemas import EXAMPLE_ID, EXAMPLE_TIME, ModelName, PageOut, Paging, example
from ml.types import Frozen

routes = router("train", "record systems", "/v1/models/{name}/bindings")
trusting = router("admin", "record systems", "/v1/record-systems")

_BINDINGS = {"age": {"patient": "age"}, "thirst": {"condition": ["http://snomed.info/sct|17173007"]}}
_ISSUER = {"name": "hospital-records", "issuer": "https://records.example.org"}


def _answering(document: object) -> dict[str, Any]:
    return {
        "responses": {200: {"content": {"application/json": {"example": document}}}},
        "response_model_exclude_defaults": True,
    }


class SystemIn(Frozen):
    model_config = example(**_ISSUER, keys=[{"kty": "EC", "crv": "P-384", "kid": "2027", "x": "…", "y": "…"}])

    name: Name
    issuer: Annotated[Text, Field(min_length=1)]
    """As in its tokens' `iss`."""
    keys: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=20)]
    """Its public JSON Web Keys. They are never fetched."""


class SystemOut(BaseModel):
    model_config = example(**_ISSUER, id=EXAMPLE_ID, created_at=EXAMPLE_TIME)

    id: str
    name: str
    issuer: str
    created_at: datetime


@routes.put("", **_answering(_BINDINGS))
def set_bindings(
    name: ModelName, bindings: Annotated[Bindings, Body(examples=[_BINDINGS])], scope: CurrentScope
) -> Bindings:
    """Say where in a patient's record each feature comes from. They replace all earlier ones, for every version."""
    records.bind(scope, name=name, bindings=bindings)
    return bindings


@routes.get("", **_answering(_BINDINGS))
def get_bindings(name: ModelName, scope: CurrentScope) -> Bindings:
    """As they were set."""
    return records.bindings_of(scope, name)


@routes.get("/suggestions", **_answering({"creatinine": {"observation": "http://loinc.org|2160-0"}}))
def suggest_bindings(name: ModelName, scope: CurrentScope) -> Bindings:
    """LOINC codes that the features' names suggest. Check each, and add the unit that it had in training."""
    return {name: each.binding for name, each in suggest(list(records.features_of(scope, name).values())).items()}


@routes.get("/sample", **_answering({"resourceType": "Bundle", "type": "collection", "entry": []}))
def get_sample_bundle(name: ModelName, scope: CurrentScope) -> dict[str, Any]:
    """A synthetic bundle with something for every binding."""
    return sample_bundle(records.bindings_of(scope, name), list(records.features_of(scope, name).values()), now())


@trusting.post("", status_code=201, responses=documented((409, "issuer_taken", "This issuer is registered already.")))
def trust_record_system(given: SystemIn, scope: CurrentScope) -> SystemOut:
    """Let it call this project's CDS Hooks services, with tokens that it signs."""
    return SystemOut.model_validate(systems.trust(scope, **given.model_dump()))


@trusting.get("")
def list_record_systems(scope: CurrentScope, window: Paging) -> PageOut[SystemOut]:
    """Oldest first."""
    return PageOut[SystemOut].model_validate(systems.search(scope, window))


@trusting.delete("/{system_id}", status_code=204)
def distrust_record_system(system_id: str, scope: CurrentScope) -> None:
    """Its tokens are refused at once."""
    systems.distrust(scope, system_id=system_id)
