"""The light install drives the service. `.ci/wheels` installs both and runs this."""

import os
import subprocess
from pathlib import Path

from tests.synthetic import as_csv, clinic

SCRIPT = """
import importlib.util
import app, ml.own, pandas
from maxminus import Bundle, Client

assert not any(map(importlib.util.find_spec, ["torch", "fastapi", "worker"]))
frame = pandas.read_csv("table.csv")
model = Client().train(frame, target="outcome", name="installed")
offline = Bundle(model.export("bundle", "model.zip")).predict(frame)
pandas.testing.assert_frame_equal(offline, model.predict(frame).drop(columns="prediction_id"), atol=1e-5)
assert "Calibration" in model.report().html
print(model.metrics["auroc"].value > 0.7, app.OWN, ml.own.OWN)
"""


def test_the_light_install_is_small_and_does_the_whole_job(shared_embedded, tmp_path):
    light, api = Path(os.environ["LIGHT_INSTALL"]), shared_embedded.api
    assert sum(file.stat().st_size for file in (light / "lib").rglob("*") if file.is_file()) < 500e6
    (tmp_path / "ml").mkdir()
    for name, content in {"app.py": b"OWN = 1", "ml/own.py": b"OWN = 2", "table.csv": as_csv(clinic())}.items():
        (tmp_path / name).write_bytes(content)

    def run(program, *arguments):
        environment = shared_embedded.environment(url=api.url, key=api.key)
        return subprocess.check_output([light / "bin" / program, *arguments], cwd=tmp_path, env=environment, text=True)

    assert run("python", "-c", SCRIPT).endswith("True 1 2\n")
    assert "probability_ill" in run("maxminus", "score", "model.zip", "table.csv")
    assert "240 rows" in run("maxminus", "preview", "table.csv")
    assert "AUROC" in run("maxminus", "models", "show", "installed")
