"""Which of a column's cells carry a unit, and the one unit that the column is in."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from statistics import median

from ml.cells import numbers, quantities, units, words
from ml.cells.quantities import Quantity
from ml.columns.names import name_words
from ml.messages import InputError, quote

_BRACKETED = re.compile(r".*?[(\[（]([^()\[\]（）]{1,25})[)\]）]\s*|.*, (\S{1,25})")
_AGE = re.compile(r"(patient |pt |pat )?(age|alter|edad|âge|idade)( at .*)?|年龄|年齢|возраст|나이")
_FEWEST_FOR_A_NEW_UNIT = 3  # Different numbers, for a word that the reader does not know to be taken as their unit.
_FEWEST_FOR_A_PHRASE = 11  # A trial's arms are written as 1 mg estrogen and 5 mg estrogen.
_CODES = (0, -1, -9, -99, 99, 999, 9999)  # They are written without a unit.
_ALIKE = 1.5  # The ratio of two medians.


def find_quantities(folded: Mapping[str, int], plain: Mapping[str, numbers.Scan]) -> dict[str, Quantity]:
    """Given each text's rows, and those texts that are numbers as they stand."""
    offered = {text: found for text in folded if text not in plain and (found := quantities.scan(text))}
    marked = {text: Quantity(scan, text[-1]) for text, scan in plain.items() if text[-1] in "%hl" and text[-2:] != "ll"}
    if not offered and not marked:
        return {}
    # 3+4 is a Gleason score, and 2+1 a parity.
    weeks = [each.scan.under(".") for text, each in offered.items() if each.is_compound and "+" in text]
    if weeks and median(weeks) < 10:
        offered = {text: each for text, each in offered.items() if not (each.is_compound and "+" in text)}
    are_few = _rows(folded, marked | offered) < 0.8 * _rows(folded, {**plain, **offered})
    are_flags = are_few or {"h", "l"} <= {each.unit for each in marked.values()}
    offered |= {text: each for text, each in marked.items() if each.unit == "%" or not are_flags}
    accepted = _accepted_units(folded, offered, _rows(folded, plain))
    return {text: each for text, each in offered.items() if each.unit in accepted}


def _accepted_units(folded: Mapping[str, int], offered: Mapping[str, Quantity], plain_rows: int) -> set[str]:
    rows, values = Counter[str](), Counter[str]()
    for text, each in offered.items():
        rows[each.unit] += folded[text]
        values[each.unit] += 1
    letters = {unit for unit in rows if len(unit) == 1 and unit.isascii() and unit.isalpha()}
    accepted = {unit for unit in rows.keys() - letters if units.known(unit) or "/" in unit}
    for unit in rows.keys() - letters - accepted:
        fewest = _FEWEST_FOR_A_PHRASE if " " in unit else _FEWEST_FOR_A_NEW_UNIT
        is_usual = rows[unit] >= (rows.total() + plain_rows) / 2 and values[unit] >= fewest
        if is_usual and not re.fullmatch("st|nd|rd|th|[ap]m", unit):
            accepted |= {other for other in rows if units.are_convertible(other, unit)}
    if accepted:
        return accepted | {letter for letter in letters if any(units.are_convertible(letter, to) for to in accepted)}
    # Letters alone may be the stages 3a and 3c, the sexes in 45M and 52F, or the rooms 4d and 4s.
    is_one_measure = (
        len(letters) == 1 or ("y" in letters and letters <= set("ymwd")) or letters in ({"w", "d"}, {"d", "h"})
    )
    return letters if is_one_measure and all(map(units.known, letters)) else set()


def marks_that_are_units(
    name: str, stated: str | None, bare: Mapping[str, numbers.Scan], found: Mapping[str, Quantity]
) -> dict[str, Quantity]:
    """Those cells that end in H or L, if as hours or litres they are of the size of the rest."""
    marked = {text: Quantity(scan, text[-1]) for text, scan in bare.items() if text[-1] in "hl"}
    letters = {each.unit for each in marked.values()}
    if len(letters) != 1:
        return {}
    unit = stated or _unit_at_end_of_name(name, letters) or next((each.unit for each in found.values()), None)
    rest = [scan.under(".") for text, scan in bare.items() if text not in marked]
    rest += [each.scan.under(".") for each in found.values()]
    if unit is None or not rest:
        return {}
    converted = units.convert(median(each.scan.under(".") for each in marked.values()), letters.pop(), words.fold(unit))
    return marked if converted is not None and converted <= 10 * max(rest) else {}


def unit_of_time_in(name: str) -> str | None:
    """As in `days` or `os_months`."""
    named = {word for word in name_words(name).split() if len(word) > 2 and word.endswith("s") and units.is_time(word)}
    return named.pop() if len(named) == 1 else None


