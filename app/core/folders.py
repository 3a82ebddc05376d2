"""Where local files live, and who may read them."""

import os
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_data_path


def default_data_dir() -> Path:
    return user_data_path("maxminus")


def key_file(data_dir: Path) -> Path:
    return data_dir / "admin.key"


def open_private(path: Path) -> BinaryIO:
    """For writing. A new file is readable by its owner alone."""
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb")
