"""Private Postgres and Redis servers, from the installed binaries."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
import redis

from tests.harness.waiting import until

PASSWORD = "p%40ss-for-tests"  # The % has broken Alembic's configuration before.
_AS_OTHER_USER = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}  # Postgres refuses to run as root.


def postgres_binaries():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), *filter(None, [shutil.which("initdb")])]
    return Path(found[0]).resolve().parent if found else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def give_to_postgres(folder):
    if _AS_OTHER_USER:
        shutil.chown(folder, "nobody")


def fill(file):
    """Take all that is left of its disk."""
    with file.open("ab", buffering=0) as filler, suppress(OSError):
        while filler.write(bytes(2**20)):
            pass


class Postgres:
    def __init__(self):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="maxminus-postgres-"))
        give_to_postgres(self.folder)
        (self.folder / "password").write_text(PASSWORD.replace("%40", "@"))
        self.run("initdb", "--no-sync", "--encoding=UTF8", "--locale=C", "--username=maxminus", "--auth=password",
                 f"--pwfile={self.folder}/password", f"{self.folder}/data")  # fmt: skip
        self.start()

    def run(self, program, *arguments, **options):
        command = [postgres_binaries() / program, *arguments]
        return subprocess.run(command, check=True, capture_output=True, **_AS_OTHER_USER, **options).stdout

    def start(self):
        settings = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self.run("pg_ctl", "start", "--wait", "-D", f"{self.folder}/data", "-l", f"{self.folder}/log", "-o", settings)

    def stop(self, mode="fast"):
        self.run("pg_ctl", "stop", "--wait", f"--mode={mode}", "-D", f"{self.folder}/data")

    def signal(self, number):
        """To all of its processes."""
        server = psutil.Process(int((self.folder / "data/postmaster.pid").read_text().split()[0]))
        server.send_signal(number)
        for process in server.children():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def url(self, database):
        return f"postgresql://maxminus:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def autovacuum(self, setting):
        self.execute(f"ALTER SYSTEM SET autovacuum = {setting}")
        self.execute("SELECT pg_reload_conf()")

    def new_database(self, options=""):
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def close(self):
        with suppress(subprocess.CalledProcessError):
            self.stop()
        shutil.rmtree(self.folder)


class PgBouncer:
    def __init__(self, postgres):
        self.port, settings, users = free_port(), postgres.folder / "pgbouncer.ini", postgres.folder / "users"
        users.write_text(f'"maxminus" "{PASSWORD.replace("%40", "@")}"\n')
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {self.port}\nunix_socket_dir =\nauth_type = plain\nauth_file = {users}\n"
            "pool_mode = transaction\ndefault_pool_size = 3\n"
        )
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        self.process = subprocess.Popen([program, "--quiet", settings], **_AS_OTHER_USER)
        until(self._answers)

    def _answers(self):
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port))

    def close(self):
        self.process.kill()
        self.process.wait()


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://:for-tests@127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = [
            "redis-server",
            "--port",
            str(self.port),
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            "--requirepass",
            "for-tests",
        ]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        until(self._answers)

    def _answers(self):
        with suppress(redis.ConnectionError), redis.from_url(self.url) as client:
            return client.ping()

    def messages(self):
        with redis.from_url(self.url) as client:
            return client.lrange("maxminus", 0, -1)

    def close(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
