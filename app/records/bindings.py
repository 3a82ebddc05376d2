"""Where in a patient's record each feature comes from."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, TypeAdapter, model_validator

from app.core.errors import ConflictError
from app.records import ucum
from app.registry.records import VersionRecord
from ml.columns.features import Feature
from ml.messages import InputError, quote, suggestion
from ml.monitoring.alerts import UNIT_RATIO
from ml.types import Frozen

Text = Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00]*$")]
Codes = Annotated[list[Text], Field(min_length=1, max_length=500)]


class Binding(Frozen):
    """It has one of `patient`, `observation` and `condition`."""

    patient: Literal["age", "gender"] | None = None
    observation: Text | Codes | None = None
    """A code as `system|code`, or several for the same thing. The latest result is used."""
    condition: Text | Codes | None = None
    """Yes if the patient has or had any of these."""
    unit: Text | None = None
    """That of the feature in training, unless the model knows it. Without one, only a plain count or score is used."""
    factors: dict[Text, Annotated[float, Field(gt=0)]] = {}
    """What to multiply by to reach `unit`, from units that cannot be converted otherwise. `""` stands for none."""
    values: dict[Text, Text] = {}
    """From the record's codes, or `true` and `false`, to the feature's values."""
    max_age_days: Annotated[float, Field(gt=0, le=100_000)] | None = None
    active_only: bool = False
    """A condition that has resolved then counts as no."""

    @property
    def codes(self) -> list[str]:
        given = self.observation or self.condition or []
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if [self.patient, self.observation, self.condition].count(None) != 2 or not (self.patient or self.codes):
            raise ValueError("give one of `patient`, `observation` and `condition`")
        for code in self.codes:
            system, _, own = code.partition("|")
            if ":" not in system or not own or code.split() != [code]:
                raise ValueError(f"{quote(code)} is not a system and a code, such as http://loinc.org|2160-0")
        if not self.observation and (self.factors or self.max_age_days):
            raise ValueError("`factors` and `max_age_days` are for an observation")
        if self.active_only and not self.condition:
            raise ValueError("`active_only` is for a condition")
        return self


Bindings = dict[str, Binding]
BINDINGS = TypeAdapter(Bindings)


def unit_of(binding: Binding, feature: Feature) -> str:
    return binding.unit or getattr(feature, "unit", None) or ("a" if binding.patient == "age" else "")


def check(bindings: Bindings, features: Mapping[str, Feature]) -> None:
    for name, binding in bindings.items():
        if name not in features:
            raise InputError("unknown_field", f"The model has no feature {quote(name)}. {suggestion(name, features)}")
        if fault := fault_of(binding, features[name]):
            raise InputError("wrong_binding", f"Feature {quote(name)}: {fault}.")


def fault_of(binding: Binding, feature: Feature) -> str | None:
    unit, trained_in = unit_of(binding, feature), getattr(feature, "unit", None)
    if trained_in and ucum.convert(1, unit, trained_in) is None:
        return f"it was trained in {quote(trained_in)}, which {quote(unit)} cannot be converted to"
    if binding.patient == "age":
        is_an_age = feature.kind == "number" and ucum.convert(1, "a", unit) is not None
        return None if is_an_age else "an age is a number, in years, months, weeks or days"
    sources = ("male", "female") if binding.patient else ("true", "false") if binding.condition else ()
    for text in [*binding.values.values(), *(each for each in sources if each not in binding.values)]:
        reading = feature.read(text)
        code, warning = reading.warning or ("", "")
        if reason := reading.error or (code in ("unknown_category", "out_of_range") and warning):
            return f"{reason.rstrip('.')}. In `values`, say what each of the record's values stands for"
    return None


def check_fit(bindings: Bindings, serving: VersionRecord, candidate: VersionRecord) -> None:
    """A newer table may code or measure a feature in another way, and its binding would then mislead."""
    for feature in candidate.table.features:
        if binding := bindings.get(feature.name):
            fault = fault_of(binding, feature)
            before, after = (_typical(each, feature.name) for each in (serving, candidate))
            if binding.unit and not getattr(feature, "unit", None) and before and after:
                is_alike = 1 / UNIT_RATIO < after / before < UNIT_RATIO
                fault = fault or (
                    None if is_alike else f"its median went from {before:.3g} to {after:.3g}, as if by a unit"
                )
            if fault:
                raise ConflictError(
                    "bindings_do_not_fit",
                    f"The binding of {quote(feature.name)} does not fit this version: {fault.partition('. In ')[0]}. "
                    "Remove that binding, promote the version, and bind it again.",
                )


def _typical(record: VersionRecord, name: str) -> float | None:
    return next((each.centre for each in record.tallier.baseline.variables if each.name == name), None)
