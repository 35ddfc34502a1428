"""What the service has worked out follows the counts as they are unloaded."""

import json
from dataclasses import replace

import pytest

from tapshift.errors import NotEnoughDataError
from tapshift.service.catalogue import OPERATIONS
from tapshift.service.dispatch import perform
from tapshift.service.jobs.roster import service_jobs
from tapshift.settings import Settings
from tests.support.ridership import as_rows, at, sampled, true_means

MEANS = true_means(36, stops=3)


@pytest.mark.slow
def test_forecasts_clusters_and_watches_follow(workspace, tmp_path):
    workspace = replace(
        workspace, settings=Settings(cluster_count=1, training_days=7), serving=True
    )
    workspace.clock.time = at(36, 4)
    jobs = service_jobs(workspace)

    def ask(name, **values):
        operation = next(one for one in OPERATIONS if one.name == name)
        return json.loads(perform(workspace, operation, values, "json").body)

    def settled():
        for job in jobs:
            job.run()
        ask("now")
        return ask("forecast served"), ask("clusters", stored=True)

    counts = sampled(MEANS)
    garbage = replace(counts, values=counts.values * 50)
    parts = counts.between(at(0, 3), at(32, 3)), garbage.between(at(32, 3), at(35, 3))
    seen = []
    for number, part in enumerate(parts):
        as_rows(part).write_parquet(tmp_path / f"{number}.parquet")
        ask("load", files=[tmp_path / f"{number}.parquet"])
        seen.append(settled())
    assert ask("forecast scores")["days"][-1]["day"] > seen[0][0]["origin"]

    ask("unload", load=2)
    served, clusters = settled()
    first_served, first_clusters = seen[0]
    assert served["origin"] == first_served["origin"] != seen[1][0]["origin"]
    assert max(row["forecast"] or 0 for row in served["rows"]) == pytest.approx(
        max(row["forecast"] or 0 for row in first_served["rows"]), rel=0.1
    )
    assert clusters == first_clusters
    assert all(row["day"] < served["origin"] for row in ask("forecast scores")["days"])
    assert ask("watches")[0]["day"] < served["origin"]
    assert max(row["forecast"] for row in ask("forecast")) < counts.values.max() * 2

    ask("unload", load=1)
    for job in jobs:
        job.run()
    ask("now")
    assert ask("watches")[0]["day"] is None
    for name, values in (("forecast served", {}), ("clusters", {"stored": True})):
        with pytest.raises(NotEnoughDataError):
            ask(name, **values)
