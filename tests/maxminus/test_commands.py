"""The commands, the demo and the compose file."""

import json
import re
import shutil
import stat
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml

from tests.charts import BINDINGS, bundle, of_the_usual_patient
from tests.harness.api import ok, read_scores, without_receipt
from tests.harness.deployment import Deployment
from tests.harness.servers import free_port
from tests.needs import need
from tests.synthetic import PATIENT, as_csv, clinic

ROOT = Path(__file__).parents[2]
SECRETS = {"POSTGRES_PASSWORD": "a", "REDIS_PASSWORD": "b", "MAXMINUS_ADMIN_KEY": "c"}


def test_the_version(tmp_path):
    assert Deployment(tmp_path).run("--version").stdout == f"maxminus {version('maxminus')}\n"


def test_the_commands_find_the_first_key_and_do_the_whole_job(tmp_path):
    (tmp_path / "app.py").write_text("raise SystemExit('a file of the user shadowed the package')")
    (tmp_path / "my table.csv").write_bytes(as_csv(clinic()))
    with Deployment(tmp_path, admin_key=None) as deployment:
        api = deployment.serve()
        assert stat.S_IMODE((deployment.data_dir / "admin.key").stat().st_mode) == 0o600
        assert api.key not in deployment.logs

        def run(*arguments):
            return deployment.run(*arguments, url=api.url)

        refused = run("train", "my table.csv", "--target", "outcom")
        assert (refused.returncode, "Did you mean 'outcome'?" in refused.stderr) == (1, True)
        assert ok(api.get("/v1/datasets"))["total"] == 0
        trained = run("train", "my table.csv", "--target", "outcome", "--exclude", "ward", "--option", "model=logistic")
        assert re.search(r"Patients: .*my-table, version 1.*from 3 features.*AUROC +0\.8", trained.stdout, re.S), (
            trained
        )
        lines = read_scores(run("predict", "my-table", "my table.csv").stdout.encode())
        assert "100%" in trained.stderr
        assert without_receipt(lines) == without_receipt(api.score("my-table", as_csv(clinic())))

        client = deployment.client(api.url, run("keys", "create", "ward 7", "--role", "predict").stdout.strip())
        assert client.predict("my-table", PATIENT)["label"] == "ill"
        assert re.search(r"ward 7 +predict", run("keys", "list").stdout)
        run("keys", "revoke", "ward 7")
        assert client.ask("my-table", PATIENT).status_code == 401


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["keys", "list"], {"url": f"http://127.0.0.1:{free_port()}"}, "No service answers"),
        (["keys", "list"], {"admin_key": None}, "There is no key"),
        (["worker"], {}, "MAXMINUS_BROKER_URL"),
        (["worker"], {"broker_url": f"redis://127.0.0.1:{free_port()}"}, "MAXMINUS_DATABASE_URL"),
        (["serve"], {"max_rows": "many"}, "MAXMINUS_MAX_ROWS"),
        (["serve", "--port", "0"], {"database_url": "nonsense"}, "MAXMINUS_DATABASE_URL"),
    ],
    ids=range(6),
)
def test_a_command_that_cannot_run_says_why(embedded, arguments, settings, cause):
    result = embedded.run(*arguments, **settings)
    assert (result.returncode, cause in result.stderr, "Traceback" in result.stderr) == (1, True, False), result.stderr


def test_the_demo_trains_predicts_and_keeps_serving(embedded):
    api = embedded.connect(embedded.start("demo", "--port", "0"), seconds=600)
    assert "Predicted: yin deficiency with heat" in api.server.log
    assert ok(api.get("/v1/models/wisconsin"))["metrics"]["auroc"]["value"] > 0.98


