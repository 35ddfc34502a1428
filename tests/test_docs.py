import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from tapshift.service.cli import tapshift as commands
from tests.support.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def shell_blocks(page):
    return re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_has_every_command_and_option_as_they_are():
    made = runpy.run_path(ROOT / "docs/make_reference.py")["reference"]()
    assert (ROOT / "docs/reference.md").read_text() == made, "run `make reference`"


@each_page
def test_the_commands_shown_are_real(page):
    text = "".join(shell_blocks(page)).replace("\\\n", " ")
    for line in re.findall(r"^tapshift (.*?)(?: [|>&].*)?$", text, re.MULTILINE):
        context = click.Context(commands)
        name, command, arguments = commands.resolve_command(
            context, shlex.split(line, comments=True)
        )
        assert command.make_context(name, arguments, context)


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.slow
def test_the_first_steps_work_as_written(tmp_path):
    script = "".join(
        block
        for block in shell_blocks(ROOT / "docs/getting-started.md")
        if "city.duckdb" in block and "serve" not in block
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(
        ["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, text=True
    )
    assert "T1-01" in printed  # The staged shift.
