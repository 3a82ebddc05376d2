"""From a request to a servable model on each suite table, beside AutoGluon's default preset."""

import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks import service, tables
from benchmarks.runs import print_table


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--peer-python", required=True, help="the Python of an environment with peers/requirements.txt")
    arguments = parser.parse_args()
    rows = []
    with service.embedded() as api, tempfile.NamedTemporaryFile(suffix=".csv") as file:
        for source in tables.suite(arguments.data):
            dataset = api.upload(source.csv())
            service.wait_until_idle(api.server)
            started = time.monotonic()
            api.succeeded(api.submit(dataset, source.name, options={}, **source.job), seconds=3600)
            ours = time.monotonic() - started
            service.wait_until_idle(api.server)
            source.frame().copy().assign(**{source.target: source.outcomes}).to_csv(file.name, index=False)
            peer = [
                arguments.peer_python,
                Path(__file__).parent / "peers" / "fit_autogluon.py",
                file.name,
                source.target,
            ]
            theirs = float(subprocess.check_output(peer).split()[-1])
            rows.append((source.name, ours, theirs, ours / theirs))
    medians = ("median", *(median(row[column] for row in rows) for column in (1, 2, 3)))
    print_table("Seconds", ["table", "maxminus", "AutoGluon", "ratio"], [*rows, medians])


if __name__ == "__main__":
    main()
