"""What a patient's gaps cost, going by the worth of the features that are missing and not by their number."""

from functools import cached_property

import numpy as np

from ml.cohort.schema import Schema
from ml.messages import Notice, listing, quote
from ml.types import Floats, Frozen, Integers

_NAMED = 3


class GapBand(Frozen):
    """How the model did on held-out rows that were blanked until they lacked this much."""

    above: float
    up_to: float
    """The share of all the features' worth that is missing."""
    auroc: float
    """For a time or a number, the C-index."""
    set_cutoffs: list[float]


class Gaps(Frozen):
    worth: list[float]
    """Each feature's share of how far the features move a prediction."""
    auroc: float
    """On the held-out rows as they were."""
    bands: list[GapBand]
    widen_above: float
    """Up to here gaps were ordinary in training, and the cut-offs of the rows as they were hold."""
    warn_above: float
    abstain_above: float
    most_missing: int
    """With more gaps than this, it abstains where it would warn."""

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats]:
        return np.array(self.worth), np.array([band.up_to for band in self.bands])

    @cached_property
    def _by_worth(self) -> Integers:
        return np.argsort(-self._arrays[0], kind="stable")

    def _lost(self, values: Floats) -> tuple[Floats, Integers]:
        """Each row's share of the worth that is missing, and its band: one past the last if none lacked so much."""
        worth, edges = self._arrays
        lost = (np.isnan(values) @ worth).round(9)  # Or a patient on an edge could change band with the batch.
        return lost, np.searchsorted(edges, lost)

    def set_cutoffs(self, values: Floats, complete: list[float]) -> Floats:
        """(rows, classes), given the cut-offs for the rows as they were."""
        lost, missing = self._lost(values)[0], np.isnan(values)
        # Features that stand in for each other are each worth little, and nearly all of them together much.
        lost = np.maximum(lost, missing.mean(axis=1) * (missing.sum(axis=1) > self.most_missing))
        bands = np.searchsorted(self._arrays[1], lost)
        by_band = np.array([*(band.set_cutoffs for band in self.bands), [0.0] * len(complete)])
        return np.where(lost[:, None] > self.widen_above, by_band[bands], complete)

    def findings(self, schema: Schema, values: Floats) -> tuple[dict[int, Notice], dict[int, Notice]]:
        """By row: the warnings, and the reasons to abstain."""
        lost, bands = self._lost(values)
        warnings, abstentions = {}, {}
        figure = "AUROC" if schema.outcome.figures.ranking == "auroc" else "C-index"
        for row in np.flatnonzero(lost > self.warn_above).tolist():
            missing = self._by_worth[np.isnan(values[row])[self._by_worth]]
            columns = list(dict.fromkeys(schema.variables[at].column for at in missing.tolist()))
            names = columns[:_NAMED]
            others = f" and {len(columns) - _NAMED:,} more" if len(columns) > _NAMED else ""
            message = (
                f"Without {listing(map(quote, names))}{others}, {lost[row]:.0%} of what the model goes by is missing."
            )
            if bands[row] < len(self.bands):
                band = self.bands[bands[row]]
                message += (
                    f" On held-out patients who lacked {band.above:.0%} to {band.up_to:.0%}, its {figure} was "
                    f"{band.auroc:.2f}, not {self.auroc:.2f}."
                )
            warnings[row] = Notice(code="important_gaps", column=names[0], message=message)
            is_too_much = lost[row] > self.abstain_above or len(missing) > self.most_missing
            if is_too_much and len(columns) > 1:  # A single gap is always imputed.
                abstentions[row] = Notice(code="too_much_missing", message=message)
        return warnings, abstentions
