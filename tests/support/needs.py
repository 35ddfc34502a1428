"""Things that a test needs from the machine."""

import os
import shutil
import socket
from pathlib import Path

import pytest
from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed

from benchmarks.cities import DATA

ROOT = Path(__file__).parents[2]


def unavailable(reason):
    """Skip, except in CI, where everything must run."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or unavailable(f"{name} is not on the PATH")


def real_data(name):
    path = DATA / name
    return path if path.exists() else unavailable(f"no {path}: set TAPSHIFT_DATA")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=60):
    """The first truthy result of `check`, for waiting on another process."""
    return Retrying(
        retry=retry_if_result(lambda result: not result),
        stop=stop_after_delay(seconds),
        wait=wait_fixed(0.1),
    )(check)
