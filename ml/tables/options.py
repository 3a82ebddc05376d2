"""What a user may say about a file."""

from dataclasses import dataclass, field

from ml.limits import Limits


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    sheet: str | None = None
    header: bool | None = None
    limits: Limits = field(default_factory=Limits)
    # Set for a file to score: these names mark its header, and a bad row keeps its place as a fault.
    expected_names: frozenset[str] = frozenset()
