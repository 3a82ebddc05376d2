"""Every kind of outcome."""

from ml.outcomes.classes.outcome import Classes
from ml.outcomes.spec import OutcomeSpec

AnyOutcome = Classes  # As it is stored. Each further kind joins this as a union, told apart by `kind`.


def kind_of(spec: OutcomeSpec) -> type[AnyOutcome]:
    return Classes
