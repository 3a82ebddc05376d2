"""From a request to a servable model on each suite table, beside the last release and AutoGluon."""

import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks import service, tables
from benchmarks.runs import print_table
from tests.harness.api import Api


def _seconds(api: Api, source: tables.Source) -> float:
    dataset = api.upload(source.csv())
    service.wait_until_idle(api.server)
    started = time.monotonic()
    api.succeeded(api.submit(dataset, source.name, options={}, **source.job), seconds=3600)
    return time.monotonic() - started


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--peer-python", required=True, help="the Python of an environment with peers/requirements.txt")
    service.add_released(parser)
    arguments = parser.parse_args()
    rows = []
    with (
        service.embedded() as api,
        service.embedded(command=arguments.released) as released,
        tempfile.NamedTemporaryFile(suffix=".csv") as file,
    ):
        for source in tables.suite(arguments.data):
            ours, before = _seconds(api, source), _seconds(released, source)
            source.frame().copy().assign(**{source.target: source.outcomes}).to_csv(file.name, index=False)
            peer = [
                arguments.peer_python,
                Path(__file__).parent / "peers" / "fit_autogluon.py",
                file.name,
                source.target,
            ]
            theirs = float(subprocess.check_output(peer).split()[-1])
            rows.append((source.name, ours, before, theirs, ours / before, ours / theirs))
    medians = ("median", *(median(row[column] for row in rows) for column in range(1, 6)))
    print_table(
        "Seconds", ["table", "maxminus", "released", "AutoGluon", "/ released", "/ AutoGluon"], [*rows, medians]
    )


if __name__ == "__main__":
    main()
