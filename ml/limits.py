"""How much input is taken."""

from pydantic import PositiveInt

from ml.messages import TooLargeError
from ml.types import Frozen

MEGABYTE = 1024 * 1024
MAX_CELL_CHARACTERS = 131_072  # The csv module's own limit, applied to every format.


class Limits(Frozen):
    max_megabytes: PositiveInt = 256
    max_rows: PositiveInt = 1_000_000
    max_columns: PositiveInt = 2_000
    max_classes: PositiveInt = 100
    max_patients: PositiveInt = 1_000

    @property
    def max_bytes(self) -> int:
        return self.max_megabytes * MEGABYTE

    def check_bytes(self, size: int) -> None:
        if size > self.max_bytes:
            raise TooLargeError(
                "file_too_large", f"The file holds more than {self.max_megabytes} MB once decompressed."
            )

    def check_shape(self, rows: int, columns: int) -> None:
        if rows > self.max_rows:
            raise TooLargeError("too_many_rows", f"The table has more than {self.max_rows:,} rows.")
        if columns > self.max_columns:
            raise TooLargeError("too_many_columns", f"The table has more than {self.max_columns:,} columns.")
        # As text, a cell takes a byte at least. Packed formats can hold far more in the same space.
        self.check_bytes(rows * columns)
