"""From a patient's chart to a value for each feature, or the reason why there is none."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from app.records import ucum
from app.records.bindings import Binding, Bindings, fault_of, unit_of
from app.records.chart import Chart
from app.records.resources import Observation, Quantity, Result
from ml.cells.values import as_text
from ml.columns.features import Feature
from ml.messages import quote
from ml.types import Frozen

SYSTOLIC, DIASTOLIC = "http://loinc.org|8480-6", "http://loinc.org|8462-4"
PRESSURE_PANELS = ["http://loinc.org|85354-9", "http://loinc.org|55284-4"]

_VOID = ("entered-in-error", "cancelled")
_UNSETTLED = {"unconfirmed", "provisional", "differential"}
_OVER = {"inactive", "remission", "resolved"}
_UNDATED = datetime.min.replace(tzinfo=UTC)


class Found(Frozen):
    feature: str
    value: str | None = None
    """As a file's cell would hold it."""
    reason: str | None = None
    """Why there is no value."""
    said: str | None = None
    """The value as a reader should see it, where that is not as the model takes it."""
    converted_from: str | None = None
    basis: list[str] = []
    at: datetime | None = None
    is_undated: bool = False


class _UnusableError(Exception):
    """With the reason."""


def read_chart(chart: Chart, bindings: Bindings, features: Sequence[Feature], now: datetime) -> list[Found]:
    results: dict[str, list[tuple[str, Observation, Result]]] = {}
    for reference, observation in chart.observations:
        if not observation.focus:  # Such as a foetus's heart rate.
            for token, result in _results_in(observation).items():
                results.setdefault(token, []).append((reference, observation, result))
    found = []
    for feature in features:
        try:
            if (binding := bindings.get(feature.name)) is None:
                raise _UnusableError("it has no binding")
            if fault := fault_of(binding, feature):
                raise _UnusableError(f"its binding does not fit this version: {fault.partition('. In ')[0]}")
            if binding.observation:
                own = _observed(
                    [each for code in binding.codes for each in results.get(code, ())], binding, feature, now
                )
            else:
                own = (
                    _of_patient(chart, binding, feature, now)
                    if binding.patient
                    else _diagnosed(chart, binding, feature)
                )
            if error := feature.read(own.value or "").error:
                raise _UnusableError(error)
            found.append(own.model_copy(update={"said": _in_words(own.value, binding) or own.said}))
        except _UnusableError as reason:
            found.append(Found(feature=feature.name, reason=str(reason)))
    return found


def _in_words(value: str | None, binding: Binding) -> str:
    """The record's own, such as `male` for 1, unless they are mere codes."""
    codes = [code.rpartition("|")[2] for code, meant in binding.values.items() if meant == value]
    return " or ".join(code for code in codes if not any(map(str.isdigit, code)))


def _results_in(observation: Observation) -> dict[str, Result]:
    """By code. A panel that was not done is an empty result for each pressure."""
    is_panel = set(PRESSURE_PANELS).intersection(observation.code.tokens)
    empty = {SYSTOLIC: Result(), DIASTOLIC: Result()} if is_panel else {}
    return empty | {token: result for result in (observation, *observation.component) for token in result.code.tokens}


def _of_patient(chart: Chart, binding: Binding, feature: Feature, now: datetime) -> Found:
    patient = chart.patient
    if binding.patient == "gender":
        if not patient or patient.gender in (None, "unknown"):
            raise _UnusableError("the record gives no gender")
        value = _translated(binding, [patient.gender or ""], must=bool(binding.values))
    elif not patient or not patient.birth_date or patient.birth_date > now:
        raise _UnusableError("the record gives no date of birth, or one in the future")
    else:
        unit = unit_of(binding, feature)
        is_in_years = ucum.convert(1, "a", unit) == 1
        age = patient.years_on(now.date()) if is_in_years else ucum.convert((now - patient.birth_date).days, "d", unit)
        value = _measured(Quantity(value=math.floor(age or 0), code=unit), binding, feature)
    return Found(feature=feature.name, value=value, basis=[chart.subject])


