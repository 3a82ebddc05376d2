"""Telling a column of several answers to a cell from categories, decimals and text, and freezing it."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from ml.cells import lists, words
from ml.cells.spellings import Spellings
from ml.columns.features import ChoicesFeature
from ml.columns.features.choices import is_no_choice
from ml.columns.freezing import Notes, missing_codes
from ml.columns.survey import Survey, commonest, in_natural_order
from ml.messages import InputError, listing, quote

MOST_CHOICES = 200
_NEGATIONS = frozenset({"no", "not", "non", "without", "kein", "keine", "sans", "sin"})
_SAMPLE = 1_000
_TWO_SMALL_NUMBERS = re.compile(r"([1-9][0-9]?),([1-9][0-9]?)")


def find_separators(survey: Survey) -> str | None:
    """Those that part this column's answers, or None if its cells are not lists."""
    if len(survey.scans) == len(survey.folded):
        return None
    sample = _sample(survey)
    separators = lists.SURE_SEPARATORS + _doubtful_separators(survey, sample)
    answers = [set(map(words.fold, lists.split(text, separators))) for text in sample]
    several = [each for each in answers if len(each) > 1]
    cells_with = Counter(answer for each in answers for answer in each)
    recurring = [cells_with[answer] > 1 for each in several for answer in each]
    if not several or sum(recurring) < len(recurring) / 2:
        return None  # Sentences have separators too, but their parts are new each time.
    stand_alone = {answer for each in answers if len(each) == 1 for answer in each}
    return separators if len(several) > 1 or several[0] <= stand_alone else None


def may_be_choices(survey: Survey) -> bool:
    """Whether 1,3 and 2,4 are as likely ticks as decimals: always rising, and of numbers that also stand alone."""
    if len(survey.scans) > 100:
        return False
    alone = {int(text) for text in survey.scans if text.isdecimal()}
    written = [_TWO_SMALL_NUMBERS.fullmatch(text) for text in survey.scans if not text.isdecimal()]
    ticks = [(int(each[1]), int(each[2])) for each in written if each]
    are_rising = all(first < second and {first, second} <= alone for first, second in ticks)
    return len(ticks) == len(written) and len({second for _, second in ticks}) > 1 and len(ticks) > 2 and are_rising


def freeze_choices(survey: Survey, notes: Notes) -> ChoicesFeature:
    separators = find_separators(survey) or _separators_by_order(survey)
    listed = {
        text: [answer for answer in lists.split(text, separators) if not is_no_choice(answer)]
        for text in survey.texts
        if words.fold(text) not in survey.unrecorded
    }
    matching = Spellings.among({words.fold(answer) for answers in listed.values() for answer in answers})
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, answers in listed.items():
        for answer in answers:
            spellings[matching.key(words.fold(answer))][matching.label(answer)] += survey.texts[text]
    if not spellings:
        raise InputError("wrong_kind", f"Column {quote(survey.name)} holds no choices.")
    by_rows = sorted(spellings, key=lambda key: (-spellings[key].total(), key))
    names = [commonest(spellings[key]) for key in by_rows[:MOST_CHOICES]]
    message = "A cell may hold several choices, and each is a yes or a no of its own."
    if len(by_rows) > MOST_CHOICES:
        message += f" Of {len(by_rows):,}, the {MOST_CHOICES} commonest are used."
    if survey.present < survey.rows:
        message += " An empty cell is unknown. Write none where no choice applies."
    notes.add("choices", message)
    return ChoicesFeature(
        name=survey.name,
        missing_codes=missing_codes(survey, survey.unrecorded, notes),
        categories=in_natural_order(names),
        separators=separators,
        spellings=matching,
    )


def describe_doubt(survey: Survey) -> str:
    cells = listing(map(quote, sorted(text for text in survey.scans if "," in text)), most=3)
    return f"{cells} may be decimals, or two choices each. Set this column's `kind` to number or choices."


def _sample(survey: Survey) -> list[str]:
    texts = sorted(survey.texts)
    return texts[:: len(texts) // _SAMPLE + 1]


def _separators_by_order(survey: Survey) -> str:
    """For a column that a job calls choices, although its cells do not show it."""
    everything = "".join(_sample(survey))
    has_sure = any(separator in everything for separator in lists.SURE_SEPARATORS)
    return lists.SURE_SEPARATORS + ("" if has_sure else lists.COMMAS)


def _doubtful_separators(survey: Survey, sample: list[str]) -> str:
    """Commas, slashes, pluses and spaces, where what they would part behaves like answers."""
    found = ""
    for candidate in (lists.COMMAS, *lists.OTHER_SEPARATORS):
        signs = ("&", " and ") if candidate == "&" else candidate
        if not any(sign in text for text in sample for sign in signs):
            continue
        pieces = {words.fold(piece) for text in sample for piece in lists.split(text, lists.SURE_SEPARATORS + found)}
        parted = {piece: lists.split(piece, candidate) for piece in pieces}
        several = [piece for piece, answers in parted.items() if len(answers) > 1]
        not_numbers = [piece for piece in several if piece not in survey.scans]
        is_a_slip = len(not_numbers) < len(several) and survey.rows_of(not_numbers) < 2
        if not several or len(not_numbers) < len(several) / 10 or is_a_slip:
            continue
        if (_move_freely if candidate == lists.COMMAS else _stand_alone)(parted.values()):
            found += candidate
    return found


def _move_freely(cells: Collection[list[str]]) -> bool:
    """An answer comes alone or in varying company. In `Na, serum` and `K, urine`, each word keeps its place."""
    places: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
    for answers in cells:
        for place, answer in enumerate(answers):
            places[answer].add((place, len(answers)))
    free = [len(places[answer]) > 1 for answers in _several(cells) for answer in answers]
    return sum(free) >= 0.6 * len(free)


def _stand_alone(cells: Collection[list[str]]) -> bool:
    alone = {answers[0] for answers in cells if len(answers) == 1}
    several = list(_several(cells))
    seen_alone = [answer in alone for answers in several for answer in answers]
    is_negated = not _NEGATIONS.isdisjoint(answer for answers in several for answer in answers)
    return len(several) > 2 and not is_negated and sum(seen_alone) >= 0.8 * len(seen_alone)


def _several(cells: Collection[list[str]]) -> Iterable[list[str]]:
    return (answers for answers in cells if len(answers) > 1)
