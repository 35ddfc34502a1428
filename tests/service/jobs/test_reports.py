from dataclasses import replace
from io import BytesIO

import polars as pl
import pytest
from standardwebhooks import Webhook

from tapshift.errors import TapshiftError
from tapshift.service.jobs.reports import ReportJob
from tapshift.settings import Settings
from tests.support.planning import load_counts
from tests.support.ridership import at, sampled, true_means

COUNTS = sampled(true_means(14, stops=6))
SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"


@pytest.mark.usefixtures("history_searched")
def test_each_target_gets_each_week_once_whatever_the_others_do(
    workspace, tmp_path, mail, receiver
):
    settings = Settings(
        report_every="week",
        notify=f"{mail.url}&to=b@example.org",
        webhook=receiver.url,
        webhook_secret=SECRET,
        alertmanager=receiver.url,
        public_url="https://example.org",
    )
    workspace, letters = replace(workspace, settings=settings), mail.letters["b@example.org"]
    load_counts(workspace, tmp_path, COUNTS.between(None, at(13, 12)))
    workspace.clock.time = at(7, 5)
    job = ReportJob(workspace)
    assert not job.run()  # Late taps may still come.

    workspace.clock.time, receiver.status = at(7, 8), 500
    for _ in range(2):
        with pytest.raises(TapshiftError, match="cannot send webhook the report of 2025-01-06"):
            job.run()
    receiver.status = 200
    assert ReportJob(workspace).run()  # After a restart.
    workspace.clock.time = at(20, 12)
    assert not job.run()  # The counts have not reached the end of the second week.

    (letter,), (event,) = letters, receiver.events
    riders = int(COUNTS.between(None, at(7, 3)).values.sum())
    assert letter["subject"] == "Ridership report, 6 to 12 January 2025"
    assert f"{riders:,} riders" in letter.get_body(["plain"]).get_content()
    page, book = (part.get_payload(decode=True) for part in letter.iter_attachments())
    assert f"{riders:,}".encode() in page
    assert pl.read_excel(BytesIO(book), sheet_name="Days")["Riders"].sum() == riders
    assert (event["type"], event["data"]["riders"]) == ("report.ready", riders)
    assert event["data"]["url"] == "https://example.org/#/report?period=2025-01-06..2025-01-12"
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 1
    Webhook(SECRET).verify(receiver.requests[-1].body, receiver.requests[-1].headers)

    load_counts(workspace, tmp_path, COUNTS.between(at(13, 12), None))
    assert job.run() and letters[1]["subject"].endswith("13 to 19 January 2025")