def _diagnosed(chart: Chart, binding: Binding, feature: Feature) -> Found:
    if not chart.conditions:
        raise _UnusableError("no conditions were supplied")
    codes, systems = set(binding.codes), {code.partition("|")[0] for code in binding.codes}
    standing = [
        (reference, each)
        for reference, each in chart.conditions
        if not each.verification_status.codes & {"refuted", "entered-in-error"}
        and not (binding.active_only and each.clinical_status.codes & _OVER)
    ]
    matching = [(reference, each) for reference, each in standing if codes.intersection(each.code.tokens)]
    if any(each.modifier_extension for _, each in matching):
        raise _UnusableError("the diagnosis has a modifier extension, which may change its meaning")
    basis = [reference for reference, each in matching if not each.verification_status.codes & _UNSETTLED]
    if not basis:
        if matching:
            raise _UnusableError("the diagnosis is not confirmed")
        if chart.has_more_pages or chart.has_failures:
            raise _UnusableError("only some conditions were supplied")
        if any(systems.isdisjoint(coding.system for coding in each.code.coding) for _, each in standing):
            raise _UnusableError(f"a condition has no code of {' or '.join(sorted(systems))}, so it may be this one")
    return Found(feature=feature.name, value=_translated(binding, [as_text(bool(basis))], must=False), basis=basis)


def _observed(
    results: list[tuple[str, Observation, Result]], binding: Binding, feature: Feature, now: datetime
) -> Found:
    if not results:
        raise _UnusableError("the record has no result")
    if not (results := [each for each in results if each[1].status not in (*_VOID, "registered")]):
        raise _UnusableError("its results were cancelled, entered in error or are still to come")
    if not (results := [each for each in results if (each[1].at or now) <= now + timedelta(days=1)]):
        raise _UnusableError("its results are dated in the future")
    reference, newest, result = max(results, key=lambda each: each[1].at or _UNDATED)
    last = newest.at or _UNDATED
    if binding.max_age_days and now - last > timedelta(days=binding.max_age_days):
        when = "has no date" if last == _UNDATED else f"is of {last.date()}"
        raise _UnusableError(f"its latest result {when}, and may be at most {binding.max_age_days:g} days old")
    latest = [each for each in results if each[1].may_be_at_the_time_of(newest)]
    values = {_value(observation, result, binding, feature) for _, observation, result in latest}
    if len(values) > 1:
        raise _UnusableError("its latest results are of one time, and differ")
    found = Found(feature=feature.name, value=values.pop(), basis=[reference], at=newest.at, is_undated=not newest.at)
    given, unit = result.value_quantity, getattr(feature, "unit", None) or unit_of(binding, feature)
    if given is None or not unit:
        return found
    is_converted = ucum.convert(1, given.measured_in, unit) != 1
    original = f"{given.comparator}{as_text(given.value)} {given.measured_in}".strip() if is_converted else None
    return found.model_copy(update={"said": f"{found.value} {unit}", "converted_from": original})


def _value(observation: Observation, result: Result, binding: Binding, feature: Feature) -> str:
    if observation.modifier_extension or result.modifier_extension:
        raise _UnusableError("its latest result has a modifier extension, which may change its meaning")
    if feature.kind == "pair":
        parts = {token: each.value_quantity for each in observation.component for token in each.code.tokens}
        if not (high := parts.get(SYSTOLIC)) or not (low := parts.get(DIASTOLIC)):
            raise _UnusableError("its latest result lacks a systolic or a diastolic pressure")
        return "/".join(_measured(each, binding, feature) for each in (high, low))
    if concept := result.value_codeable_concept:
        return _translated(binding, [*concept.tokens, *(each.code for each in concept.coding)], must=True)
    if result.value_boolean is not None:
        return _translated(binding, [as_text(result.value_boolean)], must=False)
    if result.value_string is not None:  # A number in it has no unit that can be trusted.
        return _translated(binding, [result.value_string], must=feature.kind == "number")
    return _measured(result.value_quantity or Quantity(value=result.value_integer), binding, feature)


def _translated(binding: Binding, texts: list[str], *, must: bool) -> str:
    if (known := next((text for text in texts if text in binding.values), None)) is not None:
        return binding.values[known]
    if must:
        raise _UnusableError(f"the binding's values do not say what {quote(texts[0] if texts else '')} stands for")
    return texts[0]


def _measured(quantity: Quantity, binding: Binding, feature: Feature) -> str:
    if quantity.value is None:
        raise _UnusableError("its latest result has no value that can be used")
    source, unit = quantity.measured_in, unit_of(binding, feature)
    value = ucum.convert(quantity.value, source, unit)
    for other, factor in binding.factors.items() if value is None else ():
        if (between := ucum.convert(quantity.value, source, other)) is not None:
            value = between * factor
            break
    if value is not None and (trained_in := getattr(feature, "unit", None)):
        value = ucum.convert(value, unit, trained_in)
    if value is None:
        given = f"its latest result is in {quote(source)}" if source else "its latest result is without a unit"
        lacking = f"has no factor from that to {quote(unit)}" if unit else "does not say which unit training had"
        raise _UnusableError(f"{given}, and the binding {lacking}")
    text = quantity.comparator + as_text(float(f"{value:.12g}"))
    return binding.values.get(text, text)
