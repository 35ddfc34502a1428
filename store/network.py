"""What the database remembers of the network: its calendar and its stops."""

from dataclasses import replace
from datetime import date

from tapshift.calendar import Calendar
from tapshift.errors import InputError
from tapshift.holidays import public_holidays
from tapshift.settings.network import NetworkSettings
from tapshift.stops import STOPS_SCHEMA, Stops
from tapshift.store.database import Reader, Transaction
from tapshift.store.facts import read_fact, write_fact


def read_calendar(reader: Reader) -> Calendar:
    stored = read_fact(reader, "calendar") or {}
    holidays = frozenset(map(date.fromisoformat, stored.pop("extra_holidays", ())))
    return Calendar(**stored, extra_holidays=holidays)


def write_calendar(transaction: Transaction, calendar: Calendar) -> None:
    holidays = sorted(day.isoformat() for day in calendar.extra_holidays)
    write_fact(transaction, "calendar", {**vars(calendar), "extra_holidays": holidays})


def remember_network(transaction: Transaction, given: NetworkSettings) -> None:
    """Keep the settings that were given. Those that counts were cut by cannot change."""
    stored = read_calendar(transaction)
    fields = set(NetworkSettings.model_fields)
    wanted = replace(stored, **given.model_dump(include=fields, exclude_none=True))
    if wanted.country:
        public_holidays(wanted.country, 2020)  # Refuses a country that it does not know.
    recut = (wanted.timezone, wanted.day_starts_at) != (stored.timezone, stored.day_starts_at)
    if recut and transaction.value("SELECT count(*) FROM days"):
        raise InputError(
            f"this database holds counts for the time zone {stored.timezone}, with days from "
            f"{stored.day_starts_at:02}:00: leave those settings out, or use a new database"
        )
    write_calendar(transaction, wanted)
    if given.timezone:
        write_fact(transaction, "timezone_chosen", True)


def has_timezone(reader: Reader) -> bool:
    """Whether somebody chose the zone, or counts have been cut by it."""
    chosen = read_fact(reader, "timezone_chosen") or read_calendar(reader).timezone != "UTC"
    return bool(chosen or reader.value("SELECT count(*) FROM days"))


def read_stops(reader: Reader) -> Stops:
    return Stops(reader.frame("FROM stops ORDER BY stop").cast(STOPS_SCHEMA))


def read_line_names(reader: Reader) -> dict[str, str]:
    """The line that each `route_id` of a GTFS feed is known as."""
    names: dict[str, str] = read_fact(reader, "line_names") or {}
    return names


def read_platforms(reader: Reader) -> set[str]:
    """The described stops within a station: those that a line calls at, if that is known of any."""
    rows = reader.rows(
        """SELECT stop FROM described_stops WHERE station IS NOT NULL
           QUALIFY len(lines) > 0
               OR bool_or(len(lines) > 0) OVER (PARTITION BY station) IS NOT TRUE"""
    )
    return {stop for (stop,) in rows}


def write_line_names(transaction: Transaction, names: dict[str, str]) -> None:
    write_fact(transaction, "line_names", read_line_names(transaction) | names)
