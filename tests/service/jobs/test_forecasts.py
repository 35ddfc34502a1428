"""The forecast commands and the job behind them, on a database loaded as a user would."""

from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from tapshift.clock import ManualClock
from tapshift.service.jobs.forecasts import ForecastJob
from tapshift.service.operations.forecast import ForecastOptions, forecast
from tapshift.service.operations.served import ScoresOptions, scores
from tapshift.service.workspace import Workspace
from tapshift.settings import Settings
from tapshift.store.forecasts import read_stops_forecast
from tapshift.store.history import History
from tapshift.store.incidents import write_incidents
from tapshift.store.opening import open_database
from tests.support.alerting import incident
from tests.support.needs import eventually
from tests.support.ridership import as_rows, at, daily, error, sampled, scaled, true_means
from tests.support.town import Town

MEANS = true_means(30, stops=4)
COUNTS = sampled(MEANS)
MONTHS_LATER = at(150)


@pytest.fixture
def load(tapshift, db, tmp_path):
    def run(rows, into=db):
        file = tmp_path / "counts.parquet"
        (rows if isinstance(rows, pl.DataFrame) else as_rows(rows)).write_parquet(file)
        loaded = tapshift("load", file, "--db", into, "--timezone=Europe/Lisbon", "--country=PT")
        assert loaded.status == 0, loaded.err

    return run


@pytest.fixture
def ask(tapshift, db):
    return lambda *words: tapshift("forecast", *words, "--db", db, "--format", "json").json()


@contextmanager
def opened(db, now=MONTHS_LATER, **settings):
    with open_database(db) as database:
        yield Workspace(database, History(database), Settings(**settings), ManualClock(now))


def run_job(db, **options):
    with opened(db, **options) as workspace:
        return ForecastJob(workspace).run()


def days(first, last):
    return COUNTS.between(at(first, 3), at(last + 1, 3))


class TestCommand:
    def test_it_starts_where_the_counts_end(self, load, tapshift, db):
        load(COUNTS.between(None, at(15, 12)))
        header, first, *rest = tapshift("forecast", "--db", db, "--format=csv").out.splitlines()
        assert header.startswith("time,stop,forecast,lower,upper")
        assert first.startswith("2025-01-21T12:00:00+00:00,s000,")
        assert len(rest) == 24 * 4 - 1
        assert "Stops by method: direct 4." in tapshift("forecast", "--db", db).out

    def test_a_stop_that_was_merged_is_found_by_its_old_id(self, load, ask, tapshift, db):
        load(days(0, 2))
        tapshift("stops", "merge", "s000", "s001", "--db", db)
        assert {row["stop"] for row in ask("--only", "s000")} == {"s001"}

    def test_an_hour_under_way_is_forecast_not_learned(self, load, db):
        load(COUNTS.between(None, at(15, 9)))
        with opened(db, at(15, 8) + timedelta(minutes=10)) as workspace:
            default = forecast(workspace, ForecastOptions()).rows
            assert default.equals(
                forecast(workspace, ForecastOptions(start="2025-01-21T08:00")).rows
            )

    @pytest.mark.parametrize("start", ["2025-01-21", "2025-01-21T04:00", "2025-01-21 09:30"])
    def test_counts_at_or_after_the_start_change_nothing(self, load, tapshift, tmp_path, start):
        cut = at(15, datetime.fromisoformat(start).hour)
        wild = as_rows(scaled(COUNTS, 2000, cut))
        newcomer = wild.filter(
            pl.col("time") >= pl.lit(cut).dt.convert_time_zone("UTC"), stop="s000"
        )
        futures = (
            COUNTS.between(None, cut),
            pl.concat([wild, newcomer.with_columns(stop=pl.lit("new"))]),
        )
        printed = []
        for number, rows in enumerate([COUNTS, *futures]):
            load(rows, db := tmp_path / f"{number}.duckdb")
            printed.append(tapshift("forecast", "--db", db, "--start", start, "--format=csv").out)
        assert len(printed[0]) > 1000 and len(set(printed)) == 1

    def test_a_gap_of_days_is_missing_and_a_stray_old_count_is_ignored(self, load, ask):
        stray = as_rows(COUNTS).head(1).with_columns(pl.col("time").dt.offset_by("-22y"))
        load(pl.concat([stray, as_rows(days(0, 9)), as_rows(days(22, 22))]))
        rows = ask("--start", "2025-01-29T03:00")
        means = np.array([row["mean"] for row in rows]).reshape(24, 4)
        assert error(means, MEANS.values[:24]) < 0.06

    @pytest.mark.parametrize("start", ["2025-01-27", "2025-01-27T00:00"])
    def test_daily_counts_get_a_row_a_day(self, load, ask, start):
        load(as_rows(daily(COUNTS)).with_columns(pl.col("time").dt.date()))
        rows = ask("--start", start, "--hours", 48, "--only", "s001")
        assert [row["time"][:10] for row in rows] == ["2025-01-27", "2025-01-28"]
        assert ask()[0]["time"][:10] == "2025-02-05"

    def test_a_past_incident_does_not_bend_it(self, load, ask, db):
        load(scaled(days(0, 15), 0.3, at(14, 3)))
        bent = sum(row["mean"] for row in ask())
        over = {"kind": "network", "since": at(14, 3), "resolved_at": at(15, 23)}
        with opened(db) as workspace, workspace.database.write() as transaction:
            write_incidents(transaction, [incident(at(14, 4)).model_copy(update=over)])
        usual = MEANS.values[:24].sum()
        assert bent < 0.5 * usual
        assert sum(row["mean"] for row in ask("--start=2025-01-22T03:00")) == pytest.approx(
            usual, rel=0.06
        )

    @pytest.mark.parametrize(
        ("words", "cause"),
        [
            (["--start", "soon"], "not a time"),
            (["--start", "9999-12-31"], "not a time"),
            (["--start", "2024-01-01"], "before that time"),
            (["--hours", "169"], "168"),
            (["--only", "nowhere"], "nowhere"),
            (["served"], "no forecast is stored"),
        ],
    )
    def test_bad_questions_get_one_line(self, load, tapshift, db, words, cause):
        load(days(0, 1))
        assert cause in tapshift("forecast", *words, "--db", db).error


