"""The bundle: a zip of one JSON manifest and one ONNX model. Opening it runs no stored code."""

import io
import json
import zipfile
from dataclasses import dataclass
from typing import Self

from ml import stored
from ml.catalogue import LearnerName
from ml.cohort.schema import Schema
from ml.messages import InputError, Notice
from ml.model.answer_odds import AnswerOdds
from ml.model.envelope import Envelope
from ml.model.gaps import Gaps
from ml.outcomes.blend import Blend
from ml.preprocessing.imputation import Imputer
from ml.types import Floats, Frozen


class Manifest(Frozen):
    table: Schema
    imputers: list[Imputer]
    """One for each fold, in the order of the ONNX model's inputs."""
    learners: list[LearnerName]
    """The ONNX model's outputs, in the order of the blend's weights."""
    blend: Blend
    set_cutoffs: list[float]
    """For each class, the probability from which it is in a prediction set."""
    gaps: Gaps | None = None
    """How sets widen, and when the model warns or abstains, as features go missing. Format 1 has none."""
    envelope: Envelope
    typical: list[float]
    """Each feature's mean or mode, where explanations start from."""
    answer_odds: AnswerOdds | None = None
    """For the interview."""

    def with_gaps(self, gaps: Gaps) -> Self:
        envelope = self.envelope.model_copy(update={"most_missing": None})
        return self.model_copy(update={"gaps": gaps, "envelope": envelope})

    def cutoffs_for(self, values: Floats) -> Floats | list[float]:
        return self.gaps.set_cutoffs(values, self.set_cutoffs) if self.gaps else self.set_cutoffs

    def doubts(self, values: Floats) -> tuple[dict[int, Notice], dict[int, Notice]]:
        """By row: a warning about its gaps, and the reason why it gets no label."""
        warnings, abstentions = self.gaps.findings(self.table, values) if self.gaps else ({}, {})
        return warnings, abstentions | self.envelope.reasons(self.table, values)


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    graph: bytes

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("manifest.json", json.dumps(stored.marked(self.manifest.model_dump(mode="json"))))
            archive.writestr("model.onnx", self.graph)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                manifest, graph = json.loads(archive.read("manifest.json")), archive.read("model.onnx")
        except (zipfile.BadZipFile, KeyError, ValueError):
            raise InputError("unreadable_bundle", "This is not a model bundle, or it is damaged.") from None
        return cls(stored.read(Manifest, "manifest", manifest), graph)
