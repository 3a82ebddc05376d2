"""Disks that fill, temporary folders that vanish, and a database file that is emptied."""

import gzip
import select
import shutil
import socket
import sqlite3
import subprocess
from contextlib import ExitStack, closing, suppress

import numpy as np
import psutil
import pytest

from app.core.settings import Settings
from app.db import room
from app.db.opening import open_database
from ml.messages import ExplainedError
from tests.app.db.test_storage import FORMAT_1
from tests.harness.api import ok, problem
from tests.harness.database import count, execute
from tests.harness.servers import fill, give_to_postgres
from tests.harness.waiting import until
from tests.synthetic import PATIENT, as_csv, clinic

MEGABYTE = 2**20


def incompressible(megabytes, seed=0):
    text = np.random.default_rng(seed).bytes(int(megabytes * MEGABYTE)).hex().encode()
    return b"notes,n\n" + b"".join(text[at : at + 20_000] + b",1\n" for at in range(0, len(text), 20_000))


def upload(api, data):
    return api.post("/v1/datasets", files={"file": ("large.csv", data)})


@pytest.fixture
def small_disk(postgres):
    folder = postgres.folder / "small"
    folder.mkdir(exist_ok=True)
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m,mode=700", "tmpfs", folder], capture_output=True)
    if mounted.returncode:
        pytest.skip("Mounting a small disk needs root")
    postgres.autovacuum("off")  # While it reads a table, deleted rows stay, and their room comes back only later.
    yield folder
    postgres.autovacuum("on")
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(params=["embedded", "scaled"])
def cramped(request, small_disk, postgres):
    """A service on 40 MB, with a model named `first`."""
    deployment = request.getfixturevalue(request.param)
    if request.param == "scaled":
        give_to_postgres(small_disk)
        postgres.execute(f"CREATE TABLESPACE small LOCATION '{small_disk}'")
        url = deployment.settings["database_url"] = postgres.new_database("TABLESPACE small")
        deployment.worker()
    else:
        deployment.settings["data_dir"] = deployment.data_dir = small_disk
    deployment.api = deployment.serve()
    deployment.api.train(as_csv(clinic()), "first")
    yield deployment
    if request.param == "scaled":
        postgres.execute(f"DROP DATABASE {url.rsplit('/')[-1]} WITH (FORCE)")
        postgres.execute("DROP TABLESPACE small")


def test_uploads_leave_room_for_predictions_and_deleting_gives_it_back(cramped, small_disk):
    api, free = cramped.api, shutil.disk_usage(small_disk).free
    problem(upload(api, incompressible(45)), 507, "storage_full")
    assert shutil.disk_usage(small_disk).free > free - 2 * MEGABYTE

    stored = []
    for megabytes in (12, 2, 0.2):
        while (response := upload(api, incompressible(megabytes, seed=len(stored)))).status_code == 201:
            stored.append(response.json()["id"])
        problem(response, 507, "storage_full")
    assert shutil.disk_usage(small_disk).free > 3 * MEGABYTE
    assert count(cramped, "datasets") == 1 + len(stored) > 2
    for _ in range(300):
        ok(api.ask("first", PATIENT))
    ok(api.get("/health/ready"))
    for dataset_id in stored:
        assert api.delete(f"/v1/datasets/{dataset_id}").status_code == 204
    assert shutil.disk_usage(small_disk).free > free - 3 * MEGABYTE
    api.train(as_csv(clinic()), "afterwards")


def test_on_a_disk_that_something_else_has_filled_the_service_starts_and_deletes(cramped, small_disk):
    api = cramped.api
    dataset = api.upload(incompressible(12))
    fill(small_disk / "filler")
    problem(upload(api, incompressible(1)), 507, "storage_full")
    answers = [api.ask("first", PATIENT).status_code for _ in range(100)]
    assert set(answers) <= {200, 507}
    if "broker_url" in cramped.settings:
        assert set(answers) == {200}
    else:
        problem(api.get("/health/ready"), 503, "storage_full")

    api.server.kill()
    api = cramped.serve()
    assert api.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    ok(api.ask("first", PATIENT))
    assert shutil.disk_usage(small_disk).free > 5 * MEGABYTE
    if "broker_url" not in cramped.settings:
        until((small_disk / "maxminus.reserve").exists)  # For the next time.


def test_the_reserve_can_be_given_up_when_postgres_has_no_room_for_its_own_catalogue(postgres, small_disk, tmp_path):
    give_to_postgres(small_disk)
    postgres.execute(f"CREATE TABLESPACE tight LOCATION '{small_disk}'")
    url = postgres.new_database("TABLESPACE tight")
    with ExitStack() as stack:
        stack.callback(postgres.execute, "DROP TABLESPACE tight")
        stack.callback(postgres.execute, f"DROP DATABASE {url.rsplit('/')[-1]} WITH (FORCE)")
        engine = open_database(Settings(data_dir=tmp_path, database_url=url))
        stack.callback(engine.dispose)
        # While it reads, the catalogue keeps its old rows, and sooner or later needs another page.
        reader = stack.enter_context(engine.connect().execution_options(isolation_level="REPEATABLE READ"))
        reader.exec_driver_sql("SELECT count(*) FROM datasets")
        for _ in range(60):
            room.keep_reserve(engine)
            fill(small_disk / "filler")
            room.give_way(engine)
            assert shutil.disk_usage(small_disk).free > 5 * MEGABYTE
            (small_disk / "filler").unlink()


