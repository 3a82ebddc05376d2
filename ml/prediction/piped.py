"""Scoring for the process that started this one. It sends a bundle, and then each file with how to read it."""

import pickle
import signal
import sys
from contextlib import suppress

from ml.messages import ExplainedError
from ml.prediction.files import score_with
from ml.prediction.travelling import open_checked
from ml.tables.options import ReadOptions


def main() -> None:
    try:
        predictor, about = open_checked(pickle.load(sys.stdin.buffer))
    except ExplainedError as error:
        return _reply(None, error)
    _reply(about.model_dump(exclude={"cases"}) | {"features": [each.name for each in predictor.schema.features]})
    while True:
        data, reading = pickle.load(sys.stdin.buffer)
        try:
            _reply(score_with(predictor, data, ReadOptions(**reading)).csv)
        except ExplainedError as error:
            _reply(None, error)


def _reply(result: object, refusal: ExplainedError | None = None) -> None:
    pickle.dump((result, refusal and (refusal.code, refusal.detail)), sys.stdout.buffer)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # A notebook interrupts every process of its kernel.
    with suppress(EOFError, BrokenPipeError):
        main()
