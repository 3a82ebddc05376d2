"""The session cookie, and the token that ties a form to it."""

from fastapi import Request, Response

from app.identity import keys, sign_in

COOKIE = "maxminus_session"


def set_session(request: Request, response: Response, token: str) -> None:
    lifetime = int(sign_in.SESSION_LIFE.total_seconds())
    response.set_cookie(COOKIE, token, lifetime, httponly=True, samesite="lax", secure=request.url.scheme == "https")


def form_token(request: Request) -> str:
    """Another site can make a browser send the cookie, but cannot read it to work this out."""
    return keys.digest("form:" + request.cookies.get(COOKIE, ""))