def unit_in_name(name: str) -> str | None:
    """As in `Height (cm)`."""
    found = _BRACKETED.fullmatch(name[-200:])
    unit = (found[1] or found[2]).strip() if found else ""
    is_sex = unit.lower() in ("m", "f", "w", "m/f", "m/w", "y/n", "s")
    return unit if units.known(words.fold(unit)) and not is_sex else None


def column_unit(name: str, stated: str | None, values: Mapping[str | None, list[float]]) -> str | None:
    """The unit of the column's bare numbers, or else its commonest. `values` has each row's, by folded unit."""
    rows = Counter[object]()
    for unit in filter(None, values):
        rows[units.known(unit) or unit] += len(values[unit])
    written = sorted(
        filter(None, values), key=lambda unit: (-rows[units.known(unit) or unit], -len(values[unit]), unit)
    )
    if stated is None and written:
        stated = _unit_at_end_of_name(name, written) or (_bare_unit(name, values, written) if None in values else None)
    if stated is None and written:
        stated = next((to for to in written if all(units.are_convertible(unit, to) for unit in written)), written[0])
    for unit in written:
        if stated and not units.are_convertible(unit, words.fold(stated)):
            raise UnitsClashError(unit, stated)
    return stated


class UnitsClashError(Exception):
    def __init__(self, stray: str, usual: str | None) -> None:
        super().__init__(stray, usual)
        self.stray, self.usual = stray, usual

    def refusal(self, spellings: Mapping[str, str]) -> InputError:
        """Given how the column spells each folded unit."""
        stray = quote(spellings.get(self.stray, self.stray))
        if self.usual is None:
            return InputError(
                "mixed_units",
                f"Some cells are in {stray}, and the others do not say what they are in. Set this column's `unit` to "
                "theirs, under the job's `columns`.",
            )
        return InputError(
            "mixed_units",
            f"It has values in both {quote(spellings.get(self.usual, self.usual))} and {stray}, and those units alone "
            "do not say how to convert. Write them all in one unit, or exclude the column.",
        )


def _bare_unit(name: str, values: Mapping[str | None, list[float]], written: list[str]) -> str | None:
    """A unit is often written just where it differs from the rest, so the values must bear it out."""
    bare = values[None]
    is_age = _AGE.fullmatch(name_words(name)) and all(map(units.is_time, written)) and max(bare) <= 120
    in_smaller_units = sum(len(values[unit]) for unit in written if units.known(unit) != units.known("years"))
    if is_age and in_smaller_units < len(bare):
        return next((unit for unit in written if units.known(unit) == units.known("years")), "years")
    first = written[0]
    if all(units.convert(1, unit, first) == 1 for unit in written):
        is_usual = sum(len(values[unit]) for unit in written) >= len(bare)
        low, high = min(values[first]) / _ALIKE, max(values[first]) * _ALIKE
        fitting = sum(low <= value <= high or value in _CODES for value in bare)
        if first == "%" or (is_usual and fitting >= 0.8 * len(bare)):
            return first
        if is_usual:
            raise UnitsClashError(first, None)
    alike = [unit for unit in written if _are_alike(bare, values[unit])]
    is_unsure = any(units.is_time(unit) and len(values[unit]) < len(bare) / 4 for unit in alike)
    # Bare numbers are read in the column's unit, which a few of them must not decide.
    is_unsure |= first not in alike and len(bare) < len(values[first])
    if alike and not is_unsure and all(units.convert(1, unit, alike[0]) == 1 for unit in alike):
        return alike[0]
    if other := next((unit for unit in written if not units.are_convertible(unit, first)), None):
        raise UnitsClashError(other, first)
    raise UnitsClashError(first, None)


def _are_alike(one: list[float], other: list[float]) -> bool:
    smaller, larger = sorted((abs(median(one)), abs(median(other))))
    return larger <= _ALIKE * smaller


def _unit_at_end_of_name(name: str, written: Collection[str]) -> str | None:
    """As in `weight_kg` and `glucose_mg_dl`. It counts only beside cells with units, since `hr_min` may be a least."""
    parts = name_words(name).split()
    for unit in ("/".join(parts[-2:]), parts[-1] if parts else ""):
        before = parts[: -len(unit.split("/"))]
        if before and len(unit) > 1 and before[-1] != "per" and units.known(unit):
            is_a_word = unit in ("min", "in") and not any(units.are_convertible(each, unit) for each in written)
            return None if is_a_word else unit
    return None


def _rows(folded: Mapping[str, int], texts: Mapping[str, object]) -> int:
    return sum(folded[text] for text in texts)
