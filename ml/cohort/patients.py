"""Who is a patient: by what the job says, by the columns' names and by the rows' values."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from ml.cohort import alike_rows, grouping, keys
from ml.cohort.likeness import MOST_COLUMNS, as_points, likeness_of_sharers, some
from ml.cohort.splits import FOLDS
from ml.columns.identifiers import could_number_patients, is_named_like_identifier
from ml.columns.profiling import DOUBTFUL, Column, ColumnOverride, survey_column
from ml.columns.survey import Survey
from ml.columns.variable import Variable
from ml.messages import InputError, Notice, listing, quote
from ml.tables.table import Table
from ml.types import Flags, Floats, Integers

_MOST_UNPLACED = 0.05  # The share of rows that may lack the identifier by which the others repeat.
_MOST_ROWS_A_RECORD = 20
_FEWEST_NAMESAKES = 40  # To show that they are strangers.
_WAYS_ON = (
    "Name the column that says whose row each is as `group`, adding one if need be. If these rows really are "
    "different patients, set `independent_rows` to true."
)


@dataclass(frozen=True)
class Sample:
    """The rows in use, with all that can say whose they are."""

    table: Table
    columns: Mapping[str, Column]  # Without those of the outcome, the site and the date.
    corrections: Mapping[str, ColumnOverride]
    variables: list[Variable]
    used: Integers  # Positions in the table.
    values: Floats
    labels: Integers
    sites: Integers | None = None


@dataclass
class Patients:
    groups: Integers  # For each row in use.
    keys: list[str] = field(default_factory=list)  # The columns that identify a patient and repeat.
    notices: list[Notice] = field(default_factory=list)
    questions: list[InputError] = field(default_factory=list)  # What only the user can settle.

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1


def find_patients(sample: Sample, *, group: str | None, excluded: Collection[str], independent: bool) -> Patients:
    search = _Search(sample)
    search.follow_identifiers(group, excluded)
    search.question_features()
    search.join_copies()
    if not independent:
        search.join_alike_rows()
        search.question_the_rest()
    return search.patients


def _first_rows(groups: Integers) -> Flags:
    is_first = np.zeros(len(groups), bool)
    is_first[np.unique(groups, return_index=True)[1]] = True
    return is_first


class _Search:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.patients = Patients(np.arange(len(sample.used)))
        self.compared = some(len(sample.variables), MOST_COLUMNS)
        self.points = as_points(sample.values[:, self.compared])
        commonest = np.argsort(-np.bincount(sample.labels))[:10]
        self.outcomes = (sample.labels[:, None] == commonest).astype(np.float32)
        self.unplaced: dict[str, Flags] = {}  # For a column that patients go by, the rows in which it is empty.

    def follow_identifiers(self, group: str | None, excluded: Collection[str]) -> None:
        """Excluding an identifier as a feature does not stop it from keeping a patient whole."""
        features = {variable.column for variable in self.sample.variables}
        unused = {name: column for name, column in self.sample.columns.items() if name not in features}
        roles = {name: column.role or column.profile.kind for name, column in unused.items()}
        if group is not None:
            roles[group] = "patient"
        has_patient_key = "patient" in roles.values()
        # A row number may be called `id`, so an identifier that never repeats rules no other out.
        for role in ("patient", "record", "contact", "doubtful", "date"):
            for name in (name for name in roles if roles[name] == role):
                survey = survey_column(self.sample.table, name, self.sample.corrections.get(name))
                levels = self._levels(survey, is_patient_key=role == "patient")
                sizes = np.bincount(levels + 1)[1:]
                repeats = sizes.max(initial=0) > 1
                if name == group or (role == "patient" and repeats):
                    self.unplaced[name] = levels < 0
                if repeats and role == "doubtful":
                    self._settle(name, levels, is_moot=name in excluded and has_patient_key)
                elif repeats:
                    # With no evidence from the rows, only the best name counts. Visit numbers and first names would
                    # chain strangers together.
                    is_best_name = role == "record" or (role == "contact" and not has_patient_key)
                    is_plausible = (
                        is_best_name and not self.patients.keys and sizes[sizes > 0].mean() <= _MOST_ROWS_A_RECORD
                    )
                    if role == "patient" or is_plausible or self._is_borne_out(levels):
                        self._link(name, levels)
                if role in ("patient", "record") and survey.other_words:
                    self._link_spellings(survey)
        if self.patients.keys:
            message = f"Rows that share a value of {listing(map(quote, self.patients.keys))} are one patient's."
            self.patients.notices.insert(0, Notice(code="grouped", message=message))

    def _settle(self, name: str, levels: Integers, *, is_moot: bool) -> None:
        """A column that may be an identifier or a code is an identifier if its name and its rows both say so."""
        if is_named_like_identifier(name) and self._marks_patients(levels):
            self._link(name, levels)
        elif not is_moot:
            self._ask("identifier_or_code", f"Column {quote(name)}: {DOUBTFUL}")

    def _levels(self, survey: Survey, *, is_patient_key: bool) -> Integers:
        """For each row in use."""
        name, written = quote(survey.name), keys.as_written(survey)
        filled = keys.filled_down(written)
        if filled is not None and self._marks_patients(filled[self.sample.used]):
            self._note("filled_down", f"Where {name} is empty, a row resembles the one above, so it is that patient's.")
            return filled[self.sample.used]
        levels = written[self.sample.used]
        if is_patient_key and (within_site := self._numbered_by_site(levels)) is not None:
            self._note("numbered_by_site", f"Each site has its own numbers in {name}, which count within it only.")
            return within_site
        return levels

    def _numbered_by_site(self, levels: Integers) -> Integers | None:
        """Where many numbers recur at other sites, and those who share one are no more alike than strangers."""
        if (sites := self.sample.sites) is None:
            return None
        within_site = alike_rows.levels_of(np.where(levels < 0, np.nan, levels * (sites.max() + 2) + sites))
        namesakes = np.where(_first_rows(within_site), levels, -1)
        sites_of_each = np.bincount(namesakes + 1)[1:]
        if (sites_of_each > 1).sum() < max(_FEWEST_NAMESAKES, np.count_nonzero(sites_of_each) / 4):
            return None
        return None if likeness_of_sharers(namesakes, np.hstack([self.outcomes, self.points])).any() else within_site

    def _link_spellings(self, survey: Survey) -> None:
        for levels, how in (
            (keys.by_digits(survey), "in their digits"),
            (keys.by_stem(survey), "but for their last part"),
        ):
            levels = levels[self.sample.used]
            if self._is_borne_out(np.where(_first_rows(self.patients.groups), levels, -1)):
                self.patients.groups = grouping.link_rows(len(levels), [self.patients.groups, levels])
                self._note("spellings_joined", f"Values of {quote(survey.name)} that agree {how} are one patient's.")

    def _marks_patients(self, levels: Integers, but: int | None = None) -> bool:
        """Whether rows that share a level are far more alike than strangers, in the outcome or in most features."""
        if likeness_of_sharers(levels, self.outcomes).max() > 0.6:
            return True
        witnesses = self.points[:, self.compared != but]
        return witnesses.shape[1] > 1 and bool(np.quantile(likeness_of_sharers(levels, witnesses), 0.75) > 0.4)

    def _is_borne_out(self, levels: Integers) -> bool:
        """Whether it marks patients, and agrees with the groups so far where a visit's number would chain them."""
        if not self._marks_patients(levels):
            return False
        groups = grouping.link_rows(len(levels), [self.patients.groups, levels])
        return bool(groups.max() + 1 >= min(self.patients.count, len(np.unique(levels))) / 2)

    def _link(self, name: str, levels: Integers) -> None:
        self.patients.keys.append(name)
        self.patients.groups = grouping.link_rows(len(levels), [self.patients.groups, levels])

    def question_features(self) -> None:
        """No list of names is complete, so an identifier may have been taken for a feature."""
        is_first = _first_rows(self.patients.groups)
        for position, variable in enumerate(self.sample.variables):
            values, correction = self.sample.values[:, position], self.sample.corrections.get(variable.column)
            if correction and correction.kind:
                continue
            if not could_number_patients(variable.name, values, variable.kind == "category"):
                continue
            if self._marks_patients(np.where(is_first, alike_rows.levels_of(values), -1), but=position):
                self._ask(
                    "identifier_or_code",
                    f"Column {quote(variable.column)}: Rows that share a value are far more alike than strangers. Name "
                    "it as `group` if it identifies patients, or set its `kind` to category or number.",
                )

    def join_copies(self) -> None:
        groups = grouping.with_copies(self.patients.groups, self.sample.values, self.sample.labels)
        self._join(groups, "copies_grouped", "Rows with the same features as another")

    def join_alike_rows(self) -> None:
        values = self.sample.values[:, self.compared]
        self._join_or_ask(
            alike_rows.near_copies(self.points, self.patients.groups), "Rows that are near copies of another"
        )
        traits = alike_rows.fixed_traits(values, self.outcomes, self.patients.groups)
        runs = alike_rows.runs(np.where(np.isnan(values), np.nan, self.points), self.patients.groups)
        if runs is not None:
            # Linking across the whole table by traits too would chain the runs into one.
            runs = alike_rows.neighbours_sharing(values[:, traits[0]], runs) if traits else runs
            self._join_or_ask(runs, "Rows that resemble the one above far more than a stranger would")
        elif traits:
            positions, levels = traits
            names = " and ".join(quote(self.sample.variables[self.compared[at]].name) for at in positions)
            groups = grouping.link_rows(len(levels), [self.patients.groups, levels])
            self._join_or_ask(groups, f"Rows with the same {names} as another")
            self.unplaced[names] = levels < 0

    def _join_or_ask(self, groups: Integers | None, which_rows: str) -> None:
        if groups is None:
            return
        by_class = grouping.groups_per_class(groups, self.sample.labels)
        if by_class[by_class > 0].min() < FOLDS or np.bincount(groups).max() > len(groups) / 4:
            self._ask("who_is_a_patient", f"{which_rows} may be one patient's, but cannot be told apart. {_WAYS_ON}")
        else:
            self._join(groups, "alike_rows", which_rows)

    def _join(self, groups: Integers, code: str, which_rows: str) -> None:
        if joined := self.patients.count - int(groups.max()) - 1:
            self._note(code, f"{which_rows} may be one patient's, so they stay together ({joined:,} joined).")
            self.patients.groups = groups

    def question_the_rest(self) -> None:
        groups = self.patients.groups
        is_alone = np.bincount(groups)[groups] == 1
        for name, is_empty in self.unplaced.items():
            if (unplaced := is_empty & is_alone).mean() > _MOST_UNPLACED:
                shown = quote(name) if name in self.sample.table.columns else name
                self._ask(
                    "who_is_a_patient",
                    f"Patients are told apart by {shown}, but {unplaced.sum():,} rows have no value there, the first "
                    f"being row {self.sample.used[unplaced.argmax()] + 1}. {_WAYS_ON}",
                )
        if alike_rows.has_unplaced_twins(self.points, self.outcomes, groups):
            self._ask(
                "who_is_a_patient",
                "Many rows have a twin that is far more like them than strangers are, as a patient's visits have, and "
                f"no column says which belong together. A model would be tested on patients that it knows. {_WAYS_ON}",
            )

    def _note(self, code: str, message: str) -> None:
        self.patients.notices.append(Notice(code=code, message=message))

    def _ask(self, code: str, detail: str) -> None:
        self.patients.questions.append(InputError(code, detail))
