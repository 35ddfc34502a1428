"""The view through which counts are read. They are stored under the stop that was sent."""

WHOLE_DAYS = "(FROM hourly_counts UNION ALL BY NAME FROM daily_counts)"  # Each rider once.


def resolved(rows: str) -> str:
    """SQL for rows with a `stop` and a `mode`, as they count: a platform's for its station, and
    without a mode for that of the stop. They also gain the stop's `zone`."""
    return f"""(
        SELECT sent.* REPLACE (
                   coalesce(own.station, sent.stop) AS stop,
                   coalesce(sent.mode, own.mode, station.mode) AS mode
               ),
               coalesce(own.zone, station.zone) AS zone
        FROM {rows} AS sent
        LEFT JOIN stops AS own ON own.stop = sent.stop
        LEFT JOIN stops AS station ON station.stop = own.station
    )"""
