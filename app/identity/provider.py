"""Signing in through an OpenID Connect provider, by the code flow with PKCE. It is called only when someone does."""

import hashlib
import logging
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import OAuth2Client
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from app.core.errors import UnauthorizedError, UnavailableError
from app.core.settings import Settings

_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_SECONDS = 10
_CLOCK_DRIFT = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Identity:
    issuer: str
    subject: str
    name: str  # It holds an @, which no key's name does.
    groups: list[str]


@dataclass(frozen=True)
class Attempt:
    """All that ties the provider's answer to one browser comes from a secret in that browser's cookie."""

    settings: Settings
    secret: str
    callback: str

    def address(self) -> str:
        endpoint = self._described()["authorization_endpoint"]
        with self._client() as client:
            own = {name: self._derived(name) for name in ("state", "nonce", "code_verifier")}
            return str(client.create_authorization_url(endpoint, **own)[0])

    def finish(self, code: str, state: str) -> Identity:
        if not self.secret or state != self._derived("state"):
            raise _refusal("This sign-in was not begun in this browser, or took over ten minutes")
        provider = self._described()
        try:
            with self._client() as client:
                token = client.fetch_token(
                    provider["token_endpoint"], code=code, code_verifier=self._derived("code_verifier")
                )
                claims = self._checked(provider, token)
                if self.settings.oidc_groups_claim not in claims and "userinfo_endpoint" in provider:
                    more = client.get(provider["userinfo_endpoint"])
                    is_own = (
                        more.is_success
                        and "json" in more.headers["content-type"]
                        and more.json()["sub"] == claims["sub"]
                    )
                    claims = more.json() | claims if is_own else claims
        except JoseError as error:
            raise _refusal(f"The provider's token was refused ({error.error}: {error.description})") from None
        except (AuthlibBaseError, KeyError, ValueError):
            raise _refusal("The provider gave no token for this sign-in") from None
        except httpx2.HTTPError as error:
            raise _unreachable(error) from None
        name = str(claims.get("email") or claims.get("preferred_username") or claims["sub"])
        name = "".join(filter(str.isprintable, name))[:200]
        groups = claims.get(self.settings.oidc_groups_claim) or []
        return Identity(
            issuer=provider["issuer"],
            subject=str(claims["sub"]),
            name=name if "@" in name else f"{name}@{urlsplit(provider['issuer']).hostname}",
            groups=list(map(str, groups if isinstance(groups, list) else [groups])),
        )

    def _checked(self, provider: dict[str, Any], token: dict[str, Any]) -> dict[str, Any]:
        keys = KeySet.import_key_set(_fetch(provider["jwks_uri"]))
        signed = jwt.decode(
            token["id_token"], keys, registry=JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        )
        expected = {
            "nonce": self._derived("nonce"),
            "client_id": self.settings.oidc_client_id,
            "access_token": token.get("access_token"),
        }
        claims = CodeIDToken(
            signed.claims, signed.header, {"iss": {"essential": True, "value": provider["issuer"]}}, expected
        )
        claims.validate(leeway=_CLOCK_DRIFT)
        return dict(claims)

    def _described(self) -> dict[str, Any]:
        issuer = (self.settings.oidc_issuer or "").rstrip("/")
        provider: dict[str, Any] = _fetch(f"{issuer}/.well-known/openid-configuration")
        if str(provider.get("issuer")).rstrip("/") != issuer:
            raise _refusal("The provider names another issuer than the one that is set")
        return provider

    def _client(self) -> OAuth2Client:
        settings, secret = self.settings, self.settings.oidc_client_secret
        return OAuth2Client(
            settings.oidc_client_id,
            secret.get_secret_value() if secret else None,
            scope=settings.oidc_scope,
            redirect_uri=self.callback,
            code_challenge_method="S256",
            timeout=_SECONDS,
        )

    def _derived(self, purpose: str) -> str:
        return hashlib.sha256(f"{purpose} {self.secret}".encode()).hexdigest()


def _fetch(address: str) -> Any:
    try:
        return httpx2.get(address, timeout=_SECONDS).raise_for_status().json()
    except (httpx2.HTTPError, ValueError) as error:
        raise _unreachable(error) from None


def _refusal(reason: str) -> UnauthorizedError:
    return UnauthorizedError("sign_in_refused", f"{reason}.")


def _unreachable(error: Exception) -> UnavailableError:
    log.warning("The sign-in provider cannot be reached (%s)", type(error).__name__)
    return UnavailableError("provider_unavailable", "The sign-in provider cannot be reached. Try again, or use a key.")
