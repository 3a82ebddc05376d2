"""An OpenID Connect provider on loopback. It insists on PKCE, and spoils the tokens of users named for a fault."""

import sys
from operator import attrgetter
from types import SimpleNamespace

FAULTS = {
    "issuer": {"iss": "https://elsewhere.example"},
    "audience": {"aud": ["another-client"]},
    "nonce": {"nonce": "of-another-sign-in"},
    "expired": {"iat": 1_000, "exp": 2_000},
    "signature": {},
}


def adapt_to_our_authlib():
    """The provider was written for an earlier one."""
    from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
    from joserfc.jwk import import_key
    from oidc_provider_mock._app import OpenIDCode

    for name in ("redirect_uri", "data"):
        setattr(FlaskOAuth2Request, name, property(attrgetter(f"payload.{name}")))
    OpenIDCode.get_client_claims = lambda self, client: {"iss": self.get_jwt_config(None)["iss"]}
    OpenIDCode._get_id_token_signing_key = lambda self, *_: import_key(self.get_jwt_config(None)["key"])


def main():
    import flask
    import oidc_provider_mock
    from authlib.oauth2.rfc7636 import create_s256_code_challenge
    from authlib.oidc.core.grants import code
    from joserfc import jwt
    from werkzeug.serving import make_server

    def encode(header, claims, *rest):
        token = jwt.encode(header, claims | FAULTS.get(claims["sub"], {}), *rest)
        return token[:-12] + "A" * 12 if claims["sub"] == "signature" else token

    code.jwt, app, challenges = SimpleNamespace(encode=encode), oidc_provider_mock.app(), []

    @app.before_request
    def insist_on_pkce():
        challenges.extend(flask.request.args.getlist("code_challenge"))
        if flask.request.path.endswith("/token"):
            assert create_s256_code_challenge(flask.request.form["code_verifier"]) == challenges[-1]

    server = make_server("127.0.0.1", 0, app)
    print(f"providing at http://127.0.0.1:{server.port}", file=sys.stderr, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    adapt_to_our_authlib()
    main()
