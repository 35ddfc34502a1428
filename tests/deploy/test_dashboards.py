"""A real Prometheus, with the shipped configuration, scrapes the demo."""

import json
import math
import re

import pytest
import yaml

from tests.support.monitoring import promtool
from tests.support.needs import ROOT, eventually
from tests.support.running import Service

DEPLOY = ROOT / "deploy"
TOKEN = "a-token-for-the-test"
DASHBOARDS = [json.loads(path.read_text()) for path in DEPLOY.glob("grafana/dashboards/*.json")]
QUERIES = [
    target["expr"]
    for dashboard in DASHBOARDS
    for panel in dashboard["panels"]
    for target in panel.get("targets", ())
]
ANNOTATIONS = [note["expr"] for board in DASHBOARDS for note in board["annotations"]["list"]]


def shipped_config(address, folder):
    """As shipped, but for where things are and how often they are scraped."""
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    token_file = folder / "token"
    token_file.write_text(TOKEN)
    (job,) = config["scrape_configs"]
    job["authorization"]["credentials_file"] = str(token_file)
    job["static_configs"] = [{"targets": [address]}]
    config["global"] = {"scrape_interval": "2s", "evaluation_interval": "2s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    del config["alerting"]
    return config


@pytest.fixture
def demo(tmp_path):
    service = Service(["demo", "--port", 0], tmp_path / "demo.log", {"TAPSHIFT_READ_TOKEN": TOKEN})
    yield service
    service.stop()


def test_the_shipped_prometheus_configuration_is_well_formed():
    config = DEPLOY / "prometheus/prometheus.yml"
    assert "SUCCESS" in promtool("check", "config", "--syntax-only", config)


@pytest.mark.slow
def test_every_dashboard_query_returns_data_from_the_demo(prometheus, demo, tmp_path):
    address = demo.url.removeprefix("http://")
    prometheus.start(shipped_config(address, tmp_path))
    variables = {"$instance": address, "$line": ".*", "$__rate_interval": "1m", "$__range": "1h"}

    def answer(query):
        return prometheus.query(re.sub(r"\$\w+", lambda name: variables[name[0]], query))

    unanswered = list(QUERIES)

    def all_answered():
        unanswered[:] = [
            query
            for query in unanswered
            if not any(math.isfinite(float(series["value"][1])) for series in answer(query))
        ]
        return not unanswered

    try:
        eventually(all_answered, 150)
    finally:
        assert unanswered == []
    for query in ANNOTATIONS:
        answer(query)  # They mark events, so they need only be valid.
    assert {(rule["health"], rule["state"]) for rule in prometheus.rules()} <= {
        ("ok", "inactive"),
        ("ok", "pending"),
    }

    exposition = demo.http.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
    promtool("check", "metrics", text=exposition)
    used = " ".join([*QUERIES, *ANNOTATIONS, (DEPLOY / "prometheus/rules.yml").read_text()])
    assert set(re.findall(r"tapshift_\w+", used)) <= set(re.findall(r"# TYPE (\w+)", exposition))
