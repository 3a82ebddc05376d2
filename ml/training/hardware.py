"""What a machine can train on, as a record that needs no torch."""

from ml.types import Frozen


class Card(Frozen):
    selector: str  # Its entry for CUDA_VISIBLE_DEVICES.
    uuid: str  # The same in every container.
    name: str


class Hardware(Frozen):
    cards: list[Card] = []  # Those that work.
    trouble: str = ""  # Why there are no more.
    is_fault: bool = False  # A GPU is there, but cannot be used.
