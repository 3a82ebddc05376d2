import subprocess
import sys

SCRIPT = """
import logging, os, warnings
from app.core import logs
logs.guard_cells()
cell = "ZQX-" + "secret"
warnings.warn(f"odd value {cell}")
logging.getLogger("library").warning("could not read %s", cell)
os.write(2, cell.encode())
try:
    raise ValueError(cell)
except ValueError:
    logging.getLogger("app").exception("Failed")
"""


def test_warnings_libraries_and_exceptions_are_logged_without_what_they_quote():
    log = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True).stderr
    assert all(part in log for part in ("UserWarning", "could not read", "ValueError"))
    assert "ZQX" not in log
