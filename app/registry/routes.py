from typing import Annotated

from fastapi import Path, Response
from fastapi.responses import JSONResponse

from app.exports import downloads as exports
from app.exports.work import Format
from app.registry import aliases, sign_off
from app.registry import service as registry
from app.registry.schemas import AliasChangeOut, AliasIn, ApprovalIn, ModelOut, SettingsIn, SettingsOut, VersionOut
from app.registry.sign_off import Proposal
from app.web.guard import CurrentScope, router
from app.web.problems import documented
from app.web.schemas import EXAMPLE_TIME, ModelName, PageOut, Paging, VersionName

reading = router("predict", "models", "/v1/models")
managing = router("train", "models", "/v1/models")

# It starts with a letter, so that it cannot be taken for a version's number.
AliasName = Annotated[str, Path(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$", examples=["champion"])]

_IN_USE = documented((409, "version_in_use", "The alias 'champion' points at this version."))
_PROPOSAL = {"version": 2, "actor": "analyst", "reason": "Recalibrated", "at": EXAMPLE_TIME}


@reading.get("")
def list_models(scope: CurrentScope, window: Paging) -> PageOut[ModelOut]:
    """The most recently trained first."""
    page = registry.search(scope, window)
    return PageOut(items=[ModelOut.of_all(model) for model in page.items], total=page.total)


@reading.get("/{name}")
def get_model(name: ModelName, scope: CurrentScope) -> ModelOut:
    """The version that serves, and all the others."""
    return ModelOut.of_all(registry.get_model(scope, name))


@reading.get("/{name}/versions/{version}")
def get_version(name: ModelName, version: VersionName, scope: CurrentScope) -> VersionOut:
    """All that is known of a version. `table.features` says what each field of a prediction takes."""
    found, record = registry.get_version(scope, name, version)
    return VersionOut.of_whole(found, record)


@managing.delete(
    "/{name}/versions/{version}",
    status_code=204,
    responses=_IN_USE,
)
def delete_version(name: ModelName, version: VersionName, scope: CurrentScope) -> None:
    """Erase a version, its validations, its kept predictions and any dataset that was made from those.

    Its number is never used again. One that has served takes an admin.
    """
    registry.delete_version(scope, name=name, version=version)


@managing.get(
    "/{name}/versions/{version}/bundle",
    response_class=Response,
    responses={200: {"content": {"application/zip": {"example": "A zip of about.json, manifest.json and model.onnx"}}}},
)
def download_bundle(name: ModelName, version: VersionName, scope: CurrentScope, format: Format = "bundle") -> Response:
    """The whole model. `maxminus score BUNDLE FILE` predicts from it without the service. Or an MLflow model."""
    return exports.model(scope, name, version, format)


@managing.put(
    "/{name}/aliases/{alias}",
    responses=documented((409, "different_outcome", "Model 'mortality' predicts 'died', and this version would…"))
    | {202: {"model": Proposal, "content": {"application/json": {"example": _PROPOSAL}}}},
)
def promote_version(name: ModelName, alias: AliasName, request: AliasIn, scope: CurrentScope) -> AliasChangeOut:
    """Point an alias at a version. `champion` is the one that predictions use by default. If it needs approval, the
    answer is 202 and nothing has changed yet."""
    result = sign_off.promote(scope, name=name, alias=alias, **dict(request))
    if isinstance(result, Proposal):
        return JSONResponse(result.model_dump(), 202)  # type: ignore[return-value]
    return AliasChangeOut.model_validate(result)


@managing.post(
    "/{name}/aliases/champion/approval", responses=documented((409, "already_changed", "It is version 3 that waits."))
)
def approve_promotion(name: ModelName, request: ApprovalIn, scope: CurrentScope) -> AliasChangeOut:
    """Let the version that waits serve. The one who asked for it cannot."""
    return AliasChangeOut.model_validate(sign_off.approve(scope, name=name, version=request.version))


@managing.delete("/{name}/aliases/champion/approval", status_code=204)
def decline_promotion(name: ModelName, scope: CurrentScope) -> None:
    """Decline or withdraw the promotion that waits."""
    sign_off.decline(scope, name=name)


@managing.put("/{name}/settings")
def change_settings(name: ModelName, request: SettingsIn, scope: CurrentScope) -> SettingsOut:
    """Whether predictions are kept, and whether promotions need approval."""
    return SettingsOut.model_validate(sign_off.change_settings(scope, name=name, changes=request.changes))


@managing.put("/{name}/versions/{version}/retirement", status_code=204, responses=_IN_USE)
def retire_version(name: ModelName, version: VersionName, scope: CurrentScope) -> None:
    """It predicts no more and cannot be promoted. Its evidence stays."""
    sign_off.retire(scope, name=name, version=version)


@managing.delete("/{name}/versions/{version}/retirement", status_code=204, responses=_IN_USE)
def reinstate_version(name: ModelName, version: VersionName, scope: CurrentScope) -> None:
    """Undo a retirement."""
    sign_off.retire(scope, name=name, version=version, is_retired=False)


@managing.post(
    "/{name}/aliases/{alias}/rollback",
    responses=documented((409, "nothing_to_roll_back", "'champion' has no earlier version.")),
)
def roll_back(name: ModelName, alias: AliasName, scope: CurrentScope) -> AliasChangeOut:
    """Point an alias back at its version before. Calling it again goes further back."""
    return AliasChangeOut.model_validate(aliases.roll_back(scope, name=name, alias=alias))


@managing.get("/{name}/aliases/{alias}/history")
def get_alias_history(
    name: ModelName, alias: AliasName, scope: CurrentScope, window: Paging
) -> PageOut[AliasChangeOut]:
    """Every change of an alias, newest first."""
    return PageOut[AliasChangeOut].model_validate(aliases.history(scope, window, name=name, alias=alias))


@managing.delete("/{name}/aliases/{alias}", status_code=204)
def remove_alias(name: ModelName, alias: AliasName, scope: CurrentScope) -> None:
    """Without a champion, a prediction must name its version."""
    aliases.remove(scope, name=name, alias=alias)
