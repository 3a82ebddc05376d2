"""The default model on tables of times to an event and of numbers, beside each table's best peer."""

import csv
import json
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from scipy.stats import gmean

from benchmarks import tables
from benchmarks.runs import print_table, run_all
from ml.cohort.building import build_cohort
from ml.cohort.spec import CohortSpec
from ml.metrics.follow_up import FollowUp
from ml.model.bundle import Bundle
from ml.model.predictor import Predictor
from ml.options import TrainingOptions
from ml.prediction.answers import as_fields
from ml.prediction.inputs import read_rows
from ml.tables.reading import read_table
from ml.training.pipeline import train_model
from ml.types import Floats, Integers

Entry = dict[str, Any]


def job_of(entry: Entry) -> dict[str, Any]:
    job = {"exclude": entry["drop"], "columns": {name: {"kind": "category"} for name in entry["categorical"]}}
    if entry["task"] == "continuous":
        return job | {"target": entry["target"], "outcome": {"kind": "number"}}
    given = {name: entry[name] for name in ("time", "event", "censored", "competing", "horizons", "unit")}
    return job | {"target": entry["status"], "outcome": {"kind": "time_to_event", **given}}


def frame_of(folder: Path, entry: Entry) -> pandas.DataFrame:
    return pandas.read_csv(folder / entry["file"], dtype=str, keep_default_na=False)


def brier(frame: pandas.DataFrame, entry: Entry, test: Integers, risks: Floats) -> float:
    """As the peers were scored: the mean over the horizons, under the whole table's curve of censoring."""
    codes = {text: code for code, role in enumerate(("censored", "event", "competing")) for text in entry[role]}
    whole = FollowUp(frame[entry["time"]].to_numpy(float), frame[entry["status"]].map(codes).to_numpy())
    scores = []
    for horizon, own in zip(entry["horizons"], risks.T, strict=True):
        just_after = float(np.nextafter(horizon, np.inf))  # There, one who is censored on the day counts for nothing.
        scores.append(np.mean(whole.weights(just_after)[test] * np.square(whole.cases(horizon)[test] - own)))
    return float(np.mean(scores))


def run_split(folder: Path, entry: Entry, test: Integers) -> dict[str, float]:
    frame = frame_of(folder, entry)
    training, held = (read_table(rows.to_csv(index=False).encode()) for rows in (frame.drop(test), frame.loc[test]))
    trained = train_model(build_cohort(training, CohortSpec(**job_of(entry))), TrainingOptions(), processes=1)
    predictor = Predictor(Bundle.from_bytes(trained.bundle))
    inputs = read_rows(predictor.schema, held)
    answers = as_fields(predictor.manifest, inputs, predictor.probabilities(inputs.values))
    if entry["task"] != "continuous":
        risks = np.array([[each["risk"] for each in answer["risks"]] for answer in answers])
        return {"score": brier(frame, entry, test, risks)}
    observed = frame.loc[test, entry["target"]].to_numpy(float)
    values, low, high = np.transpose([[answer["value"], *answer["interval"]] for answer in answers])
    return {
        "score": float(np.sqrt(np.mean(np.square(observed - values)))),
        "coverage": float(np.mean((low <= observed) & (observed <= high))),
    }


def seconds_beside_classes(folder: Path, entry: Entry) -> tuple[float, float]:
    """The class job is of the same rows and features: the event or none, or a value above the median or not."""
    frame, job = frame_of(folder, entry), job_of(entry)
    if entry["task"] == "continuous":
        values = frame[job["target"]].astype(float)
        classes = frame.assign(**{job["target"]: values > values.median()})
    else:
        classes = frame.assign(**{job["target"]: frame[job["target"]].isin(entry["event"])}).drop(columns=entry["time"])

    def seconds(rows: pandas.DataFrame, asked: dict[str, Any]) -> float:
        table, started = read_table(rows.to_csv(index=False).encode()), time.monotonic()
        train_model(build_cohort(table, CohortSpec(**asked)), TrainingOptions())
        return time.monotonic() - started

    return seconds(frame, job), seconds(classes, job | {"outcome": None})


def best_peers(folder: Path) -> dict[str, tuple[float, str]]:
    best: dict[str, tuple[float, str]] = {}
    for name, figure in (("peer-scores.csv", "brier"), ("peer-scores-continuous.csv", "rmse")):
        for row in csv.DictReader((folder / name).read_text().splitlines()):
            own = (float(row[figure]), row["peer"])
            best[row["table"]] = min(best.get(row["table"], own), own)
    return best


def main() -> None:
    parser = tables.parser(__doc__)
    parser.add_argument("--times", action="store_true", help="time each whole table's job beside one of classes")
    arguments = parser.parse_args()
    folder = arguments.data
    entries = [each for each in json.loads((folder / "manifest.json").read_text()) if each["suite"]]
    if arguments.times:
        seconds_beside_classes(folder, min(entries, key=lambda each: each["rows"]))  # Loads the libraries.
        timed = ((each["name"], *seconds_beside_classes(folder, each)) for each in entries)
        print_table(
            "Seconds", ["table", "its own kind", "classes", "ratio"], ((*row, row[1] / row[2]) for row in timed)
        )
        return
    splits, peers = json.loads((folder / "splits.json").read_text()), best_peers(folder)
    runs = {
        f"{entry['name']}-{at}": partial(run_split, folder, entry, np.array(test))
        for entry in entries
        for at, test in enumerate(splits[entry["name"]])
    }
    results = run_all(runs, arguments.results / "outcomes")
    for task, figure in (("time_to_event", "Brier score"), ("continuous", "RMSE")):
        rows = []
        for name in (each["name"] for each in entries if each["task"] == task):
            own = pandas.DataFrame([results[f"{name}-{at}"] for at in range(len(splits[name]))]).mean()
            best, peer = peers[name]
            rows.append((name, f"{own.score:.4f}", f"{best:.4f}, {peer}", own.score / best, own.get("coverage", "")))
        mean = ("geometric mean", "", "", float(gmean([row[3] for row in rows])), "")
        print_table(figure, ["table", "maxminus", "best peer", "ratio", "coverage"], [*rows, mean])


if __name__ == "__main__":
    main()
