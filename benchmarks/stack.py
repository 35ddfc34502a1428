"""Compose's services as plain processes on loopback, from the files in `deploy/`.

Only addresses and folders are changed, and Alertmanager's receivers get a webhook. Grafana is left
out. The simulated city keeps Lisbon's hours, so run this while its metro does.
"""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import yaml
from confluent_kafka.admin import AdminClient

from tests.support.broker import fetch_jars
from tests.support.needs import ROOT, eventually, free_port, program
from tests.support.receiver import Receiver

DEPLOY = ROOT / "deploy"
PROGRAMS = {"prometheus": "prometheus", "alertmanager": "prometheus-alertmanager"}
CLUSTER_ID = "dGFwc2hpZnQtc3RhY2stMQ"


class Stack(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.secrets = {
            name: secrets.token_hex(24)
            for name in ("TAPSHIFT_TOKEN", "TAPSHIFT_READ_TOKEN", "GRAFANA_PASSWORD")
        }
        command = [
            program("docker-compose"),
            "--env-file",
            os.devnull,
            "config",
            "--format",
            "json",
        ]
        self.compose = json.loads(subprocess.check_output(command, cwd=DEPLOY, env=self.secrets))
        self.addresses = {
            name: f"127.0.0.1:{free_port()}"
            for name in ("kafka", "controller", "tapshift", "prometheus", "alertmanager")
        }

    def local(self, text, service):
        """With a container's addresses and paths as they are here."""
        text = re.sub(
            r"\b(kafka|tapshift|alertmanager):\d{4}\b", lambda m: self.addresses[m[1]], text
        )
        mounts = {"/run/secrets": self.folder / "secrets"}
        for volume in self.compose["services"][service].get("volumes", ()):
            kind = "volume" if volume["type"] == "volume" else "config"
            mounts[volume["target"]] = self.folder / kind / Path(volume["source"]).name
            mounts[volume["target"]].mkdir(parents=True, exist_ok=True)
        return re.sub(rf"(?<![\w/])({'|'.join(mounts)})\b", lambda m: str(mounts[m[1]]), text)

    def start(self, service, command, variables=None):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = {"PATH": path, "TMPDIR": str(self.folder)} | (variables or {})
        with (self.folder / f"{service}.log").open("ab") as log:
            process = subprocess.Popen(command, env=variables, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def start_kafka(self):
        """The image turns each KAFKA_ variable into a property."""
        given = self.compose["services"]["kafka"]["environment"]
        text = "".join(
            f"{name.removeprefix('KAFKA_').lower().replace('_', '.')}={value}\n"
            for name, value in given.items()
        )
        text = text.replace("//:9092", "//kafka:9092")
        text = re.sub(r"(localhost)?:9093", self.addresses["controller"], text)
        (properties := self.folder / "server.properties").write_text(self.local(text, "kafka"))
        java = [program("java"), "-Xmx512m", "-cp", f"{fetch_jars()}/*"]
        storage = ["kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", properties]
        assert self.start("kafka", [*java, *storage]).wait() == 0
        self.start("kafka", [*java, "kafka.Kafka", properties])

    def start_tapshift(self, service):
        """As the image runs it: the Dockerfile's variables, then Compose's."""
        described, dockerfile = self.compose["services"][service], DEPLOY / "Dockerfile"
        variables = dict(re.findall(r"(TAPSHIFT_\w+)=(\S+)", dockerfile.read_text()))
        variables |= described.get("environment") or {}
        variables = {name: self.local(value, service) for name, value in variables.items()}
        host, port = self.addresses["tapshift"].split(":")
        command = [*(described["entrypoint"] or ["tapshift"]), *(described["command"] or ["serve"])]
        command = [self.local(part.replace("$$", "$"), service) for part in command]
        return self.start(
            service, command, variables | {"TAPSHIFT_HOST": host, "TAPSHIFT_PORT": port}
        )

    def start_monitor(self, service, receiver):
        described, config = self.compose["services"][service], self.folder / "config" / service
        shutil.copytree(DEPLOY / service, config)
        (self.folder / "secrets").mkdir(exist_ok=True)
        for secret in described.get("secrets", ()):
            variable = self.compose["secrets"][secret["source"]]["environment"]
            (self.folder / "secrets" / secret["source"]).write_text(self.secrets[variable])
        file = config / f"{service}.yml"
        settings = yaml.safe_load(self.local(file.read_text(), service))
        for each in settings.get("receivers", ()):
            each["webhook_configs"] = [{"url": receiver.url}]
        file.write_text(yaml.safe_dump(settings))
        flags = [self.local(flag, service) for flag in described["command"]]
        listening = f"--web.listen-address={self.addresses[service]}"
        self.start(service, [program(PROGRAMS[service]), *flags, listening])

    def has_scraped(self):
        query = f"http://{self.addresses['prometheus']}/api/v1/query?query=up==1"
        with suppress(httpx.HTTPError):
            return httpx.get(query, trust_env=False).raise_for_status().json()["data"]["result"]


def wait_for(receiver, what, team, **labels):
    def heard():
        events = (event for event in receiver.events if event["receiver"] == team)
        alerts = (alert for event in events for alert in event["alerts"])
        return next((alert for alert in alerts if labels.items() <= alert["labels"].items()), None)

    started, alert = time.monotonic(), eventually(heard, 400)
    print(f"{what}: {team} heard after {time.monotonic() - started:.0f} s")
    print(f"  {alert['annotations']['summary']}", flush=True)


def run(stack, receiver):
    stack.start_kafka()
    stack.start_monitor("alertmanager", receiver)
    assert stack.start_tapshift("history").wait() == 0
    AdminClient({"bootstrap.servers": stack.addresses["kafka"], "log_level": 0}).list_topics(
        timeout=90
    )
    stack.start_tapshift("simulator")
    service = stack.start_tapshift("tapshift")
    wait_for(receiver, "A closure, from the start", "control-room", kind="drop")
    # Only now, or a slow start would raise the very alert that the stop is to.
    stack.start_monitor("prometheus", receiver)
    eventually(stack.has_scraped, 180)
    eventually(lambda: list((stack.folder / "volume/backups").glob("*.duckdb")))
    service.terminate()
    assert service.wait(60) == 0
    wait_for(receiver, "The service stopped", "engineers", alertname="TapshiftDown")


def main():
    with TemporaryDirectory() as name, closing(Receiver()) as receiver, Stack(Path(name)) as stack:
        try:
            run(stack, receiver)
        except BaseException:
            for log in Path(name).glob("*.log"):
                print(f"--- {log.name}\n{log.read_text()[-1500:]}", file=sys.stderr)
            raise


if __name__ == "__main__":
    main()
