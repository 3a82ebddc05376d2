"""The ways in which a use case refuses. The API turns each into a problem document."""

from typing import ClassVar

from ml.messages import ExplainedError


class ServiceError(ExplainedError):
    status: ClassVar[int]
    headers: ClassVar[dict[str, str]] = {}


class UnauthorizedError(ServiceError):
    status = 401
    headers: ClassVar = {"WWW-Authenticate": "Bearer"}


class ForbiddenError(ServiceError):
    status = 403


class NotFoundError(ServiceError):
    status = 404


class ConflictError(ServiceError):
    status = 409


class BusyError(ServiceError):
    status = 429
    headers: ClassVar = {"Retry-After": "30"}


class UnavailableError(ServiceError):
    status = 503


class DamagedError(ServiceError):
    status = 500
