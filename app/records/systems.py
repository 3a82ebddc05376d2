"""Record systems, which sign a token for each call."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

from joserfc import jws, jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError

from app.audit import service as audit
from app.core.actor import Actor
from app.core.errors import ConflictError, NotFoundError, UnauthorizedError
from app.db.base import now
from app.db.context import Context, Scope
from app.db.engine import upsert
from app.db.paging import Page, Window, read_page
from app.identity.keys import digest
from app.records.tables import RecordSystem, SpentToken
from ml.messages import InputError

_ALGORITHMS = ["ES384", "RS384"]
_CLOCK_DRIFT = timedelta(seconds=60)
_LONGEST_LIFE = timedelta(days=1)
_UNREADABLE = (JoseError, ValueError, TypeError, KeyError, AttributeError, OverflowError)


def trust(scope: Scope, *, name: str, issuer: str, keys: list[dict[str, Any]]) -> RecordSystem:
    try:
        is_public = all(key.key_type in ("EC", "RSA") and not key.is_private for key in _key_set({"keys": keys}))
    except _UNREADABLE:
        is_public = False
    if not is_public:
        raise InputError("wrong_key", "`keys` must be public EC or RSA keys, as JSON Web Keys.")
    system = RecordSystem(name=name, issuer=issuer, key_set={"keys": keys})
    try:
        with scope.session() as session, session.begin():
            session.add(system)
            audit.record(session, audit.entry(scope.actor, "trust_record_system", subject=name, detail=issuer))
    except IntegrityError:
        raise ConflictError("issuer_taken", "This issuer is registered already, in this project or another.") from None
    return system


def search(scope: Scope, window: Window) -> Page[RecordSystem]:
    with scope.session() as session:
        return read_page(session, select(RecordSystem).order_by(RecordSystem.created_at, RecordSystem.id), window)


def distrust(scope: Scope, *, system_id: str) -> None:
    with scope.session() as session, session.begin():
        name = session.scalar(delete(RecordSystem).filter_by(id=system_id).returning(RecordSystem.name))
        if name is None:
            raise NotFoundError("system_not_found", "No record system has this id.")
        audit.record(session, audit.entry(scope.actor, "distrust_record_system", subject=name))


def authenticate(context: Context, token: str, addresses: list[str]) -> Actor:
    """`addresses` are the ways to write the one that was called."""
    with context.session() as session, session.begin():
        try:
            issuer = str(json.loads(jws.extract_compact(token.encode()).payload)["iss"])
            system = session.scalar(select(RecordSystem).filter_by(issuer=issuer)) if issuer.isprintable() else None
            if system is None:
                raise _refusal("its issuer is not registered")
            claims = jwt.decode(token, _key_set(system.key_set), algorithms=_ALGORITHMS).claims
            needed: Any = {claim: {"essential": True} for claim in ("exp", "iat", "jti")}
            rules = jwt.JWTClaimsRegistry(
                leeway=_CLOCK_DRIFT.seconds, aud={"essential": True, "values": addresses}, **needed
            )
            rules.validate(claims)
            expires_at = datetime.fromtimestamp(claims["exp"], UTC) + 2 * _CLOCK_DRIFT
        except JoseError as error:
            raise _refusal(f"{error.error} {error.description or ''}".strip()) from None
        except _UNREADABLE:
            raise _refusal("it is not a signed JWT with an issuer") from None
        if expires_at > now() + _LONGEST_LIFE:
            raise _refusal("it lasts over a day")
        session.execute(delete(SpentToken).where(SpentToken.expires_at < now()))
        spent = upsert(session, SpentToken).values(digest=digest(ascii((issuer, claims["jti"]))), expires_at=expires_at)
        if session.scalar(spent.on_conflict_do_nothing().returning(SpentToken.digest)) is None:
            raise _refusal("its jti has been used")
    return Actor(f"{system.name} (record system)", "predict", system.project)


def _key_set(document: Any) -> KeySet:
    return KeySet.import_key_set(document)


def _refusal(reason: str) -> UnauthorizedError:
    return UnauthorizedError("invalid_token", f"The token was refused: {reason}.")
