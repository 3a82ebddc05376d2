"""Outcomes of pure noise, in synthetic tables of repeat visits laid out in many ways. An honest AUROC is 0.5."""

import argparse
import json
from pathlib import Path
from statistics import mean
from typing import Any

from scipy.stats import binom

from benchmarks import service
from benchmarks.runs import print_table
from tests.harness.api import Api, ok
from tests.synthetic import as_csv
from tests.visits import LAYOUTS, Layout, visits

QUESTIONS = ("identifier_or_code", "who_is_a_patient")


def run(api: Api, layout: Layout, seed: int, options: dict[str, Any]) -> dict[str, Any]:
    """Where the job asks who is a patient, it is told."""
    columns, owner = visits(layout, seed)
    request = {"name": "noise", "target": "outcome", "options": options}
    response = api.post("/v1/jobs", json=request | {"dataset_id": api.upload(as_csv(columns))["id"]})
    was_asked = response.json().get("code") in QUESTIONS
    if was_asked:
        dataset = api.upload(as_csv(columns | {"who": owner.tolist()}))
        answer = {"dataset_id": dataset["id"], "group": "who", "exclude": [layout.key] if layout.key else []}
        response = api.post("/v1/jobs", json=request | answer)
    number = api.succeeded(ok(response, 202), seconds=3600)["model"]["version"]
    return ok(api.get(f"/v1/models/noise/versions/{number}"))["metrics"]["auroc"] | {"asked": was_asked}


def summary(name: str, runs: list[dict[str, Any]]) -> tuple[object, ...]:
    above, below = sum(each["low"] > 0.5 for each in runs), sum(each["high"] < 0.5 for each in runs)
    by_chance = float(binom.sf(above + below - 1, len(runs), 0.05))
    values = [each["value"] for each in runs]
    return name, len(runs), sum(each["asked"] for each in runs), mean(values), max(values), above, below, by_chance


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="tables of each layout")
    parser.add_argument("--model", default="auto")
    parser.add_argument("--results", type=Path, default=Path("results"), help="where finished runs are kept")
    arguments = parser.parse_args()
    folder = arguments.results / f"noise-{arguments.model}"
    folder.mkdir(parents=True, exist_ok=True)
    runs: dict[Layout, list[dict[str, Any]]] = {layout: [] for layout in LAYOUTS}
    with service.embedded() as api:
        for turn in range(arguments.seeds):
            for position, layout in enumerate(LAYOUTS):
                seed = 1000 * (turn + 1) + position  # No two layouts share their patients' outcomes.
                if not (path := folder / f"{seed}.json").exists():
                    path.write_text(json.dumps(run(api, layout, seed, {"model": arguments.model})))
                runs[layout].append(json.loads(path.read_text()))
    every = [each for own in runs.values() for each in own]
    rows = [summary(str(layout), own) for layout, own in runs.items()]
    rows += [summary("All that trained unasked", [each for each in every if not each["asked"]]), summary("All", every)]
    header = [
        "layout",
        "tables",
        "asked",
        "mean AUROC",
        "highest",
        "wholly above 0.5",
        "wholly below",
        "chance of as many",
    ]
    print_table("Reported AUROC and its 95% interval", header, rows)


if __name__ == "__main__":
    main()
