"""`python -m tests.cli.test_reference` writes docs/commands.md."""

import json
import re

import typer
from typer.testing import CliRunner

from clearcast.cli import app
from clearcast.config import Config
from clearcast.messages import Forecast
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


def test_every_setting_is_in_the_docs():
    text = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    tables = Config.model_json_schema()["$defs"].values()
    keys = {key for table in tables for key in table.get("properties", ())}
    assert not {key for key in keys if not re.search(rf"`{key}`|\b{key} = ", text)}


def test_the_documented_forecast_is_a_valid_one():
    (example,) = re.findall(r"```json\n(.*?)```", (ROOT / "docs/forecast.md").read_text(), re.DOTALL)
    assert Forecast.model_validate_json(example).model_dump(mode="json") == json.loads(example)


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
                assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles], (
                    page.name
                )


if __name__ == "__main__":
    PAGE.write_text(reference())
