"""The bundle: a zip of one JSON manifest and one ONNX model. Opening it runs no stored code."""

import io
import json
import zipfile
from dataclasses import dataclass
from typing import Literal, Self

from ml.cohort.cohort import Schema
from ml.evaluation.blend import Blend
from ml.messages import InputError
from ml.options import Learner
from ml.prediction.abstention import Envelope
from ml.preprocessing.imputation import Imputer
from ml.types import Frozen

FORMAT_VERSION = 1


class Manifest(Frozen):
    format_version: Literal[1] = 1
    table: Schema
    imputers: list[Imputer]
    """One for each fold, in the order of the ONNX model's inputs."""
    learners: list[Learner]
    """The ONNX model's outputs, in the order of the blend's weights."""
    blend: Blend
    set_cutoffs: list[float]
    """For each class, the probability from which it is in a prediction set."""
    envelope: Envelope
    typical: list[float]
    """Each feature's mean or mode, where explanations start from."""


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    graph: bytes

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("manifest.json", self.manifest.model_dump_json())
            archive.writestr("model.onnx", self.graph)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                manifest, graph = json.loads(archive.read("manifest.json")), archive.read("model.onnx")
        except (zipfile.BadZipFile, KeyError, ValueError):
            raise InputError("unreadable_bundle", "This is not a model bundle, or it is damaged.") from None
        if (version := manifest.get("format_version")) != FORMAT_VERSION:
            raise InputError("unknown_format", f"The bundle has format version {version}. Upgrade maxminus to open it.")
        return cls(Manifest.model_validate(manifest), graph)
