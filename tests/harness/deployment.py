"""The service as users run it: `maxminus` commands in processes of their own."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.harness.api import Api
from tests.harness.waiting import until

KEY = "mm_admin-key-for-tests"
COMMAND = Path(sys.executable).with_name("maxminus")


class Process:
    def __init__(self, command, environment, log, cwd):
        self.log_file = log
        with log.open("wb") as output:
            self.popen = subprocess.Popen(
                command, env=environment, stdout=output, stderr=output, stdin=subprocess.DEVNULL, cwd=cwd
            )
        self.pid = self.popen.pid

    @property
    def log(self):
        return self.log_file.read_text()

    def wait_for(self, pattern, seconds=120):
        def found():
            has_ended = self.popen.poll() is not None
            match = re.search(pattern, self.log)
            assert match or not has_ended, self.log
            return match

        return until(found, seconds)

    def descendants(self):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.pid).children(recursive=True)
        return []

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def terminate(self):
        self.popen.terminate()
        return self.popen.wait(60)


class Deployment:
    DEFAULTS = {}

    def __init__(self, folder, command=COMMAND, **settings):
        self.folder, self.command, self.processes, self.clients = Path(folder), command, [], []
        self.data_dir = self.folder / "data"
        self.settings = {"data_dir": self.data_dir, "admin_key": KEY, **self.DEFAULTS, **settings}

    def environment(self, **settings):
        own = {f"MAXMINUS_{name.upper()}": str(value) for name, value in (self.settings | settings).items() if value}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("MAXMINUS_")}
        return inherited | own

    def start(self, *arguments, **settings):
        log = self.folder / f"{len(self.processes)}-{arguments[0]}.log"
        self.processes.append(Process([self.command, *arguments], self.environment(**settings), log, self.folder))
        return self.processes[-1]

    def run(self, *arguments, typed="", **settings):
        command = [self.command, *map(str, arguments)]
        return subprocess.run(
            command,
            env=self.environment(**settings),
            cwd=self.folder,
            input=typed,
            capture_output=True,
            text=True,
            timeout=600,
        )

    def serve(self, **settings):
        return self.connect(self.start("serve", "--port", "0", **settings))

    def connect(self, server, seconds=120):
        url = server.wait_for(r"serving at (http://[\d.:]+)", seconds)[1]
        api = self.client(url, self.settings["admin_key"] or (self.data_dir / "admin.key").read_text().strip())
        api.server = server
        api.get("/health/ready").raise_for_status()
        return api

    def client(self, url, key):
        self.clients.append(Api(url, key))
        return self.clients[-1]

    def worker(self, **settings):
        worker = self.start("worker", **settings)
        worker.wait_for("is ready")
        return worker

    @property
    def logs(self):
        return "".join(process.log for process in self.processes)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self.clients:
            client.close()
        for process in self.processes:
            descendants = process.descendants() if process.popen.poll() is None else []
            process.kill()
            for descendant in descendants:
                with suppress(psutil.NoSuchProcess):
                    descendant.kill()
