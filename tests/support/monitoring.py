"""Real Prometheus and Alertmanager servers, on loopback and with fresh state."""

import subprocess

import httpx
import pytest
import yaml

from tests.support.needs import eventually, free_port, program


class _Server:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        self._process = None

    def _start(self, name, config, *flags):
        config_file, log_file = self.folder / "config.yml", self.folder / "log"
        config_file.write_text(yaml.safe_dump(config))
        command = [program(name), f"--config.file={config_file}", *flags]
        with log_file.open("wb") as log:
            self._process = subprocess.Popen(
                [*command, f"--web.listen-address={self.address}"], stdout=log, stderr=log
            )

        def ready():
            assert self._process.poll() is None, log_file.read_text()
            try:
                return self._get("/-/ready").is_success
            except httpx.TransportError:
                return False

        eventually(ready)

    def _get(self, path, **parameters):
        return httpx.get(self.url + path, params=parameters, trust_env=False, verify=False)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()


class Alertmanager(_Server):
    def start(self, webhook=None):
        """With `webhook`, each notification goes there at once."""
        hooks = [{"url": webhook, "send_resolved": True}] if webhook else []
        route = {"receiver": "all", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"}
        self._start(
            "prometheus-alertmanager",
            {"route": route, "receivers": [{"name": "all", "webhook_configs": hooks}]},
            f"--storage.path={self.folder}",
            "--cluster.listen-address=",
        )
        return self

    def firing(self):
        return self._get("/api/v2/alerts").raise_for_status().json()


class Prometheus(_Server):
    def start(self, config):
        self._start("prometheus", config, f"--storage.tsdb.path={self.folder / 'data'}")
        return self

    def query(self, expression):
        answer = self._get("/api/v1/query", query=expression).json()
        assert answer["status"] == "success", (expression, answer)
        return answer["data"]["result"]

    def rules(self):
        groups = self._get("/api/v1/rules").json()["data"]["groups"]
        return [rule for group in groups for rule in group["rules"]]


@pytest.fixture
def alertmanager(tmp_path):
    """Not yet started."""
    server = Alertmanager(tmp_path / "alertmanager")
    yield server
    server.stop()


@pytest.fixture
def prometheus(tmp_path):
    """Not yet started."""
    server = Prometheus(tmp_path / "prometheus")
    yield server
    server.stop()


def promtool(*arguments, text=None):
    """Run promtool, which must find nothing to say against its input."""
    done = subprocess.run(
        [program("promtool"), *arguments], input=text, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
