"""Checking a table before its job is queued. Services run this through `isolation`."""

from dataclasses import dataclass
from typing import Any

from ml.cohort.building import build_cohort
from ml.cohort.privacy import Redactor, redact_request
from ml.cohort.schema import Schema
from ml.cohort.spec import CohortSpec
from ml.cohort.study import Study
from ml.evaluation.external import ValidationSpec, check_names, read_external
from ml.evaluation.lineage import Source, leave_out_seen
from ml.limits import Limits
from ml.messages import Notice
from ml.options import TrainingOptions
from ml.tables.table import Table

_ABOUT_THE_REQUEST = (
    "unused_missing_code",
    "rows_shared",
    "absent_features",
    "rows_set_aside",
    "missing_time",
    "blank_labels",
)


@dataclass(frozen=True)
class Plan:
    """What a job is known to come to before it is queued."""

    schema: Schema
    study: Study | None
    notices: list[Notice]

    @property
    def resolved(self) -> dict[str, object]:
        return {
            **self.schema.outcome.summary,
            "study": self.study and self.study.model_dump(),
            "notices": [notice.model_dump() for notice in self.notices if notice.code in _ABOUT_THE_REQUEST],
        }

    def shown(self, request: dict[str, Any]) -> dict[str, Any]:
        return redact_request(request, Redactor(self.schema).allows)


def check_training(table: bytes, spec: CohortSpec, options: TrainingOptions, limits: Limits) -> Plan:
    cohort = build_cohort(Table.from_bytes(table), spec, limits)
    cohort.schema.outcome.check(options)
    return Plan(cohort.schema, cohort.study, cohort.notices)


def check_validation(table: bytes, schema: Schema, spec: ValidationSpec, sources: list[Source]) -> Plan:
    cells = Table.from_bytes(table)
    check_names(schema, cells, spec)
    external = leave_out_seen(schema, read_external(schema, cells, spec), sources)
    return Plan(schema, None, external.notices)
