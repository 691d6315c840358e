"""Following a page of the manual as its reader would."""

import os
import re
import shlex
import subprocess
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from typer.testing import CliRunner

from clearcast.cli import app
from tests.support import ROOT

DOCS = ROOT / "docs"


class Block(NamedTuple):
    lead_in: str  # The text since the block before.
    language: str
    text: str


def blocks(page):
    found = re.findall(r"(?ms)(.*?)^```(\w*)\n(.*?)^```\n", (DOCS / page).read_text())
    return [Block(*parts) for parts in found]


def code(page, language):
    return [block.text for block in blocks(page) if block.language == language]


def follow(page, clone, now):
    """Carries the page out in `clone` at the time `now`, and leaves the process in the page's folder.

    `sh` blocks are run. A block after "Save as `FILE`:" or "Add to `FILE`:" goes into that file. Each line of
    a `text` block must be in the output of the commands before it. Returns the output by subcommand.
    """
    (clone / "service").symlink_to(ROOT / "service")
    os.chdir(clone)
    outputs, shown = {}, ""
    for block in blocks(page):
        if named := re.search(r"(?i)(save\sas|add\sto)\s`([^`]+)`:\s*$", block.lead_in):
            with Path(named[2]).open("w" if named[1].lower().startswith("save") else "a") as file:
                file.write(block.text)
        elif block.language == "sh":
            shown = "".join(_run(line, now, outputs) for line in block.text.splitlines())
        elif block.language == "text":
            for line in block.text.splitlines():
                assert line.split() in [one.split() for one in shown.splitlines()], f"{line}\nin\n{shown}"
    return outputs


def _run(line, now, outputs):
    program, *words = shlex.split(line)
    if program == "cd":
        os.chdir(*words)
        return ""
    if program != "clearcast":
        return subprocess.run(line, shell=True, check=True, capture_output=True, text=True).stdout
    with mock.patch("clearcast.cli.service.time", wraps=time, time=lambda: now):
        result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    outputs[words[0]] = result.output
    return result.output
