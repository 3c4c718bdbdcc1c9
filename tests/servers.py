"""`fastrec serve` as a real process on loopback, for tests."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

import fastrec as fr

PATIENCE = 90  # seconds; a cap for a busy machine, and no measure of speed


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class Server:
    def __init__(self, process, log_file, token):
        self.process, self.log_file = process, log_file
        eventually(lambda: "serving on" in self.log or process.poll() is not None)
        assert process.poll() is None, self.log
        self.port = int(re.search(r"serving on \S+:(\d+)", self.log)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.client = self.new_client()
        self.get, self.post = self.client.get, self.client.post

    def new_client(self):
        return httpx.Client(
            base_url=self.url, headers=self.headers, timeout=PATIENCE, trust_env=False
        )

    @property
    def log(self):
        return self.log_file.read_text()

    def recommend(self, **query):
        response = self.post("/recommend", json=query)
        assert response.status_code == 200, response.text
        return response.json()

    def metric(self, name):
        return float(re.search(rf"^{re.escape(name)} (\S+)$", self.get("/metrics").text, re.M)[1])

    @property
    def workers(self):
        pid = self.process.pid
        return [*map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


@contextmanager
def running(folder, *arguments, token=""):
    """Its temporary files go to the folder's `tmp`."""
    (folder / "tmp").mkdir(exist_ok=True)
    environment = os.environ | {
        "PYTHONPATH": str(Path(fr.__file__).parents[1]),
        "FASTREC_TOKEN": token,
        "TMPDIR": str(folder / "tmp"),
    }
    command = [sys.executable, "-m", "fastrec", "serve", *map(str, arguments), "--port", "0"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True
        )
    try:
        server = Server(process, folder / "log", token)
        with server.client:
            yield server
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
