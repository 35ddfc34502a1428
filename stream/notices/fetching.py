"""One read of the feed, bounded in time and size. No error quotes its address or its key."""

import time
from datetime import datetime, timedelta

import httpx
from google.protobuf.message import DecodeError
from google.transit.gtfs_realtime_pb2 import FeedHeader, FeedMessage

from tapshift.errors import InputError
from tapshift.stream.outside import TIMEOUT_SECONDS, cause_of

_MOST_BYTES = 32 << 20  # Leaves room for a feed that holds trip updates too.
# GTFS's best practice allows ten minutes, which feeds that seldom change often overrun.
_STALE_AFTER = timedelta(hours=1)


def fetch(client: httpx.Client, address: str, now: datetime) -> FeedMessage:
    try:
        feed: FeedMessage = FeedMessage.FromString(_download(client, address))
    except httpx.HTTPError as error:
        raise _unusable(cause_of(error)) from None
    except DecodeError:
        feed = FeedMessage()
    if not feed.header.gtfs_realtime_version:
        raise _unusable("its answer is no GTFS-Realtime protocol buffer")
    if feed.header.incrementality != FeedHeader.FULL_DATASET:
        raise _unusable("it sends differences, and not all of its alerts")
    age = now.timestamp() - feed.header.timestamp
    if feed.header.timestamp and age > _STALE_AFTER.total_seconds():
        raise _unusable(f"it is stale, made {age / 60:,.0f} minutes ago")
    return feed


def _download(client: httpx.Client, address: str) -> bytes:
    body, deadline = bytearray(), time.monotonic() + TIMEOUT_SECONDS
    with client.stream("GET", address) as response:
        for chunk in response.raise_for_status().iter_bytes():
            body += chunk
            if len(body) > _MOST_BYTES:
                raise _unusable(f"it is larger than {_MOST_BYTES >> 20} MB")
            if time.monotonic() > deadline:  # The client's timeout is for each piece.
                raise httpx.ReadTimeout("")
    return bytes(body)


def _unusable(why: str) -> InputError:
    return InputError(f"cannot use the service alerts feed: {why}")
