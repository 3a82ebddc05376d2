"""Bindings as a form's fields, and back."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from starlette.datastructures import FormData

from app.predictions.pages import field_of
from app.records.bindings import Binding, Bindings
from app.records.suggestions import LOINC, Suggestion
from app.web import forms
from ml.columns.features import Feature
from ml.messages import InputError, quote

SOURCES = {
    "": "nowhere",
    "observation": "a result",
    "condition": "a condition, ever",
    "active": "an active condition",
    "age": "the age",
    "gender": "the gender",
}
_SYSTEMS = {"observation": LOINC, "condition": "http://snomed.info/sct"}


def filled(bindings: Bindings, features: Mapping[str, Feature]) -> FormData:
    fields: dict[str, str] = {}
    for name, binding in bindings.items():
        if name in features:
            kind = "observation" if binding.observation else "condition"
            own = {
                "source": binding.patient or ("active" if binding.active_only else kind),
                "codes": "; ".join(code.removeprefix(f"{_SYSTEMS[kind]}|") for code in binding.codes),
                "unit": binding.unit or "",
                "max_age_days": f"{binding.max_age_days:g}" if binding.max_age_days else "",
                "factors": "; ".join(f"{unit} = {factor}" for unit, factor in binding.factors.items()),
                "values": "; ".join(f"{code} = {value}" for code, value in binding.values.items()),
            }
            fields |= {f"{field_of(features[name])}-{part}": text for part, text in own.items()}
    return FormData(fields)


def read(form: FormData, features: Mapping[str, Feature], suggestions: Mapping[str, Suggestion]) -> Bindings:
    bindings = {}
    for name, feature in features.items():
        own = {
            part: forms.text(form, f"{field_of(feature)}-{part}")
            for part in ("source", "codes", "confirmed", *Binding.model_fields)
        }
        given: dict[str, Any] = {}
        if own["source"] in ("age", "gender"):
            given = {"patient": own["source"]}
        elif own["source"]:
            kind = "observation" if own["source"] == "observation" else "condition"
            codes = [code if "|" in code else f"{_SYSTEMS[kind]}|{code}" for code in forms.items(own["codes"])]
            given = {kind: codes[0] if len(codes) == 1 else codes, "active_only": own["source"] == "active"}
        elif own["confirmed"] and name in suggestions:
            given = suggestions[name].binding.model_dump(exclude_defaults=True)
        else:
            continue
        if "observation" not in given:  # The page hides these, with whatever was typed in them.
            own |= {"factors": "", "max_age_days": ""}
        given |= {part: own[part] for part in ("unit", "max_age_days") if own[part]}
        given |= {part: _pairs(name, own[part]) for part in ("factors", "values")}
        is_measured = "observation" in given and feature.kind in ("number", "pair") and not given["values"]
        if is_measured and not (given.get("unit") or getattr(feature, "unit", None)):
            raise InputError("wrong_binding", f"Feature {quote(name)}: give its unit in training, or 1 for a score.")
        try:
            bindings[name] = Binding.model_validate(given)
        except ValidationError as error:
            detail = (
                "give it a code" if [] in given.values() else forms.explain_refusal(error).detail.partition(": ")[2]
            )
            raise InputError("wrong_binding", f"Feature {quote(name)}: {detail.rstrip('.')}.") from None
    return bindings


def _pairs(name: str, typed: str) -> dict[str, str]:
    pairs = [item.partition("=") for item in forms.items(typed)]
    if not all(sign and right.strip() for _, sign, right in pairs):
        raise InputError("wrong_binding", f"Feature {quote(name)}: write pairs as in male = 1; female = 0.")
    return {left.strip(): right.strip() for left, _, right in pairs}
