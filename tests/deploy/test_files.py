import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from tapshift.settings import Settings, read_settings
from tests.support.monitoring import promtool
from tests.support.needs import ROOT, program

DEPLOY = ROOT / "deploy"
SECRETS = {
    "TAPSHIFT_TOKEN": "a-token-for-the-test",
    "TAPSHIFT_READ_TOKEN": "a-token-that-reads",
    "GRAFANA_PASSWORD": "a-password",
}


def run(name, *arguments, **options):
    return subprocess.run(
        [program(name), *arguments], capture_output=True, text=True, check=False, **options
    )


def read_yaml(path):
    return yaml.safe_load((DEPLOY / path).read_text())


def compose_config(variables):
    flags = ["--env-file", os.devnull, "config", "--format", "json"]
    return run("docker-compose", *flags, cwd=DEPLOY, env=variables)


@pytest.fixture(scope="module")
def services():
    checked = compose_config(SECRETS)
    assert (checked.returncode, checked.stderr) == (0, "")
    return json.loads(checked.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secrets(missing):
    refused = compose_config(SECRETS | {missing: ""})
    assert refused.returncode != 0
    assert missing in refused.stderr


def test_compose_pins_images_publishes_on_loopback_and_mounts_what_exists(services):
    assert {"kafka", "tapshift", "simulator", "prometheus", "alertmanager", "grafana"} < {*services}
    for service in services.values():
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+$", service["image"])
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        for volume in service.get("volumes", ()):
            assert volume["type"] == "volume" or Path(volume["source"]).exists()


def test_the_service_takes_the_variables_that_compose_sets(services, monkeypatch):
    for name, value in services["tapshift"]["environment"].items():
        assert name.removeprefix("TAPSHIFT_").lower() in Settings.model_fields
        monkeypatch.setenv(name, value)
    settings = read_settings()
    assert [target.name for target in settings.destinations()] == ["alertmanager"]
    simulator = shlex.join(services["simulator"]["command"])
    assert f"--kafka {settings.kafka[0]} --topic {settings.topic[0]}" in simulator


def test_the_history_step_loads_whole_days_and_does_so_once(services, db, tapshift):
    step = services["history"]
    script = step["command"][0].replace("$$", "$").replace("--days 49", "--days 2")
    variables = os.environ | {"TAPSHIFT_DB": str(db), "TMPDIR": str(db.parent)}
    first, second = (run(*step["entrypoint"], script, env=variables) for _ in range(2))
    assert first.returncode == 0, first.stderr
    assert (second.returncode, second.stdout) == (0, "")
    days = tapshift("counts", "--db", db, "--by", "line", "--every", "day", "--format", "csv").csv()
    assert days["time"].n_unique() == 2
    assert "M1" in days["line"]


def test_the_image_is_built_from_every_package_and_runs_as_a_user():
    allowed = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert {package.parent.name for package in ROOT.glob("*/__init__.py")} - {*allowed} == {
        "benchmarks",
        "tests",
    }
    assert all((ROOT / name).exists() for name in allowed)
    assert re.search(r"^USER [1-9]", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)


def test_the_health_check_of_the_image_tells_a_running_service_from_none(serve):
    check = re.search(r"^ +CMD (.+)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)[1]
    service = serve(env={"TAPSHIFT_TOKEN": SECRETS["TAPSHIFT_TOKEN"]})
    variables = {"TAPSHIFT_PORT": service.url.rpartition(":")[2]}
    service.get("/healthz")
    assert run(*json.loads(check), env=variables).returncode == 0
    service.stop()
    assert run(*json.loads(check), env=variables).returncode == 1


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "tapshift.service"
    text = (DEPLOY / "systemd" / unit.name).read_text()
    unit.write_text(text.replace("/opt/tapshift/bin/tapshift", program("tapshift")))
    checked = run("systemd-analyze", "verify", unit)
    assert checked.returncode == 0
    assert unit.name not in checked.stderr


def test_the_example_settings_hold_as_given_and_with_every_line_switched_on(tmp_path):
    example, everything = DEPLOY / "tapshift.toml", tmp_path / "everything.toml"
    assert read_settings(example).timezone == "Europe/Lisbon"
    everything.write_text(re.sub(r"^# ", "", example.read_text(), flags=re.MULTILINE))
    settings = read_settings(everything)
    assert list(settings.watches) == ["default", "morning-peak"]
    assert len(settings.destinations()) == 3


def test_the_alert_rules_pass_their_cases():
    assert "SUCCESS" in promtool("test", "rules", DEPLOY / "prometheus/rules_test.yml")


def test_every_alert_rule_has_a_case_that_fires_and_a_remedy():
    rules = {rule["alert"] for rule in read_yaml("prometheus/rules.yml")["groups"][0]["rules"]}
    cases = read_yaml("prometheus/rules_test.yml")["tests"]
    checks = [check for case in cases for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if check["exp_alerts"]} == rules
    manual = (ROOT / "docs/operations.md").read_text()
    assert set(re.findall(r"^### (Tapshift\w+)$", manual, re.MULTILINE)) == rules


@pytest.mark.parametrize(
    ("alert", "receiver"), [("TapshiftIncident", "control-room"), ("TapshiftDown", "engineers")]
)
def test_alertmanager_routes_incidents_apart_from_faults_of_the_service(alert, receiver):
    config = f"--config.file={DEPLOY / 'alertmanager/alertmanager.yml'}"
    routed = run("amtool", "config", "routes", "test", config, f"alertname={alert}")
    assert routed.stdout.strip() == receiver


def test_grafana_is_pointed_at_what_compose_provides(services):
    (provider,) = read_yaml("grafana/provisioning/dashboards/tapshift.yml")["providers"]
    mounts = {mount["target"]: mount["source"] for mount in services["grafana"]["volumes"]}
    assert len(list(Path(mounts[provider["options"]["path"]]).glob("*.json"))) == 2
    (source,) = read_yaml("grafana/provisioning/datasources/prometheus.yml")["datasources"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
