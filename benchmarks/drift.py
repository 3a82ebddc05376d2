"""False alerts in quiet months, and how soon a changed unit or a lost field is named, beside Evidently's default."""

import json
import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas

from app.registry.records import VersionRecord
from benchmarks import tables
from benchmarks.runs import print_table
from ml import stored
from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.monitoring.alerts import Alert, find_alerts
from ml.monitoring.windows import advance, latest
from ml.prediction.inputs import read_rows
from ml.tables.reading import read_table
from tests.harness.api import Api
from tests.harness.database import execute
from tests.harness.deployment import Deployment

MONTHS = 5
PATIENTS = 200
LOT = 10
LEADING = 3
FACTORS = (17.1, 88.4, 1 / 18, 10, 2.2, 1 / 2.54)  # As for bilirubin, creatinine, glucose, albumin, weight and height.


class Watched:
    def __init__(self, deployment: Deployment, api: Api, name: str, source: tables.Source, rows: np.ndarray) -> None:
        version = api.train(source.csv(rows), name, options={}, independent_rows=True, **source.job)
        ((document,),) = execute(deployment, "SELECT record FROM model_versions WHERE name = :name", name=name)
        self.tallier = stored.read(VersionRecord, "version", json.loads(document)).tallier
        self.predictor = Predictor(Bundle.from_bytes(api.get(f"/v1/models/{name}/versions/1/bundle").content))
        self.ranked = [each["feature"] for each in version["importance"]]

    def looks(self, patients: pandas.DataFrame) -> Iterator[list[Alert]]:
        """The alerts after each lot, as the service counts them, and then those of all together."""
        schema, manifest = self.predictor.schema, self.predictor.manifest
        table, lots, tallies = read_table(patients.to_csv(index=False).encode()), [], None
        for start in range(0, len(patients), LOT):
            inputs = read_rows(schema, table, start, start + LOT)
            abstained = manifest.doubts(inputs.values)[1]
            lots.append(self.tallier.tally(inputs, self.predictor.probabilities(inputs.values), abstained))
            tallies, _ = advance(0 * lots[0][None] if tallies is None else tallies, lots[-1])
            yield find_alerts(self.tallier, latest(tallies))
        yield find_alerts(self.tallier, np.sum(lots, axis=0))

    def patients_until_named(self, before: pandas.DataFrame, after: pandas.DataFrame, feature: str) -> float:
        looks = list(self.looks(pandas.concat([before, after])))[len(before) // LOT : -1]
        named = (LOT * at for at, alerts in enumerate(looks, 1) if feature in [each.feature for each in alerts])
        return next(named, np.inf)


def trials(watched: Watched, held: pandas.DataFrame, random: np.random.Generator) -> Iterator[tuple]:
    """Each is what changed, the month's patients, the feature, and our result."""
    measured = [name for name in watched.ranked if held[name].dtype != "str" and held[name].nunique() > 10][:LEADING]
    for _ in range(MONTHS):
        quiet = held.sample(min(PATIENTS, len(held) * 4 // 5), random_state=random)
        yield "nothing", quiet, None, any(watched.looks(quiet))
        before, after = (held.sample(PATIENTS, replace=len(held) < PATIENTS, random_state=random) for _ in range(2))
        lost = random.choice(watched.ranked[:LEADING])
        changes = [("a lost field", lost, None)]
        if measured:
            name = random.choice(measured)
            changes.append(("a unit", name, (after[name] * random.choice(FACTORS)).round(5)))
        for change, name, values in changes:
            month = after.assign(**{name: values})
            yield change, month, name, watched.patients_until_named(before, month, name)


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--peer-python", required=True, help="the Python of an environment with peers/requirements.txt")
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    command, results = [arguments.peer_python, Path(__file__).parent / "peers" / "check_drift.py"], defaultdict(list)
    with (
        tempfile.TemporaryDirectory() as folder,
        Deployment(folder) as deployment,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
            env=os.environ | {"DO_NOT_TRACK": "1"},
        ) as peer,
    ):
        api = deployment.serve()
        for source in tables.suite(arguments.data):
            frame = source.frame()
            for fold, (training, held) in enumerate(source.splits()):
                watched = Watched(deployment, api, f"{source.name}-{fold}", source, training)
                frame.iloc[training].to_csv(f"{folder}/training.csv", index=False)
                for change, month, feature, ours in trials(watched, frame.iloc[held], random):
                    month.to_csv(f"{folder}/month.csv", index=False)
                    print(
                        json.dumps([f"{folder}/training.csv", f"{folder}/month.csv", feature and [feature]]),
                        file=peer.stdin,
                    )
                    theirs = json.loads(peer.stdout.readline())
                    results[change].append((ours, theirs["drifted"], theirs["columns"]))
                    if ours is True or ours == np.inf:
                        print(f"{source.name}, fold {fold}: wrong about {change} {feature or ''}")
    ours, drifted, columns = np.array(results.pop("nothing")).T
    print_table(
        "Quiet months with an alert",
        ["months", "maxminus", "Evidently, any column", "Evidently, half of the columns"],
        [(len(ours), ours.mean(), (drifted > 0).mean(), (drifted >= columns / 2).mean())],
    )
    lines = []
    for change, own in results.items():
        patients, drifted, _ = np.array(own).T
        lines.append((change, len(own), np.isfinite(patients).mean(), int(np.median(patients)), (drifted > 0).mean()))
    print_table("Named within 200 patients", ["change", "months", "maxminus", "median patients", "Evidently"], lines)


if __name__ == "__main__":
    main()
