"""CDS Hooks 2.0: what a service asks to be sent, and its card."""

import hashlib
from typing import Any, ClassVar, Literal
from urllib.parse import quote

from app.core.errors import ServiceError
from app.core.templating import significant
from app.records.bindings import Bindings
from app.records.chart import Chart, parsed, shaped
from app.records.figures import Assessed, as_markdown
from app.records.reading import DIASTOLIC, PRESSURE_PANELS, SYSTOLIC, Found
from app.records.resources import Element, Id
from ml.messages import listing
from ml.prediction.answers import NumberPrediction

Document = dict[str, Any]

HOOK = "patient-view"
OVERRIDE_REASONS = {
    "wrong-data": "The data is wrong",
    "not-applicable": "It does not apply to this patient",
    "disagree": "I disagree",
}

_PATIENT = "{{context.patientId}}"
_LONGEST_SUMMARY = 139
_MOST_LISTED = 5


class NotPrefetchedError(ServiceError):
    status: ClassVar[int] = 412


class Context(Element):
    patient_id: Id


class Call(Element):
    hook: Literal["patient-view"]
    hook_instance: str
    context: Context
    prefetch: dict[str, Document | None] | None = None


def prefetch(bindings: Bindings) -> dict[str, str]:
    """A search for each feature, so that a frequent result cannot push a rare one off the first page."""
    queries = {"patient": f"Patient/{_PATIENT}"}
    for binding in bindings.values():
        if binding.condition:
            queries["conditions"] = f"Condition?patient={_PATIENT}"
        elif binding.observation:
            codes = binding.codes + PRESSURE_PANELS * bool({SYSTOLIC, DIASTOLIC} & set(binding.codes))
            search = ",".join(quote(code, safe=":/|") for code in codes)
            key = f"observations_{hashlib.sha256(search.encode()).hexdigest()[:8]}"
            queries[key] = f"Observation?patient={_PATIENT}&code={search}&_sort=-date"
    return queries


def described(name: str, bindings: Bindings) -> Document:
    about = f"The prediction of the model {name}, from {listing(bindings)}."
    return {"hook": HOOK, "id": name, "title": name, "description": about, "prefetch": prefetch(bindings)}


def chart_of(body: bytes, bindings: Bindings) -> Chart:
    call, chart = shaped(Call, parsed(body)), Chart()
    given, wanted = call.prefetch or {}, prefetch(bindings)
    if absent := [key for key in wanted if key not in given]:
        raise NotPrefetchedError(
            "not_prefetched", f"This service fetches nothing itself. `prefetch` lacks {listing(absent)}."
        )
    chart.expect(f"Patient/{call.context.patient_id}")
    for key in sorted(wanted, key=lambda key: key == "conditions"):
        chart.has_more_pages = False  # Results come newest first, so it matters of the conditions only.
        if given[key]:
            chart.add(given[key])
    return chart


def card(assessed: Assessed) -> Document:
    figures, prediction = assessed.figures, assessed.prediction
    result = max(figures, key=lambda each: each.horizon or 0).text if figures else "no prediction"
    chief = f"{'This patient has died. ' * assessed.has_died}{assessed.model}: {result}"
    notes = [f"{len(assessed.missing)} of {len(assessed.found)} inputs missing"] * bool(assessed.missing)
    notes += ["see the cautions"] * bool(assessed.cautions)
    ending = f" ({'; '.join(notes)})" if notes else ""
    room = _LONGEST_SUMMARY - len(ending)
    sections = {
        "Why there is none": [prediction.abstention.message] if prediction.abstention else [],
        "Prediction": [each.text for each in figures[: 2 * _MOST_LISTED]],
        "Cautions": assessed.cautions,
        "What drove it, against a typical patient": _drivers(assessed) if figures else [],
        "Missing, so imputed": assessed.missing,
        "From the record": [_shown(each) for each in assessed.found if each.feature not in prediction.imputed],
    }
    parts = [
        "\n".join([f"**{heading}**\n", *(f"- {as_markdown(line)}" for line in lines)])
        for heading, lines in sections.items()
        if lines
    ]
    label = f"{assessed.model}, version {assessed.version}"
    parts.append(as_markdown(f"Model {label}. {assessed.intended_use or ''} This is not a medical device."))
    return {
        "uuid": assessed.id,
        "summary": (chief if len(chief) <= room else chief[: room - 1] + "…") + ending,
        "detail": "\n\n".join(parts),
        "indicator": "info",
        "source": {"label": f"maxminus: {label}"},
        "overrideReasons": [
            {"system": "urn:maxminus:override-reason", "code": code, "display": text}
            for code, text in OVERRIDE_REASONS.items()
        ],
    }


def _shown(found: Found) -> str:
    parts = [f"{found.feature}: {found.said or found.value}"]
    parts += [f"from {found.converted_from}"] if found.converted_from else []
    parts += [f"on {found.at.date()}"] if found.at else []
    return ", ".join(parts)


def _drivers(assessed: Assessed) -> list[str]:
    explanation = assessed.prediction.explanation
    if explanation is None:
        return []
    is_a_chance, lines = not isinstance(assessed.prediction, NumberPrediction), []
    for variable, share in explanation.contributions.items():
        found = max(
            (each for each in assessed.found if f"{variable}: ".startswith(f"{each.feature}: ")),
            key=lambda each: len(each.feature),
        )
        if share and found.feature not in assessed.prediction.imputed:
            size = f"{abs(100 * share):.1f} percentage points" if is_a_chance else significant(abs(share), 2)
            verb = "raises" if share > 0 else "lowers"
            lines.append(f"{variable} ({found.said or found.value}) {verb} it by {size}")
    return lines[:_MOST_LISTED]
