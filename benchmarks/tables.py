"""The tables of a data folder, as its manifest.json describes them."""

import argparse
import csv
import gzip
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from sklearn.model_selection import StratifiedKFold

from ml.cohort.building import build_cohort
from ml.cohort.cohort import Cohort
from ml.cohort.spec import CohortSpec
from ml.tables.reading import read_table
from ml.types import Integers


@dataclass(frozen=True)
class Source:
    name: str
    target: str
    drop: list[str]
    categorical: list[str]
    header: list[str]
    rows: list[list[str]]

    @property
    def job(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "exclude": self.drop,
            "columns": {name: {"kind": "category"} for name in self.categorical},
        }

    @property
    def outcomes(self) -> list[str]:
        position = self.header.index(self.target)
        return [row[position] for row in self.rows]

    def csv(self, rows: Iterable[int] | None = None) -> bytes:
        return to_csv(self.header, self.rows if rows is None else [self.rows[row] for row in rows])

    def cohort(self, rows: Iterable[int] | None = None) -> Cohort:
        return build_cohort(read_table(self.csv(rows)), CohortSpec(**self.job))

    def frame(self) -> pandas.DataFrame:
        """The features as a peer takes them: numbers as numbers, and the rest as text."""
        frame = pandas.read_csv(
            io.BytesIO(self.csv()),
            keep_default_na=False,
            na_values=["", "?"],
            dtype=dict.fromkeys(self.categorical, str),
        )
        return frame.drop(columns=[*self.drop, self.target])

    def splits(self) -> list[tuple[Integers, Integers]]:
        """The three outer folds that the peers' scores were measured on."""
        return list(StratifiedKFold(3, shuffle=True, random_state=0).split(np.zeros(len(self.rows)), self.outcomes))


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue().encode()


def load(folder: Path, name: str) -> Source:
    (entry,) = (each for each in _manifest(folder) if each["name"] == name)
    data = (folder / entry["file"]).read_bytes()
    header, *rows = csv.reader(io.StringIO((gzip.decompress(data) if entry["file"].endswith(".gz") else data).decode()))
    return Source(name, entry["target"], entry["drop"], entry["categorical"], header, rows)


def suite(folder: Path) -> list[Source]:
    return [load(folder, each["name"]) for each in _manifest(folder) if each["suite"]]


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, required=True, help="a folder of tables with a manifest.json")
    arguments.add_argument(
        "--results", type=Path, default=Path("results"), help="where finished runs are kept, to resume from"
    )
    return arguments


def _manifest(folder: Path) -> list[dict[str, Any]]:
    return list(json.loads((folder / "manifest.json").read_text()))
