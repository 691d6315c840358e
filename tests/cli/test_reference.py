"""`python -m tests.cli.test_reference` writes docs/commands.md."""

import re

import typer
from typer.testing import CliRunner

from clearcast.cli import app
from tests.support import ROOT

PAGE = ROOT / "docs/commands.md"
HEAD = """# Commands

This page is generated from `--help`. The exit status is 0 when done, 1 on a failure and 2 for wrong usage or
configuration. `once` exits with 1 if any station or webhook had trouble, after serving all the others.
"""


def sections(command, words=()):
    if children := getattr(command, "commands", None):
        return "".join(sections(child, (*words, name)) for name, child in children.items())
    shown = CliRunner().invoke(app, [*words, "--help"], prog_name="clearcast", terminal_width=104).output
    text = re.sub(r"  --help .*\n", "", shown)
    return f"\n## {' '.join(words)}\n\n```\n{text}```\n"


def reference():
    return HEAD + sections(typer.main.get_command(app))


def test_the_command_reference_is_current():
    assert PAGE.read_text() == reference()


if __name__ == "__main__":
    PAGE.write_text(reference())