def compose_config(environment):
    candidates = (["docker", "compose"], ["docker-compose"])
    usable = [
        each
        for each in candidates
        if shutil.which(each[0]) and not subprocess.run([*each, "version"], capture_output=True).returncode
    ]
    command = [
        *need(usable, "Docker Compose is not installed")[0],
        "--env-file",
        environment,
        *("--file", "docker-compose.yml", "--file", "docker-compose.gpu.yml"),
        "config",
    ]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_the_compose_file_has_no_default_password_and_publishes_only_the_api_on_loopback(tmp_path):
    for absent in (*SECRETS, None):
        (tmp_path / "env").write_text("".join(f"{name}={value}\n" for name, value in SECRETS.items() if name != absent))
        result = compose_config(tmp_path / "env")
        assert bool(result.returncode) == bool(absent), result.stderr
    services = yaml.safe_load(result.stdout)["services"]
    assert {name for name, service in services.items() if "ports" in service} == {"api"}
    assert "127.0.0.1" in str(services["api"]["ports"])
    assert all("healthcheck" in service for service in services.values())
    assert [name for name, service in services.items() if "nvidia" in str(service)] == ["worker"]
    assert sorted(services) == ["api", "postgres", "redis", "worker"]


def test_the_compose_files_commands_work_as_plain_processes(scaled):
    services, port = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"], str(free_port())
    assert {
        name for name in services["api"]["environment"] if name.endswith(("_URL", "_KEY"))
    } <= scaled.environment().keys()

    def local(command):
        return [part.replace("8000", port).replace("0.0.0.0", "127.0.0.1") for part in command]

    def is_healthy(service):
        program, *arguments = local(services[service]["healthcheck"]["test"][1:])
        return not subprocess.run(
            [scaled.command.with_name(program), *arguments], env=scaled.environment(), capture_output=True
        ).returncode

    assert not is_healthy("api")
    api = scaled.connect(scaled.start(*local(services["api"]["command"])[1:]))
    assert not is_healthy("worker")
    scaled.start(*services["worker"]["command"][1:])
    api.train(as_csv(clinic()), "composed")
    assert (is_healthy("api"), is_healthy("worker")) == (True, True)


def test_a_models_life_by_the_commands(shared_embedded):
    running, api = shared_embedded, shared_embedded.api
    later = clinic(seed=7)
    files = {
        "life.csv": as_csv(clinic() | {"score": [age // 10 for age in clinic()["age"]]}),
        "later.csv": as_csv({"reference": later.pop("record_no")} | later),
        "bindings.json": json.dumps(BINDINGS).encode(),
        "chart.json": json.dumps(bundle(*of_the_usual_patient())).encode(),
    }
    for name, content in files.items():
        (running.folder / name).write_bytes(content)

    def run(line, **settings):
        result = running.run(*line.split(), **{"url": api.url, "key": api.key} | settings)
        assert result.returncode == 0, result.stderr
        return result.stdout

    run("access create-project commanded")
    own = {"key": run("keys create commander --role train --project commanded --expires 2999-01-01").strip()}
    for line, expected in (
        ("train life.csv --target outcome --option model=logistic --compare-with score", "score"),
        ("revise life --exclude 3 --train", "life, version 2"),
        ("threshold life 0.2", "life, version 3"),
        ("compare life --version 3 --against 1", "Difference"),
        ("export life word -o report.docx", ""),
        ("models bindings life --set bindings.json", "1988-5"),
        ("models settings life --needs-approval --keep-predictions-days 9", "True"),
        ("models promote life 3 --reason Better", "waits for a second person"),
        ("predict life later.csv", "probability_ill"),
        ("models outcomes life later.csv", "240 outcomes are judged"),
        ("models update life score --version 2", "on 240 rows"),
        ("models kept life --reference R7-00001", "R7-00001"),
        ("models erase life --all", "Erased: 240"),
        ("models assess life chart.json", "RiskAssessment"),
    ):
        assert expected in run(line, **own), line
    assert "Version 3 serves" in run("models approve life 3", project="commanded")
    assert "Version 1 serves" in run("models rollback life", **own)
    assert "life" not in run("models list").split()
    asked = running.run("interview", "life", url=api.url, typed="old\n85\n\n\n\n", **own)
    assert re.search(r"age .*not a finite number.*age .*(Predicted: ill|No prediction)", asked.stdout, re.S), asked
