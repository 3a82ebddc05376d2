"""What the service answers, as objects. Each keeps the whole answer in `details`."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import NamedTuple

from maxminus.client.connection import Document
from maxminus.client.tables import FilePath, save


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3g} ({self.low:.3g} to {self.high:.3g})"


@dataclass(frozen=True, repr=False)
class Dataset:
    details: Document

    @property
    def id(self) -> str:
        return str(self.details["id"])

    def __repr__(self) -> str:
        return f"<Dataset {self.details['name']!r}, {self.details['rows']:,} rows>"


@dataclass(frozen=True)
class Report:
    """It shows in a notebook."""

    html: str = field(repr=False)

    def save(self, path: FilePath) -> Path:
        return save(self.html.encode(), path)

    def _repr_html_(self) -> str:
        """In a frame, or its styles would be the whole notebook's."""
        style = "width: 100%; height: 48rem; border: 0; background: white"
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{escape(self.html)}"></iframe>'


class Judged:
    details: Document

    @property
    def metrics(self) -> dict[str, Estimate]:
        return {name: Estimate(**each) for name, each in self.details["metrics"].items()}

    @property
    def verdict(self) -> dict[str, str]:
        """How good it is, in words, by heading."""
        return {each["heading"]: each["answer"] for each in self.details["verdict"]}

    def _repr_html_(self) -> str:
        lines = [*self.verdict.items(), *self.metrics.items()]
        cell = '<{0} style="text-align: left">{1}</{0}>'.format
        rows = "".join(f"<tr>{cell('th', escape(name))}{cell('td', escape(str(text)))}</tr>" for name, text in lines)
        return f"<p><strong>{escape(repr(self)[1:-1])}</strong></p><table>{rows}</table>"
