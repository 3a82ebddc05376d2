"""What a user may say about a file, and what was chosen where they did not."""

from dataclasses import dataclass, field

from ml.limits import Limits
from ml.types import Frozen


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    sheet: str | None = None
    header: bool | None = None
    limits: Limits = field(default_factory=Limits)
    header_row: int | None = None  # Its line, from 1.
    usual_encoding: str | None = None  # Of the deployment's files that are not Unicode.
    # Set for a file to score: these names mark its header, and a bad row keeps its place as a fault.
    expected_names: frozenset[str] = frozenset()


def usual_encoding(name: str) -> str:
    """Checked at the start, or every upload would fail."""
    import chardet  # The commands that only talk to a service start sooner without it.

    try:
        chardet.detect(b"a", include_encodings=[name])
    except ValueError:
        raise ValueError("this is not a known encoding, such as cp1252, gbk or cp949") from None
    return name


class EncodingSample(Frozen):
    encoding: str
    words: str


class Origin(Frozen):
    """Where in its file a table was found, and what else there is to pick."""

    sheet: str | None = None
    sheets: list[str] = []
    header_row: int | None = None
    encoding: str | None = None
    """Null for a file that is Unicode, or not text."""
    encodings: list[EncodingSample] = []
    """The file's first words that are not ASCII, in each encoding that can read them."""
