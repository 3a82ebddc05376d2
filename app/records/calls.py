"""The routes that a record system calls. They parse their own bodies, which are large, away from the event loop."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from app.core.actor import Actor
from app.records import chart, feedback, fhir, hooks, systems
from app.records import service as records
from app.registry.service import CHAMPION
from app.web import problems
from app.web.guard import COMMON_PROBLEMS, CurrentScope, GuardedRoute, router
from app.web.schemas import EXAMPLE_ID, ModelName


class FhirResponse(JSONResponse):
    media_type = fhir.MEDIA_TYPE


class FhirRoute(GuardedRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def failing_as_fhir_does(request: Request) -> Response:
            try:
                return await handle(request)
            except Exception as error:
                problem = problems.explain(error)
                outcome = fhir.operation_outcome(problem.status, problem.code, problem.detail)
                return FhirResponse(outcome, problem.status, getattr(error, "headers", None))

        return failing_as_fhir_does


class HookRoute(GuardedRoute):
    """It takes a key, or a record system's token."""

    async def identify(self, request: Request) -> Actor:
        token = request.headers.get("authorization", "").partition(" ")[2].strip()
        if not token.startswith("ey") or token.count(".") != 2:
            return await super().identify(request)
        base, path = str(request.base_url).rstrip("/"), request.scope["path"]
        addresses = [base + each for each in (path, quote(path))]
        return await run_in_threadpool(systems.authenticate, request.app.state.context, token, addresses)


class FromAnyOrigin:
    """A record system may call the hooks from a browser. They take no cookie, so another site gains nothing by that."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.hooks = CORSMiddleware(app, ["*"], allow_methods=["GET", "POST"], allow_headers=["Authorization"])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_for_hooks = scope.get("path", "").startswith(hooked.prefix)
        await (self.hooks if is_for_hooks else self.app)(scope, receive, send)


def _content(media_type: str, document: object) -> dict[str, Any]:
    return {"content": {media_type: {"schema": {"type": "object"}, "example": document}}}


_REFUSED = _content(
    fhir.MEDIA_TYPE, fhir.operation_outcome(422, "several_patients", "The resources are of 2 patients.")
)
_PATIENT = {"resourceType": "Patient", "id": "1", "birthDate": "1960"}
_CALL = {
    "hook": hooks.HOOK,
    "hookInstance": EXAMPLE_ID,
    "context": {"patientId": "1"},
    "prefetch": {"patient": _PATIENT},
}
_CARD = {
    "uuid": EXAMPLE_ID,
    "summary": "12% chance that died is yes",
    "indicator": "info",
    "source": {"label": "maxminus"},
}
_NO_BINDINGS = (409, "no_bindings", "This model has no bindings yet.")

assessing = router(
    "predict", "record systems", "/v1/models/{name}", FhirRoute, dict.fromkeys((*COMMON_PROBLEMS, 409), _REFUSED)
)
hooked = router("predict", "record systems", "/cds-services", HookRoute)


async def _body(request: Request) -> bytes:
    return await request.body()


RawBody = Annotated[bytes, Depends(_body)]
ServiceId = Annotated[str, Path(description="The model's name.", examples=["syndrome"])]


@assessing.post(
    "/fhir",
    response_class=FhirResponse,
    openapi_extra={
        "requestBody": _content(fhir.MEDIA_TYPE, {"resourceType": "Bundle", "entry": [{"resource": _PATIENT}]})
    },
    responses={200: _content(fhir.MEDIA_TYPE, {"resourceType": "RiskAssessment", "status": "final"})},
)
def assess_risk(
    name: ModelName, body: RawBody, request: Request, scope: CurrentScope, version: Annotated[str, Query()] = CHAMPION
) -> Response:
    """One patient's R4 Bundle in, and a RiskAssessment out, whose `probabilityDecimal` is a percentage."""
    model = records.bound(scope, name=name, version=version)
    assessed = records.assess(scope, request.app.state.predictions, model, chart.of_bundle(body), for_card=False)
    return FhirResponse(fhir.risk_assessment(assessed))


@hooked.get("", responses={200: _content("application/json", {"services": [hooks.described("syndrome", {})]})})
def discover_services(scope: CurrentScope) -> dict[str, Any]:
    """CDS Hooks: a `patient-view` service for each model that has bindings."""
    return {"services": [hooks.described(*each) for each in records.served(scope).items()]}


@hooked.post(
    "/{service_id}",
    openapi_extra={"requestBody": _content("application/json", _CALL)},
    responses={200: _content("application/json", {"cards": [_CARD]})}
    | problems.documented(_NO_BINDINGS, (412, "not_prefetched", "`prefetch` lacks conditions.")),
)
def call_service(service_id: ServiceId, body: RawBody, request: Request, scope: CurrentScope) -> dict[str, Any]:
    """A card with the risk, what drove it, what was missing and the version."""
    model = records.bound(scope, name=service_id, version=CHAMPION)
    assessed = records.assess(
        scope, request.app.state.predictions, model, hooks.chart_of(body, model.bindings), for_card=True
    )
    feedback.note_card(scope, card_id=assessed.id, name=service_id, version_id=assessed.version_id)
    return {"cards": [hooks.card(assessed)]}


@hooked.post("/{service_id}/feedback", responses={200: _content("application/json", {})})
def give_feedback(service_id: ServiceId, given: feedback.FeedbackIn, scope: CurrentScope) -> dict[str, Any]:
    """Say that cards were accepted or overridden. Monitoring counts them."""
    feedback.record(scope, name=service_id, feedback=given.feedback)
    return {}
