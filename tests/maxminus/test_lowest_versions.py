"""One short pass through every library that we depend on. `.ci/wheels` runs it on the lowest versions allowed."""

import io

import pyarrow
import pyarrow.parquet

from tests.harness.api import ok
from tests.synthetic import PATIENT, as_csv, clinic, hospitals


def test_the_whole_job(running, api, tmp_path):
    parquet = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(hospitals(40)), parquet)
    version = api.train(
        parquet.getvalue(), "lowest", options={"epochs": 2, "cleaning": "bdr"}, site="centre", date="admitted"
    )
    assert version["metrics"]["auroc"]["value"] > 0.6
    assert api.predict("lowest", PATIENT | {"crp": None}, explain=True)["explanation"]
    assert "Calibration" in api.get("/v1/models/lowest/versions/1/report?subgroup=ward").text
    (tmp_path / "other.csv").write_bytes(as_csv(clinic(100, seed=3)))
    running.run("validate", "lowest", tmp_path / "other.csv", "--recalibrate", url=api.url).check_returncode()
    assert len(api.score("lowest", as_csv(clinic(5)), version="2")) == 5
    assert ok(api.get("/openapi.json"))["paths"]
    assert api.delete(f"/v1/datasets/{version['dataset_id']}").status_code == 204


def test_a_network_that_is_exported(shared_embedded):
    options = {"model": "transformer", "epochs": 1}
    assert shared_embedded.api.train(as_csv(clinic(60)), "exported", options=options)["model"] == "transformer"
