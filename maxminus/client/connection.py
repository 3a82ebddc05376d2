"""Requests to a service, tried again only where that cannot do a thing twice."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx2

from maxminus.client.errors import MaxminusError

Document = dict[str, Any]

_PAUSES = (0.2, 0.5, 1.0)
_LONGEST_PAUSE = 30
_PASSING_FAULTS = (502, 503, 504)
_PAGE = 500


class Connection:
    def __init__(self, url: str, key: str, project: str | None, *, shows_progress: bool) -> None:
        self.url, self.shows_progress = url.rstrip("/"), shows_progress
        if not (key := key.strip()).isascii() or not key.isprintable():
            raise MaxminusError("invalid_key", "A key has letters, digits, - and _ only.")
        headers = {"Authorization": f"Bearer {key}"} | ({"X-Project": quote(project)} if project else {})
        # Patient data goes straight to the service, never through a proxy that the environment names.
        self.http = httpx2.Client(
            base_url=url, headers=headers, timeout=httpx2.Timeout(900, connect=10), transport=httpx2.HTTPTransport()
        )

    def send(self, method: str, path: str, params: Mapping[str, Any] | None = None, **body: Any) -> httpx2.Response:
        is_repeatable = method == "GET" or "Idempotency-Key" in body.get("headers", ())
        pauses = list(_PAUSES)
        while True:
            try:
                response = self.http.request(method, path, params=present(params or {}), **body)
            except httpx2.TransportError as error:
                was_sent = not isinstance(
                    error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.UnsupportedProtocol
                )
                if not pauses or (was_sent and not is_repeatable):
                    raise self._unanswered(error, may_have_acted=was_sent and method != "GET") from None
                time.sleep(pauses.pop(0))
                continue
            if response.is_success:
                return response
            if not pauses or not (
                response.status_code == 429 or (is_repeatable and response.status_code in _PASSING_FAULTS)
            ):
                raise self._refusal(response)
            pause, asked = pauses.pop(0), response.headers.get("retry-after", "")
            time.sleep(min(int(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause)

    def call(self, method: str, path: str, params: Mapping[str, Any] | None = None, **body: Any) -> Document:
        response = self.send(method, path, params, **body)
        try:
            return dict(response.json()) if response.content else {}
        except ValueError:
            raise self._refusal(response) from None

    def items(self, path: str, **params: Any) -> list[Document]:
        """Of every page."""
        items: list[Document] = []
        while page := self.call("GET", path, params | {"limit": _PAGE, "offset": len(items)})["items"]:
            items += page
            if len(page) < _PAGE:
                break
        return items

    def _unanswered(self, error: Exception, *, may_have_acted: bool) -> MaxminusError:
        if may_have_acted:
            return MaxminusError(
                "no_answer", f"{self.url} did not answer, and may have acted. Look before trying again."
            )
        advice = "Start `maxminus serve`, or set MAXMINUS_URL."
        return MaxminusError("unreachable", f"No service answers at {self.url} ({error}). {advice}")

    def _refusal(self, response: httpx2.Response) -> MaxminusError:
        with suppress(ValueError, LookupError, TypeError):
            problem = response.json()
            if "issue" in problem:  # FHIR's way to say it.
                details = problem["issue"][0]["details"]
                return MaxminusError(details["coding"][0]["code"], details["text"], response.status_code)
            return MaxminusError(problem["code"], problem["detail"], response.status_code)
        detail = f"{self.url} answered {response.status_code}, and not as maxminus does."
        return MaxminusError("unexpected_answer", detail, response.status_code)


def present(fields: Mapping[str, Any]) -> Document:
    return {name: value for name, value in fields.items() if value is not None}


def address(*segments: object) -> str:
    return "/v1/" + "/".join(quote(str(segment), safe="") for segment in segments)
