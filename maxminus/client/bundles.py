"""Scoring with a downloaded bundle, by the service's own code and with no service."""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

from maxminus.client.errors import MaxminusError
from maxminus.client.tables import FilePath, Table, as_file, scores_of

if TYPE_CHECKING:
    from pandas import DataFrame

_PACKAGE = Path(__file__).parents[1]
# The folder that holds `ml`. The light install keeps it out of the way of a user's own.
LIBRARY = next(each for each in (_PACKAGE / "_lib", _PACKAGE.parent) if (each / "ml").is_dir())


class Bundle:
    """Opening one runs its test cases. It is scored in a process of its own, where `ml` is ours."""

    def __init__(self, path: FilePath) -> None:
        self._content, self._turn = Path(path).expanduser().read_bytes(), threading.Lock()
        about = self._start()
        self.name: str | None = about["name"]
        self.version: int | None = about["version"]
        self.intended_use: str | None = about["intended_use"]
        self.features: list[str] = about["features"]

    def predict(self, table: Table) -> "DataFrame":
        """The columns of a scored file, with a DataFrame's own index."""
        file = as_file(table)
        with self._turn:
            if not self.close.alive:
                self._start()
            return scores_of(table, self._exchange((file.read(), file.reading)))

    def __repr__(self) -> str:
        return f"<Bundle {self.name!r}, version {self.version}>"

    def _start(self) -> Any:
        path = os.pathsep.join(filter(None, [str(LIBRARY), os.environ.get("PYTHONPATH")]))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ml.prediction.piped"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": path},
        )
        self.close = weakref.finalize(self, _stop, self._process)
        return self._exchange(self._content)

    def _exchange(self, request: object) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            result, refusal = pickle.load(self._process.stdout)
        except BaseException as error:
            self.close()  # After an interrupt, its next answer would be to this request.
            if isinstance(error, EOFError | OSError):
                raise MaxminusError(
                    "scoring_failed", "The scoring process ended, perhaps for lack of memory."
                ) from None
            raise
        if refusal:
            raise MaxminusError(*refusal)
        return result


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()