def test_a_database_of_format_1_also_shrinks(embedded):
    (embedded.folder / "old").write_bytes(gzip.decompress((FORMAT_1 / "database.sqlite3.gz").read_bytes()))
    embedded.run("restore", "old").check_returncode()
    api, file = embedded.serve(), embedded.data_dir / "maxminus.sqlite3"
    before = file.stat().st_size
    api.delete(f"/v1/datasets/{api.upload(incompressible(10))['id']}").raise_for_status()
    assert file.stat().st_size < before + MEGABYTE


def test_a_deletion_that_was_cut_short_is_finished_by_the_sweep(embedded):
    api = embedded.serve()
    api.upload(incompressible(3))
    execute(embedded, "DELETE FROM datasets")
    execute(embedded, "UPDATE blobs SET created_at = '2020-01-01 00:00:00'")
    until(lambda: not count(embedded, "blob_chunks"))


def test_no_upload_touches_the_temporary_folder_and_losing_that_folder_stops_nothing(embedded, monkeypatch):
    temporary = embedded.folder / "temporary"
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    api = embedded.serve()
    with socket.create_connection((api.base_url.host, api.base_url.port)) as connection:
        connection.sendall(
            f"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {api.key}\r\n".encode()
            + b"Content-Length: 90000000\r\nContent-Type: multipart/form-data; boundary=x\r\n\r\n"
            + b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
            + b"a,b\n" * 10_000_000  # Far more than the sockets hold, so the server has taken most of it.
        )
        descriptors = f"/proc/{api.server.pid}/fd"
        assert str(temporary) not in subprocess.run(["ls", "-l", descriptors], capture_output=True, text=True).stdout
    api.train(as_csv(clinic(60)), "before", options={"model": "trees"})
    shutil.rmtree(temporary)
    api.train(as_csv(clinic(60)), "after", options={"model": "trees"})

    (reader,) = (each for each in psutil.Process(api.server.pid).children() if "app.isolated" in each.cmdline())
    reader.kill()
    until(lambda: upload(api, as_csv(clinic(60))).status_code == 201)


def test_uploads_in_memory_are_bounded_by_what_has_come(embedded):
    api = embedded.serve(max_megabytes=1)
    start = (
        f"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {api.key}\r\n".encode()
        + b"Content-Length: 1040000\r\nContent-Type: multipart/form-data; boundary=x\r\n\r\n"
        + b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
    )
    with ExitStack() as stack:
        stalled = [
            stack.enter_context(socket.create_connection((api.base_url.host, api.base_url.port))) for _ in range(5)
        ]
        for connection in stalled:
            connection.sendall(start)
        ok(upload(api, incompressible(0.2)), 201)
        for connection in stalled:
            with suppress(ConnectionError):  # The one that is refused may be cut off.
                connection.sendall(b"1" * 1_000_000)
        # There is room for four. Which of the five is refused depends on the order in which they are read.
        answered = until(lambda: select.select(stalled, [], [], 0)[0])
        answer = answered[0].recv(4096)
        assert answer.startswith(b"HTTP/1.1 429")
        assert b"retry-after" in answer
    until(lambda: upload(api, incompressible(0.2)).status_code == 201)


@pytest.mark.parametrize("mishap", ["emptied", "removed", "without tables"])
def test_a_lost_database_is_not_replaced_by_a_blank_one(embedded, mishap):
    embedded.settings["admin_key"] = None
    api, file = embedded.serve(), embedded.data_dir / "maxminus.sqlite3"
    api.upload(as_csv(clinic(60)))
    embedded.run("backup", "backup").check_returncode()
    api.server.terminate()
    file.write_bytes(b"")
    if mishap == "removed":
        file.unlink()
    elif mishap == "without tables":
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("VACUUM")

    refused = embedded.run("serve", "--port", "0")
    assert (refused.returncode, "maxminus restore" in refused.stderr) == (1, True), refused.stderr
    embedded.run("restore", "backup").check_returncode()
    restored = embedded.serve()
    assert (restored.key, ok(restored.get("/v1/datasets"))["total"]) == (api.key, 1)


def test_a_database_that_cannot_be_used_says_why(tmp_path, monkeypatch):
    settings, file = Settings(data_dir=tmp_path), tmp_path / "maxminus.sqlite3"
    engine = open_database(settings)
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    engine.dispose()
    with pytest.raises(ExplainedError, match="A later release"):
        open_database(settings)
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / file.name).write_bytes(b"not a database" * 100)
    with pytest.raises(ExplainedError, match="not a database"):
        open_database(Settings(data_dir=tmp_path / "other"))
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(ExplainedError, match=r"3\.35 is needed"):
        open_database(settings)
