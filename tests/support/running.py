"""Tapshift as users run it: the command, and the service in a process of its own."""

import io
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass

import httpx
import polars as pl

from tests.support.needs import eventually

COMMAND = [sys.executable, "-m", "tapshift.service"]


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def csv(self):
        """The rows, with ids kept as text."""
        assert self.status == 0, self.err
        places = dict.fromkeys(("stop", "route", "line", "zone", "mode"), pl.String)
        header = self.out.partition("\n")[0].split(",")
        texts = {name: kind for name, kind in places.items() if name in header}
        return pl.read_csv(io.StringIO(self.out), schema_overrides=texts, infer_schema_length=None)

    @property
    def error(self):
        """The one line that a refusal prints."""
        assert self.status != 0, self.out
        assert self.err.count("\n") == 1, self.err
        return self.err


class Service:
    """`tapshift ARGUMENTS` in a subprocess, once it has printed its address."""

    def __init__(self, arguments, log_file, env=None, command=COMMAND):
        self.log_file = log_file
        with log_file.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, *map(str, arguments)],
                stdout=log,
                stderr=subprocess.STDOUT,
                env=os.environ | (env or {}),
            )
        try:
            self.url = eventually(self._printed_url, 120)
        except BaseException:
            self.kill()
            raise
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def _printed_url(self):
        assert self.process.poll() is None, self.log
        match = re.search(r"Tapshift is at (http://\S+)/", self.log)
        return match and match[1]

    @property
    def log(self):
        return self.log_file.read_text()

    def get(self, path, **parameters):
        return self.http.get(path, params=parameters).raise_for_status().json()

    def post_taps(self, taps):
        return self.http.post("/v1/validations", json=taps).raise_for_status().json()

    def stop(self):
        """Terminate, and return the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
