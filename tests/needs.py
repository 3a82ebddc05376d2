import os

import pytest


def need(present, reason):
    """Skip without something that a test needs. In CI, fail."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return present
