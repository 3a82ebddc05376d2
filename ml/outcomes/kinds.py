"""Every kind of outcome."""

from typing import Annotated

from pydantic import Field

from ml.outcomes.classes.event import adverse_among
from ml.outcomes.classes.outcome import Classes
from ml.outcomes.labels.outcome import SeveralLabels
from ml.outcomes.number.outcome import Number
from ml.outcomes.ordered.outcome import Ordered, order_by_value
from ml.outcomes.spec import OutcomeSpec
from ml.outcomes.time_to_event.outcome import TimeToEvent

__all__ = ["AnyOutcome", "adverse_among", "kind_of", "order_by_value"]

AnyOutcome = Annotated[Classes | TimeToEvent | Number | Ordered | SeveralLabels, Field(discriminator="kind")]

KINDS: dict[str, type[AnyOutcome]] = {
    "classes": Classes,
    "time_to_event": TimeToEvent,
    "number": Number,
    "ordered": Ordered,
    "labels": SeveralLabels,
}


def kind_of(spec: OutcomeSpec) -> type[AnyOutcome]:
    return KINDS[spec.outcome.kind] if spec.outcome else Classes
