"""Answers that are files."""

from urllib.parse import quote

from fastapi import Response

# A report is one file with its styles and images inside it. It runs nothing and loads nothing.
REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


def attachment(content: bytes, filename: str, media_type: str) -> Response:
    return Response(content, media_type=media_type, headers=disposition(filename))


def disposition(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(filename, safe='')}"}


def report_page(html: str) -> Response:
    return Response(html, media_type="text/html", headers={"Content-Security-Policy": REPORT_POLICY})
