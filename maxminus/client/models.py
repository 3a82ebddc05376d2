"""One version of a model, and all that can be done with it."""

import json
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from maxminus.client import jobs
from maxminus.client.connection import Connection, Document, address, present
from maxminus.client.jobs import Job
from maxminus.client.results import Dataset, Judged, Report
from maxminus.client.tables import FilePath, Table, as_file, as_frame, plain, save, scores_of

if TYPE_CHECKING:
    from pandas import DataFrame

Export = Literal["report", "word", "figures", "equation", "held-out-predictions", "label-review", "bundle", "mlflow"]
Day = date | str | None

_IN_A_FORMAT = {"word": ("report", "docx"), "mlflow": ("bundle", "mlflow")}


@dataclass(frozen=True, repr=False)
class Model(Judged):
    """It stays this version, whichever is promoted later. Settings, monitoring and bindings are of all versions."""

    connection: Connection
    details: Document

    @classmethod
    def fetch(cls, connection: Connection, name: str, version: int | str) -> Self:
        return cls(connection, connection.call("GET", address("models", name, "versions", version)))

    @property
    def name(self) -> str:
        return str(self.details["name"])

    @property
    def version(self) -> int:
        return int(self.details["version"])

    @property
    def features(self) -> list[str]:
        return list(self.details["features"])

    def __repr__(self) -> str:
        return f"<Model {self.name!r}, version {self.version}>"

    # Predicting

    def predict(self, table: Table) -> "DataFrame":
        """The columns of a scored file, with a DataFrame's own index."""
        return scores_of(table, self.score(table))

    def score(self, table: Table) -> bytes:
        """The scored file itself."""
        form = as_file(table).as_form(version=str(self.version))
        response = self.connection.send("POST", self._of_model("batch-predictions"), **form)
        for alert in json.loads(response.headers["x-alerts"]):
            warnings.warn(alert["message"], stacklevel=3)
        return response.content

    def ask(self, patient: Mapping[str, Any], *, reference: str | None = None, **fields: Any) -> Document:
        """One patient's whole answer. It takes `explain`, `ask_next` and `cannot_answer`."""
        known = json.loads(
            json.dumps(dict(patient), default=plain), parse_constant=lambda text: None if text == "NaN" else text
        )
        given = {"patients": [known], "version": self.version, "references": [reference] if reference else None}
        return dict(self.connection.call("POST", self._of_model("predictions"), json=given | fields)["predictions"][0])

    # Evidence

    def report(self, **view: Any) -> Report:
        """It takes `threshold`, `positive_class`, `subgroup` and `against`, as `evaluation` and `export` do."""
        return Report(self.connection.send("GET", self._of_version("report"), view).text)

    def evaluation(self, **view: Any) -> Document:
        return self.connection.call("GET", self._of_version("evaluation"), view)

    def equation(self) -> Document:
        return self.connection.call("GET", self._of_version("equation"))

    def held_out_predictions(self) -> "DataFrame":
        return as_frame(self.connection.send("GET", self._of_version("held-out-predictions")).content)

    def export(self, what: Export, path: FilePath, **view: Any) -> Path:
        route, form = _IN_A_FORMAT.get(what, (what, None))
        return save(self.connection.send("GET", self._of_version(route), view | {"format": form}).content, path)

    def validate(self, table: "Table | Dataset", **fields: Any) -> "Validation":
        """On another labelled table. It takes `rename`, `exclude`, `group` and `columns`."""
        job = jobs.submit(self.connection, self._of_version("validations"), table, fields).wait()
        return Validation.fetch(self, job.id)

    def validations(self) -> list["Validation"]:
        return [Validation.fetch(self, each["id"]) for each in self.connection.items(self._of_version("validations"))]

    # New versions

    def doubtful_labels(self) -> list[Document]:
        return list(self.connection.call("GET", self._of_version("label-review"))["rows"])

    def revise_labels(self, decisions: Iterable[Document]) -> Dataset:
        """Each has a `row`, and a `label`, `exclude` or `accept`."""
        return Dataset(self.connection.call("POST", self._of_version("label-review"), json={"decisions": [*decisions]}))

    def retrain(self, table: "Table | Dataset", **changes: Any) -> "Model":
        """With this version's job."""
        return trained(jobs.submit(self.connection, address("jobs"), table, self.details["request"] | changes))

    def adopt_threshold(
        self, threshold: float, *, positive_class: str | None = None, reason: str | None = None
    ) -> "Model":
        given = {"threshold": threshold, "positive_class": positive_class, "reason": reason}
        return Model(self.connection, self.connection.call("POST", self._of_version("threshold"), json=given))

    # What serves

    def promote(self, reason: str | None = None, *, alias: str = "champion") -> bool:
        """Whether it now serves. If not, it waits for a second person's approval."""
        given = {"version": self.version, "reason": reason}
        return self.connection.send("PUT", self._of_model("aliases", alias), json=given).status_code == 200

    def approve(self) -> None:
        self.connection.call("POST", self._of_model("aliases", "champion", "approval"), json={"version": self.version})

    def decline(self) -> None:
        self.connection.call("DELETE", self._of_model("aliases", "champion", "approval"))

    def roll_back(self, *, alias: str = "champion") -> "Model":
        """The version that now serves."""
        change = self.connection.call("POST", self._of_model("aliases", alias, "rollback"))
        return Model.fetch(self.connection, self.name, change["version"])

    def retire(self) -> None:
        self.connection.call("PUT", self._of_version("retirement"))

    def reinstate(self) -> None:
        self.connection.call("DELETE", self._of_version("retirement"))

    def delete(self) -> None:
        self.connection.call("DELETE", self._of_version())

    # In use

    def configure(self, *, keep_predictions_days: int | None = None, needs_approval: bool | None = None) -> Document:
        given = present({"keep_predictions_days": keep_predictions_days, "needs_approval": needs_approval})
        return self.connection.call("PUT", self._of_model("settings"), json=given)

    def monitoring(self, since: Day = None, until: Day = None) -> Document:
        return self.connection.call("GET", self._of_model("monitoring"), {"since": since, "until": until})

    def kept_predictions(self, reference: str | None = None) -> list[Document]:
        return self.connection.items(self._of_model("predictions"), reference=reference)

    def export_predictions(self, reference: str | None = None) -> bytes:
        return self.connection.send("GET", self._of_model("predictions.csv"), {"reference": reference}).content

    def erase_predictions(self, reference: str | None = None, *, all: bool = False) -> int:
        asked = {"reference": reference, "all": all}
        return int(self.connection.call("DELETE", self._of_model("predictions"), asked)["erased"])

    def add_outcomes(self, table: Table, *, confirmed: bool = False) -> Document:
        """It has a `reference` column, and the outcome's columns as in training."""
        return self.connection.call(
            "POST", self._of_model("outcomes"), **as_file(table).as_form(confirmed=str(confirmed))
        )

    def update(self, action: Literal["recalibrate", "retrain"], since: Day = None, until: Day = None) -> "Model":
        """A new version, from the patients whose outcomes have come."""
        return trained(self._on_late_outcomes(action, since, until))

    def validate_in_use(self, since: Day = None, until: Day = None) -> "Validation":
        """This version's figures on those patients, whichever version they were asked of."""
        return Validation.fetch(self, self._on_late_outcomes("score", since, until).wait().id)

    # The record system

    def bindings(self) -> Document:
        return self.connection.call("GET", self._of_model("bindings"))

    def suggested_bindings(self) -> Document:
        return self.connection.call("GET", self._of_model("bindings", "suggestions"))

    def bind(self, bindings: Document) -> Document:
        return self.connection.call("PUT", self._of_model("bindings"), json=bindings)

    def assess(self, bundle: Document) -> Document:
        """A FHIR Bundle in, and a RiskAssessment out."""
        return self.connection.call("POST", self._of_model("fhir"), {"version": self.version}, json=bundle)

    def _on_late_outcomes(self, action: str, since: Day, until: Day) -> Job:
        given = {
            "action": action,
            "version": self.version,
            "since": since and str(since),
            "until": until and str(until),
        }
        return Job(self.connection, self.connection.call("POST", self._of_model("updates"), json=given))

    def _of_model(self, *segments: object) -> str:
        return address("models", self.name, *segments)

    def _of_version(self, *segments: object) -> str:
        return self._of_model("versions", self.version, *segments)


@dataclass(frozen=True, repr=False)
class Validation(Judged):
    """A version's figures on another table."""

    model: Model
    path: str
    details: Document

    @classmethod
    def fetch(cls, model: Model, validation_id: str) -> Self:
        path = address("models", model.name, "versions", model.version, "validations", validation_id)
        return cls(model, path, model.connection.call("GET", path))

    def report(self, **view: Any) -> Report:
        return Report(self.model.connection.send("GET", f"{self.path}/report", view).text)

    def recalibrate(self) -> Model:
        """A new version that fits this table."""
        return Model(self.model.connection, self.model.connection.call("POST", f"{self.path}/recalibration"))

    def __repr__(self) -> str:
        return f"<Validation of {self.model.name!r}, version {self.model.version}, on {self.details['dataset_name']!r}>"


def trained(job: Job) -> Model:
    """The version that a job makes."""
    done = job.wait().details
    return Model.fetch(job.connection, done["model"]["name"], done["recalibrated_version"] or done["model"]["version"])