class TestJob:
    def test_an_empty_database_is_no_work(self, workspace):
        assert not ForecastJob(workspace).run()

    def test_it_stores_what_the_command_gives_once(self, load, ask, db):
        load(days(0, 13))
        assert run_job(db) and not run_job(db)
        served = ask("served", "--stop", "s002")
        past, future = served["rows"][:168], served["rows"][168:]
        made = ask("--start", "2025-01-20T03:00", "--hours", 168, "--only", "s002")
        fields = "time", "forecast", "lower", "upper"
        assert [[row[f] for f in fields] for row in future] == [
            [row[f] for f in fields] for row in made
        ]
        assert (served["origin"], served["method"]) == ("2025-01-20", "direct")
        assert [row["actual"] for row in past[:20]] == days(7, 7).values[:20, 2].tolist()
        assert {row["actual"] for row in future} == {None}

    def test_the_network_has_its_own_forecast_and_unknown_stops_none(self, load, ask, tapshift, db):
        load(days(0, 13))
        run_job(db)
        monday = ask("served", "--days", 0)["rows"][:24]
        assert sum(row["mean"] for row in monday) == pytest.approx(
            MEANS.values[:24].sum(), rel=0.05
        )
        assert "'x'" in tapshift("forecast", "served", "--stop", "x", "--db", db).error

    def test_a_day_still_under_way_is_not_used(self, load, ask, db):
        load(COUNTS.between(None, at(14, 22)))
        run_job(db, now=at(14, 22))
        assert ask("served")["origin"] == "2025-01-20"

    def test_scores_equal_a_count_by_hand_and_follow_amendments(self, load, ask, db):
        load(days(0, 13))
        run_job(db)
        assert [day["day"] for day in ask("scores")["days"]] == ["2025-01-19"]
        served = np.array([row["forecast"] for row in ask("--start=2025-01-20T03:00")])
        tomorrow = []
        for day in (days(14, 14), replace(days(14, 14), values=days(14, 14).values * 9 // 8)):
            load(day)
            assert run_job(db)
            *_, accuracy, two_days_ahead = ask("scores")["days"]
            assert two_days_ahead["riders"] == day.values.sum()
            assert accuracy["error"] == pytest.approx(error(served, day.values.ravel()), abs=1e-4)
            tomorrow.append(sum(row["mean"] for row in ask("served", "--days", 0)["rows"][:24]))
        assert accuracy["coverage"] < 0.85 and tomorrow[1] > tomorrow[0]

    def test_storage_stops_growing(self, load, ask, db):
        sizes = []
        for last in range(2, 13):
            load(days(0 if last == 2 else last, last))
            run_job(db, keep_forecast_days=2)
            with opened(db) as workspace, workspace.database.read() as reader:
                sizes.append(reader.value("SELECT count(*) FROM forecasts"))
        assert sizes[-1] == sizes[-2] > sizes[0]
        assert [one["days"] for one in ask("scores")["accuracy"]] == [11, 10, 9, 8, 7, 6, 5]

    def test_a_live_forecast_rolls_on_and_each_lead_gets_its_own_score(self, workspace, tmp_path):
        town, job, made = Town(workspace, tmp_path), ForecastJob(workspace), {}
        town.load(at(0, 3).astimezone(UTC), at(7, 3).astimezone(UTC), 60)
        for day in range(7, 14):
            workspace.clock.time = at(day, 3) + timedelta(minutes=5)
            assert job.run()
            with workspace.database.read() as reader:
                made[day] = read_stops_forecast(reader, at(day).date(), at(13).date())
            workspace.clock.time = at(day + 1, 3)
            town.send(town.taps(*(at(one, 3).astimezone(UTC) for one in (day, day + 1))))
        workspace.clock.time += timedelta(minutes=5)
        job.run()
        counted = workspace.history.grid(["stop"], 60, at(13, 3), at(14, 3))
        scored = scores(workspace, ScoresOptions()).document["days"].filter(day=at(13).date())
        by_hand = [
            error(np.array(rows["forecast"].to_list()).T, counted.at(rows["stop"].to_list()))
            for rows in reversed(made.values())
        ]
        assert scored["days_ahead"].to_list() == [1, 2, 3, 4, 5, 6, 7]
        assert scored["error"].to_list() == pytest.approx(by_hand, abs=1e-4)

    def test_a_week_with_a_clock_change_is_stored_whole(self, load, ask, db):
        load(sampled(true_means(7, stops=2, first=date(2025, 3, 19))))
        run_job(db)
        assert sum(row["forecast"] is not None for row in ask("served", "--days", 0)["rows"]) == 167

    def test_the_service_stores_and_serves_a_forecast(self, load, serve):
        load(days(0, 2))
        service = serve()
        eventually(lambda: service.http.get("/v1/forecast/served").status_code == 200)
        assert service.http.get("/v1/forecast", params={"hours": 1}).json()[0]["stop"] == "s000"
