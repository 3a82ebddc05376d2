"""Units as clinicians spell them, in folded text. Pint does the arithmetic."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

# Pint's own names would take the stage 3a for years, 1st for stones and a lower-case u for daltons.
_SPELLINGS = {
    "year": "y yr year yo y/o y.o. yearsold jahre ans años anos лет года год 岁 周岁 歲 歳 年 세",
    "month": "mo mon mth month monate mois meses мес 月 个月 個月 ヶ月 개월",
    "week": "w wk week wochen semaines semanas нед 周 週",
    "day": "d day tage jours días dias дней дня сут 天 日",
    "hour": "h hr hour std ч 小时 時間",
    "minute": "min minute мин 分 分钟",
    "second": "s sec second 秒",
    "millisecond": "ms msec",
    "kilogram": "kg kilo kilogram кг 公斤 千克",
    "catty": "斤",
    "gram": "g gm gram г 克",
    "milligram": "mg мг 毫克",
    "microgram": "ug mcg мкг 微克",
    "nanogram": "ng",
    "picogram": "pg",
    "pound": "lb pound",
    "ounce": "oz",
    "meter": "m meter metre м 米",
    "centimeter": "cm см 厘米",
    "millimeter": "mm мм 毫米",
    "inch": "in inch inches \" '' ″ ”",
    "foot": "ft foot feet ' ′ ’",
    "liter": "l liter litre л 升",
    "deciliter": "dl 100ml",
    "milliliter": "ml cc мл 毫升",
    "microliter": "ul",
    "nanoliter": "nl",
    "femtoliter": "fl",
    "mole": "mol",
    "millimole": "mmol ммоль",
    "micromole": "umol мкмоль",
    "nanomole": "nmol",
    "picomole": "pmol",
    "milliequivalent": "meq",
    "activity": "u iu unit ед",
    "milliactivity": "mu miu",
    "microactivity": "uu uiu",
    "kiloactivity": "ku kiu",
    "mmHg": "mmhg",
    "kilopascal": "kpa",
    "cmH2O": "cmh2o",
    "degC": "c °c ℃ degc celsius",
    "degF": "f °f ℉ degf fahrenheit",
    "kilocalorie": "kcal",
    "kilojoule": "kj",
    "gray": "gy",
    "centigray": "cgy",
    "1/minute": "bpm",
    "milligram/(deciliter)": "mg%",
    "gram/(deciliter)": "g% gm%",
    "percent": "%",
}
_NAMES = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_OWN_DEFINITIONS = ("activity = [potency]", "equivalent = [charge_amount]", "catty = 500 * gram")
_COUNTED = {"": 1.0, "cells": 1.0, "beats": 1.0, "breaths": 1.0, "次": 1.0, "k": 1e3, "thou": 1e3}
_POWER_OF_TEN = re.compile(r"[x×*]?10[\^*e]?([0-9]{1,2})")
_RAISED = re.compile(r"(c?m|mm)\^?([23])")
_EVEN_SCRIPT = str.maketrans("μ⁰¹²³⁴⁵⁶⁷⁸⁹º", "u0123456789°", " ")


class Unit(NamedTuple):
    expression: str  # Pint's.
    multiple: float = 1.0


@lru_cache(maxsize=1024)
def known(spelling: str) -> Unit | None:
    spelling = spelling.translate(_EVEN_SCRIPT)
    if name := _name(spelling):
        return Unit(name)
    top, *bottom = spelling.split("/")
    below = [_name(part) for part in bottom]
    if not below or None in below:
        return None
    per = "".join(f"/({name})" for name in below)
    if name := _name(top):
        return Unit(name + per)
    power = _POWER_OF_TEN.fullmatch(top)
    multiple = 10.0 ** int(power[1]) if power else _COUNTED.get(top)
    return None if multiple is None else Unit("1" + per, multiple)


def is_time(spelling: str) -> bool:
    unit = known(spelling)
    return unit is not None and unit.expression in ("year", "month", "week", "day", "hour", "minute", "second")


def are_convertible(source: str, target: str) -> bool:
    return _line(source, target) is not None


def convert(value: float, source: str, target: str) -> float | None:
    """None where the units alone do not settle it, as from mmol/L to mg/dL."""
    line = _line(source, target)
    if line is None:
        return None
    # Rounded, or 1 g/dL would be 9.999999999999998 g/L.
    return value if line == (1, 0) else float(f"{value * line[0] + line[1]:.12g}")


@lru_cache(maxsize=1024)
def _line(source: str, target: str) -> tuple[float, float] | None:
    """A slope and an intercept."""
    start, end = known(source), known(target)
    if start is None or end is None:
        return (1, 0) if _stem(source) == _stem(target) else None
    if start == end:
        return 1, 0
    if source == "m":  # Among times, it is no metre.
        start = Unit(
            {"year": "month", "month": "month", "hour": "minute", "minute": "minute"}.get(end.expression, "meter")
        )
    quantity = _registry().Quantity
    try:
        zero, one = (quantity(each * start.multiple, start.expression).to(end.expression) for each in (0.0, 1.0))
    except TypeError:  # As Pint's errors are.
        return None
    if one.dimensionless:  # An HbA1c of 48 mmol/mol is not 4.8%.
        return None
    return (one.magnitude - zero.magnitude) / end.multiple, zero.magnitude / end.multiple


def _name(spelling: str) -> str | None:
    if raised := _RAISED.fullmatch(spelling):
        return f"{_NAMES[raised[1]]}**{raised[2]}"
    return _NAMES.get(spelling) or (_NAMES.get(spelling.removesuffix("s")) if len(spelling) > 2 else None)


def _stem(spelling: str) -> str:
    return spelling.translate(_EVEN_SCRIPT).removesuffix("s")


@cache
def _registry() -> Any:
    import pint  # It takes a quarter of a second, and few tables mix units.

    registry: Any = pint.UnitRegistry()
    for definition in _OWN_DEFINITIONS:
        registry.define(definition)
    return registry
