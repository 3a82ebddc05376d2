"""One patient's resources, gathered from however many bundles."""

import re
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from app.records.resources import (
    Bundle,
    Condition,
    Identified,
    Observation,
    OperationOutcome,
    Patient,
    Reference,
    Resource,
)
from ml.messages import InputError

Shape = TypeVar("Shape", bound=BaseModel)
Finding = TypeVar("Finding", Observation, Condition)

_TO_A_PATIENT = re.compile(r"(?:^|/)(Patient/[^/]+)(?:/_history/[^/]+)?$")


@dataclass
class Chart:
    """Each resource is with the reference to it, which may be empty."""

    patient: Patient | None = None
    observations: list[tuple[str, Observation]] = field(default_factory=list)
    conditions: list[tuple[str, Condition]] = field(default_factory=list)
    has_more_pages: bool = False
    has_failures: bool = False  # The record system said that it could not do a search.
    _names: dict[str, str] = field(default_factory=dict)  # For each way to refer to a Patient here, the usual one.
    _subjects: set[str] = field(default_factory=set)

    @property
    def subject(self) -> str:
        subjects = {self._names.get(each, each) for each in self._subjects}
        if len(subjects) > 1:
            raise InputError("several_patients", f"The resources are of {len(subjects)} patients. Send one patient's.")
        if not subjects:
            raise InputError("no_patient", "There is no Patient, and no resource has a `subject`.")
        return subjects.pop()

    def expect(self, subject: str) -> None:
        self._subjects.add(subject)

    def add(self, document: Any, full_url: str = "") -> None:
        resource = shaped(Resource, document)
        kind = resource.resource_type
        reference = f"{kind}/{resource.id}" if resource.id else full_url
        if kind == "Bundle":
            bundle = shaped(Bundle, document)
            self.has_more_pages |= bundle.is_partial
            for entry in bundle.entry:
                if entry.resource:
                    self.add(entry.resource, entry.full_url)
        elif kind == "OperationOutcome":
            self.has_failures |= any(
                each.severity in ("error", "fatal") for each in shaped(OperationOutcome, document).issue
            )
        elif kind == "Patient":
            self._add_patient(document, reference or f"#patient-{len(self._subjects)}", full_url)
        elif kind == "Observation":
            self.observations.append((reference, self._of_the_subject(Observation, document)))
        elif kind == "Condition":
            self.conditions.append((reference, self._of_the_subject(Condition, document)))
        elif isinstance(owner := document.get("subject") or document.get("patient"), dict):
            self._subjects.update(_TO_A_PATIENT.findall(str(owner.get("reference"))))

    def _of_the_subject(self, shape: type[Finding], document: Any) -> Finding:
        finding = shaped(shape, document)
        if subject := _named(finding.subject):
            self.expect(subject)
        return finding

    def _add_patient(self, document: Any, reference: str, full_url: str) -> None:
        self.patient = shaped(Patient, document)
        others = (_named(Reference(identifier=each)) for each in shaped(Identified, document).identifier)
        self._names |= dict.fromkeys((full_url, f"urn:uuid:{document.get('id')}", *others), reference)
        self.expect(reference)


def _named(subject: Reference | None) -> str:
    if subject and subject.reference:
        return found[1] if (found := _TO_A_PATIENT.search(subject.reference)) else subject.reference
    return (
        f"Patient?identifier={subject.identifier.system}|{subject.identifier.value}"
        if subject and subject.identifier
        else ""
    )


def parsed(body: bytes) -> Any:
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        raise InputError("invalid_request", f"The body is not JSON in UTF-8: {error}.") from None


def shaped(shape: type[Shape], document: Any) -> Shape:
    try:
        return shape.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part)[:60] for part in (shape.__name__, *first["loc"]))
        raise InputError("invalid_request", f"`{place}`: {first['msg'].removeprefix('Value error, ')}.") from None


def of_bundle(body: bytes) -> Chart:
    document, chart = parsed(body), Chart()
    if shaped(Resource, document).resource_type != "Bundle":
        raise InputError("invalid_request", "The body must be a Bundle.")
    chart.add(document)
    if chart.has_more_pages:
        raise InputError("invalid_request", "The bundle is one page of several, so later results may be on another.")
    return chart
