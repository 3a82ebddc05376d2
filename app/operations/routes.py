from fastapi import APIRouter, Request, Response
from prometheus_client import CollectorRegistry, Gauge, generate_latest
from sqlalchemy.exc import DBAPIError

from app.core.errors import UnavailableError
from app.db.context import Context, Scope
from app.db.engine import is_full
from app.jobs import fleet
from app.monitoring import service as monitoring
from app.operations.schemas import HealthOut, StatusOut
from app.web.guard import CurrentContext, CurrentScope, router
from app.web.observing import REGISTRY
from app.web.problems import documented

health = APIRouter(prefix="/health", tags=["operations"])
routes = router("predict", "operations", prefix="")


@health.get("/live")
async def live() -> HealthOut:
    """The process answers. Needs no key."""
    return HealthOut()


@health.get("/ready", responses=documented((503, "database_unavailable", "The database cannot be reached.")))
def ready(context: CurrentContext) -> HealthOut:
    """The database answers and has room, which is all that predictions need. Needs no key."""
    try:
        fleet.check_database(context)
    except (OSError, DBAPIError) as error:
        if is_full(error):
            raise UnavailableError("storage_full", "The database's disk is full.") from None
        raise
    return HealthOut()


def _widest(scope: Scope) -> Context:
    return Context(scope.settings, scope.engine, scope.broker) if scope.actor.runs_deployment else scope


@routes.get("/v1/status")
def get_status(scope: CurrentScope) -> StatusOut:
    """The workers that are alive, what each trains on and why, and the length of the queue."""
    return StatusOut.model_validate(fleet.status(_widest(scope)))


@routes.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"example": "maxminus_workers 1.0"}}}},
)
def get_metrics(scope: CurrentScope, request: Request) -> Response:
    """For Prometheus. Counters are this replica's, and jobs and alerts are those that the key may see."""
    status, gauges = fleet.status(_widest(scope)), CollectorRegistry()
    for name, meaning, value in (
        ("workers", "Workers that are alive.", len(status.workers)),
        ("queued_jobs", "Jobs that are waiting.", status.queued_jobs),
        ("running_jobs", "Jobs that are running.", status.running_jobs),
        ("broker_reachable", "Whether the broker answers.", status.broker_reachable),
        ("cached_models", "Models in this replica's memory.", len(request.app.state.predictions.cache)),
    ):
        Gauge(f"maxminus_{name}", meaning, registry=gauges).set(value)
    labels = ["project", "model", "version", "code", "feature"]
    alerts = Gauge("maxminus_alert", "A change in a version's latest patients.", labels, registry=gauges)
    for project, each in monitoring.alerts_in(scope, None if scope.actor.runs_deployment else scope.actor.project):
        alerts.labels(project, each.model, each.version, each.code, each.feature or "").set(1)
    return Response(generate_latest(REGISTRY) + generate_latest(gauges), media_type="text/plain; version=0.0.4")
