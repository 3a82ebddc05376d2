"""The broker, the database, the disk and the network all fail, and nothing accepted is lost."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.core.broker import Broker
from app.core.settings import Settings
from tests.harness.api import ok, problem
from tests.harness.database import connection_to, count, execute
from tests.harness.servers import Postgres
from tests.harness.waiting import until
from tests.synthetic import PATIENT, as_csv, clinic
from tests.worker.test_workers import start_slow_job


def test_without_workers_jobs_wait_and_say_so_up_to_a_limit(scaled, redis):
    api = scaled.serve(max_queued_jobs=2)
    dataset = api.upload(as_csv(clinic()))
    kept, cancelled = api.submit(dataset, "kept"), api.submit(dataset, "cancelled")
    assert "no worker" in api.job(kept)["progress"]["stage"]
    refusal = api.post("/v1/jobs", json={"dataset_id": dataset["id"], "target": "outcome", "name": "third"})
    problem(refusal, 429, "queue_full")
    assert int(refusal.headers["retry-after"]) > 0
    assert ok(api.post(f"/v1/jobs/{cancelled['id']}/cancel"))["status"] == "cancelled"

    broker = Broker(Settings(broker_url=redis.url))
    for _ in range(3):
        broker.send(kept["id"])
    broker.celery.close()
    scaled.worker()
    scaled.worker()
    assert api.succeeded(kept)["attempt"] == 1
    until(lambda: not redis.messages())
    assert (api.job(cancelled)["attempt"], count(scaled, "model_versions")) == (0, 1)


def test_redis_frozen_down_or_restarted_empty(scaled, redis):
    api, worker = scaled.serve(), scaled.worker()
    dataset = {"id": api.train(as_csv(clinic()), "first")["dataset_id"]}
    redis.process.send_signal(signal.SIGSTOP)
    jobs = [api.submit(dataset, "while frozen")]
    redis.close()
    jobs.append(api.submit(dataset, "while down"))
    assert api.predict("first", PATIENT)["label"] == "ill"
    assert (api.get("/health/ready").status_code, ok(api.get("/v1/status"))["broker_reachable"]) == (200, False)
    redis.start()
    assert [api.succeeded(job)["attempt"] for job in jobs] == [1, 1]

    worker.terminate()
    job = api.submit(dataset, "forgotten")
    assert api.predict("first", PATIENT)["label"] == "ill"
    redis.close()
    redis.start()
    scaled.worker()
    api.succeeded(job)


def test_postgres_restarted_in_mid_job(scaled):
    own = Postgres()
    try:
        scaled.settings["database_url"] = own.new_database()
        api, _ = scaled.serve(), scaled.worker()
        job = start_slow_job(api)
        own.stop()
        problem(api.get("/health/ready"), 503, "database_unavailable")
        ok(api.get("/health/live"))
        own.start()
        api.succeeded(job)
        assert api.versions("slow") == [1]
    finally:
        own.close()


def test_replicas_start_at_once_and_follow_each_other(scaled):
    servers = [scaled.start("serve", "--port", "0") for _ in range(2)]
    workers = [scaled.start("worker") for _ in range(2)]
    first, second = map(scaled.connect, servers)
    dataset = first.upload(as_csv(clinic()))
    # With the name locked, both jobs finish and wait. They then register at the same moment.
    execute(scaled, "INSERT INTO models VALUES ('shared', 0, now())")
    with connection_to(scaled) as connection:
        connection.exec_driver_sql("SELECT * FROM models FOR UPDATE")
        jobs = [api.submit(dataset, "shared") for api in (first, second)]
        until(
            lambda: (
                count(scaled, "pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE 'INSERT INTO models%'")
                == 2
            )
        )
    assert {second.succeeded(job)["model"]["version"] for job in jobs} == {1, 2}
    for worker in workers:
        worker.wait_for("Succeeded")

    assert ok(second.ask("shared", PATIENT))["version"] == 1
    ok(first.put("/v1/models/shared/aliases/champion", json={"version": 2}))
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: ok(second.ask("shared", PATIENT)), range(40)))
    assert {answer["version"] for answer in answers} == {2}
    assert {answer["id"] for answer in answers} <= {each for (each,) in execute(scaled, "SELECT id FROM audit_entries")}


def test_a_client_that_disconnects_in_mid_upload_leaves_nothing(running, api):
    before = count(running, "datasets"), count(running, "blobs")
    with socket.create_connection((api.base_url.host, api.base_url.port)) as connection:
        connection.sendall(
            f"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {api.key}\r\n".encode()
            + b"Content-Length: 1000000\r\nContent-Type: multipart/form-data; boundary=x\r\n\r\n"
            + b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\na,b\n1,2\n'
        )
    api.server.wait_for('"POST /v1/datasets".*"status": 400')
    assert (count(running, "datasets"), count(running, "blobs")) == before


def test_a_corrupt_bundle_is_caught_by_its_checksum(running, api):
    api.train(as_csv(clinic()), "corrupt")
    own = "blob_id = (SELECT bundle_id FROM model_versions WHERE name = 'corrupt')"
    damaged = bytearray(execute(running, f"SELECT data FROM blob_chunks WHERE {own}")[0][0])
    damaged[900] ^= 1
    execute(running, f"UPDATE blob_chunks SET data = :data WHERE {own}", data=bytes(damaged))
    problem(api.ask("corrupt", PATIENT), 500, "checksum_mismatch")
    problem(api.get("/v1/models/corrupt/versions/1/bundle"), 500, "checksum_mismatch")


@pytest.mark.parametrize("running", ["embedded"], indirect=True)
def test_a_second_serve_on_one_folder_is_refused(running, api):
    second = running.run("serve", "--port", "0")
    assert (second.returncode, "Another `maxminus serve`" in second.stderr) == (1, True)
    ok(api.get("/health/ready"))
