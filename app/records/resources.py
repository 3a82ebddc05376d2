"""The parts of FHIR R4's resources that a binding can read. The rest is passed over."""

from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
Id = Annotated[str, StringConstraints(pattern=r"^[^\x00\s/]{1,190}$")]
_TIME = AliasChoices(
    "effectiveDateTime", "effectiveInstant", *(AliasPath("effectivePeriod", end) for end in ("end", "start")), "issued"
)


def _moment(text: Any) -> datetime:
    """A year or a month alone stands for its middle."""
    with suppress(ValueError, TypeError, OverflowError):
        moment = datetime.fromisoformat(text + {4: "-07-01", 7: "-15"}.get(len(text), ""))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise ValueError("this is not a date as FHIR writes one")


Moment = Annotated[datetime, BeforeValidator(_moment)]


class Element(BaseModel):
    # Frozen, with tuples, so that defaults are shared. Copying them takes longer than reading a bundle.
    model_config = ConfigDict(alias_generator=to_camel, allow_inf_nan=False, frozen=True)


class Coding(Element):
    system: Text = ""
    code: Text = ""


class Concept(Element):
    coding: tuple[Coding, ...] = ()

    @property
    def tokens(self) -> list[str]:
        return [f"{each.system}|{each.code}" for each in self.coding]

    @property
    def codes(self) -> set[str]:
        return {each.code for each in self.coding}


class Quantity(Element):
    value: float | None = None
    comparator: Literal["<", "<=", ">=", ">", ""] = ""
    unit: Text = ""
    system: Text = ""
    code: Text = ""

    @property
    def measured_in(self) -> str:
        return self.code if self.code and self.system in ("", "http://unitsofmeasure.org") else self.unit or self.code


class Period(Element):
    start: Moment | None = None
    end: Moment | None = None


class Timing(Element):
    event: tuple[Moment, ...] = ()


class Identifier(Element):
    system: Text = ""
    value: Text = ""


class Reference(Element):
    reference: Text = ""
    identifier: Identifier | None = None


class Result(Element):
    """An observation, or one of its components."""

    code: Concept = Concept()
    value_quantity: Quantity | None = None
    value_integer: int | None = None
    value_boolean: bool | None = None
    value_string: Text | None = None
    value_codeable_concept: Concept | None = None
    data_absent_reason: Concept | None = None
    modifier_extension: tuple[Any, ...] = ()


class Observation(Result):
    subject: Reference | None = None
    status: Text = ""
    effective_date_time: Moment | None = None
    as_written: Text | None = Field(None, validation_alias=_TIME)
    effective_instant: Moment | None = None
    effective_period: Period = Period()
    effective_timing: Timing = Timing()
    issued: Moment | None = None
    component: tuple[Result, ...] = ()
    focus: tuple[Any, ...] = ()

    @cached_property
    def at(self) -> datetime | None:
        period, last = self.effective_period, max(self.effective_timing.event, default=None)
        return self.effective_date_time or self.effective_instant or period.end or period.start or last or self.issued

    def may_be_at_the_time_of(self, other: "Observation") -> bool:
        """A day, a month or a year alone may be any time in it."""
        shorter, longer = sorted((self.as_written or "", other.as_written or ""), key=len)
        return self.at == other.at or (shorter != "" and longer.startswith(shorter))


class Condition(Element):
    subject: Reference | None = None
    code: Concept = Concept()
    clinical_status: Concept = Concept()
    verification_status: Concept = Concept()
    modifier_extension: tuple[Any, ...] = ()


class Patient(Element):
    gender: Text | None = None
    birth_date: Moment | None = None
    deceased_boolean: bool = False
    deceased_date_time: Moment | None = None

    def years_on(self, day: date) -> int:
        born = self.birth_date or day
        return day.year - born.year - ((day.month, day.day) < (born.month, born.day))


class Resource(Element):
    """What any resource may say of whom it is about."""

    resource_type: Annotated[str, StringConstraints(pattern=r"^[A-Z][a-z][A-Za-z]*$")]
    id: Id | None = None


class Link(Element):
    relation: Text = ""


class Entry(Element):
    full_url: Text = ""
    resource: dict[str, Any] | None = None


class Bundle(Element):
    entry: tuple[Entry, ...] = ()
    link: tuple[Link, ...] = ()
    total: int = 0

    @property
    def is_partial(self) -> bool:
        return self.total > len(self.entry) or any(link.relation == "next" for link in self.link)


class Issue(Element):
    severity: Text = "error"


class OperationOutcome(Element):
    issue: tuple[Issue, ...] = (Issue(),)


class Identified(Element):
    identifier: tuple[Identifier, ...] = ()
