"""Postgres as others run it, and as it fails."""

import os
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import yaml

from tests.harness.api import ok, problem
from tests.harness.database import execute
from tests.harness.servers import PASSWORD, PgBouncer, Postgres, postgres_binaries
from tests.needs import need
from tests.synthetic import PATIENT, as_csv, clinic

ROOT = Path(__file__).parents[3]


def test_a_suspended_postgres_gives_503_and_is_then_used_again(scaled):
    with closing(Postgres()) as own:
        scaled.settings |= {"database_url": own.new_database(), "database_timeout_seconds": 2}
        api, _ = scaled.serve(), scaled.worker()
        api.train(as_csv(clinic()), "first")
        own.signal(signal.SIGSTOP)
        try:
            requests = [
                lambda: api.get("/health/ready"),
                lambda: api.get("/v1/models"),
                lambda: api.ask("first", PATIENT),
            ]
            with ThreadPoolExecutor(30) as pool:
                for response in pool.map(lambda request: request(), requests * 10):
                    problem(response, 503, "database_unavailable")
        finally:
            own.signal(signal.SIGCONT)
        ok(api.ask("first", PATIENT))
        api.train(as_csv(clinic()), "second")


def test_the_addresss_own_options_hold_and_another_programs_celery_settings_do_not(scaled, redis, monkeypatch):
    execute(scaled, "CREATE SCHEMA own")
    scaled.settings["database_url"] += "?options=-csearch_path%3Down"
    for name in ("CELERY_BROKER_URL", "CELERY_BROKER_WRITE_URL"):
        monkeypatch.setenv(name, "memory://")
    api = scaled.serve()
    api.submit(api.upload(as_csv(clinic())), "first")
    assert execute(scaled, "SELECT schemaname FROM pg_tables WHERE tablename = 'datasets'") == [("own",)]
    assert redis.messages()


def test_behind_pgbouncer_in_transaction_mode(scaled, postgres):
    need(shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin"), "PgBouncer is not installed")
    with closing(PgBouncer(postgres)) as pooler:
        scaled.settings["database_url"] = scaled.settings["database_url"].replace(
            f":{postgres.port}/", f":{pooler.port}/"
        )
        api, _ = scaled.serve(), scaled.worker()
        dataset_id = api.train(as_csv(clinic()), "pooled")["dataset_id"]
        with ThreadPoolExecutor(6) as pool:
            assert set(pool.map(lambda _: api.get("/v1/models").status_code, range(120))) == {200}
        assert api.predict("pooled", PATIENT)["label"] == "ill"
        assert api.delete(f"/v1/datasets/{dataset_id}").status_code == 204


def test_a_role_that_may_not_create_tables_is_told_so(scaled, postgres):
    postgres.execute(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD.replace('%40', '@')}'")
    execute(scaled, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    refused = scaled.run(
        "serve", "--port", "0", database_url=scaled.settings["database_url"].replace("//maxminus", "//reader")
    )
    assert (refused.returncode, "GRANT CREATE" in refused.stderr, "Traceback" in refused.stderr) == (1, True, False)


def test_databases_that_are_not_in_utf_8(scaled, postgres):
    legacy, latin = (
        scaled.serve(database_url=postgres.new_database(f"TEMPLATE template0 ENCODING '{name}'"))
        for name in ("SQL_ASCII", "LATIN1")
    )
    dataset = legacy.upload(as_csv(clinic(60) | {"年龄": [1] * 60}), name="糖尿病")
    assert ok(legacy.get(f"/v1/datasets/{dataset['id']}")) == dataset
    problem(latin.post("/v1/datasets", files={"file": ("糖尿病.csv", as_csv(clinic(60)))}), 422, "wrong_encoding")


def test_the_manuals_backup_works_with_the_compose_file(scaled, postgres, tmp_path):
    """Docker is stood in for by a script that runs a command as the compose file's Postgres container would."""
    user = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["postgres"]["environment"][
        "POSTGRES_USER"
    ]
    docker = tmp_path / "docker"
    docker.write_text('#!/bin/sh\n[ "$1 $2 $3 $4" = "compose exec -T postgres" ] && shift 4 && exec "$@"\n')
    docker.chmod(0o755)
    inside = {"PGHOST": "127.0.0.1", "PGPORT": str(postgres.port), "PGPASSWORD": PASSWORD.replace("%40", "@")}
    inside["PATH"] = f"{tmp_path}:{postgres_binaries()}:{os.environ['PATH']}"
    dump, restore = re.findall(r"^docker compose exec .*", (ROOT / "docs/operations.md").read_text(), re.M)

    postgres.execute(f"CREATE DATABASE {user}")
    api = scaled.serve(database_url=postgres.url(user))
    dataset = api.upload(as_csv(clinic()))
    subprocess.run(dump, shell=True, check=True, cwd=tmp_path, env=inside)
    api.server.kill()
    postgres.execute(f"DROP DATABASE {user} WITH (FORCE)")
    postgres.execute(f"CREATE DATABASE {user}")
    subprocess.run(restore, shell=True, check=True, cwd=tmp_path, env=inside)
    assert ok(scaled.serve(database_url=postgres.url(user)).get(f"/v1/datasets/{dataset['id']}")) == dataset
