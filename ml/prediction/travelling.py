"""A bundle that leaves the service. It says what it is, and holds synthetic cases by which to check its new home."""

import io
import json
import math
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ml import stored
from ml.columns.variable import Variable
from ml.messages import InputError
from ml.model.bundle import Bundle, Manifest
from ml.model.predictor import Predictor
from ml.prediction.answers import as_fields
from ml.prediction.files import result_cells, result_columns
from ml.prediction.inputs import read_patients
from ml.types import Frozen

_ABOUT = "about.json"
_CASES = 8
_GAPS = 0.2
_TOLERANCE = 1e-4  # Processors round differently.

Line = dict[str, Any]


class Case(Frozen):
    patient: dict[str, str]
    expected: dict[str, float]


class About(Frozen):
    """A bundle of format 1 has none of this."""

    name: str | None = None
    version: int | None = None
    intended_use: str | None = None
    cases: list[Case] = []


def packed(bundle: bytes, about: About) -> bytes:
    predictor = Predictor(Bundle.from_bytes(bundle))
    patients = synthetic_patients(predictor.manifest, _CASES)
    cases = [
        Case(patient=patient, expected={name: cell for name, cell in line.items() if isinstance(cell, float)})
        for patient, line in zip(patients, lines_for(predictor, patients), strict=True)
    ]
    document = stored.marked(about.model_copy(update={"cases": cases}).model_dump())
    buffer = io.BytesIO(bundle)
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(zipfile.ZipInfo(_ABOUT), json.dumps(document, ensure_ascii=False, indent=1))
    return buffer.getvalue()


def open_checked(bundle: bytes) -> tuple[Predictor, About]:
    predictor = Predictor(Bundle.from_bytes(bundle))
    try:
        with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
            document = json.loads(archive.read(_ABOUT)) if _ABOUT in archive.namelist() else {}
        about = stored.read(About, "about", document)
    except (zipfile.BadZipFile, ValueError):
        raise InputError("unreadable_bundle", f"The bundle's {_ABOUT} is damaged.") from None
    lines = lines_for(predictor, [case.patient for case in about.cases]) if about.cases else []
    for number, (case, line) in enumerate(zip(about.cases, lines, strict=True), 1):
        for name, expected in case.expected.items():
            if not math.isclose(found := line.get(name, math.nan), expected, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE):
                raise InputError(
                    "failed_check",
                    f"The bundle's test case {number} should give {expected:.6g} for {name}, and gives {found:.6g} "
                    "here. Download it again, and use the release of maxminus that made it.",
                )
    return predictor, about


def lines_for(predictor: Predictor, patients: Sequence[Mapping[str, object]]) -> list[Line]:
    """Each patient's results, by the columns of a scored file."""
    outcome, inputs = predictor.schema.outcome, read_patients(predictor.schema, patients, may_be_empty=True)
    answers = as_fields(predictor.manifest, inputs, predictor.probabilities(inputs.values))
    return [dict(zip(result_columns(outcome), result_cells(outcome, each), strict=True)) for each in answers]


def synthetic_patients(manifest: Manifest, count: int) -> list[dict[str, str]]:
    """Drawn around the typical one, from no patient's row. All but the first have gaps."""
    random, schema, patients = np.random.default_rng(0), manifest.table, []
    for number in range(count):
        values = [_near(*each, random) for each in zip(schema.variables, manifest.typical, strict=True)]
        spelt = {
            each.name: (each, each.spell(values[span]))
            for each, span in zip(schema.features, schema.spans, strict=True)
        }
        patients.append(
            {
                name: text
                for name, (feature, text) in spelt.items()
                if not feature.read(text).error and not (number and random.random() < _GAPS)
            }
        )
    return patients


def _near(variable: Variable, typical: float, random: np.random.Generator) -> float:
    if variable.levels:
        return typical if random.random() < 0.6 else float(random.integers(variable.levels))
    if variable.kind == "date":
        return round(typical)
    low, high = variable.usual_range
    return float(f"{np.clip(random.normal(typical, (high - low) / 8), low, high):.3g}")
