"""The manual names all that the code offers, and its examples are valid."""

import json
import re
import tomllib

import pytest

from clearcast import config, messages
from clearcast.forecasting.day_ahead import SKY_REASONS
from clearcast.quality.limits import FAULTS
from tests.docs.pages import DOCS, code
from tests.support import ROOT
from tools.write_schemas import SCHEMAS, schema_text


def named_in(*pages):
    return {word for page in pages for word in re.findall(r"`\[*([^`\]\n]+)\]*`", (DOCS / page).read_text())}


def test_every_setting_is_in_the_docs():
    text = "".join(page.read_text() for page in DOCS.glob("*.md"))
    tables = config.Config.model_json_schema()["$defs"].values()
    keys = {key for table in tables for key in table.get("properties", ())}
    keys.remove("azimuth_in_words")  # Clearcast sets it itself.
    assert not {key for key in keys if not re.search(rf"`{key}`|\b{key} = ", text)}


def test_the_example_configuration_shows_the_real_defaults():
    example = config.load(ROOT / "config.toml")
    bare = config.parse(tomllib.loads(code("configuration.md", "toml")[0]), ROOT)
    assert (example.slots, example.classes, example.service) == (bare.slots, bare.classes, bare.service)


@pytest.mark.parametrize(
    ("page", "number", "message"),
    [
        ("forecast.md", 0, messages.Forecast),
        ("forecast.md", 1, messages.PortfolioForecast),
        ("updates.md", 0, messages.Update),
    ],
)
def test_a_documented_message_is_valid_and_has_every_field(page, number, message):
    example = code(page, "json")[number]
    assert message.model_validate_json(example).model_dump(mode="json") == json.loads(example)


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_json_schema_is_current(name):
    assert (DOCS / f"{name}.schema.json").read_text() == schema_text(name)


def test_every_type_of_event_is_explained():
    types = {value for name, value in vars(messages).items() if name.isupper() and isinstance(value, str)}
    assert types and types <= named_in("webhooks.md")


def test_every_reason_for_degraded_is_explained():
    files = (file for file in (ROOT / "service").rglob("*.py") if file.name != "__init__.py")
    source = "".join(file.read_text() for file in files)
    reasons = {*SKY_REASONS, *re.findall(r'"((?:check|members|little)_[a-z_]+|old_meter)"', source)}
    # Updates keep a meter's readings under snow, and a known limit is no fault.
    reasons |= {f"readings_{fault}" for fault in FAULTS.categories.drop(["snow", "limited"])}
    assert not reasons - named_in("forecast.md", "updates.md")


def test_the_architecture_lists_the_packages_in_the_order_of_their_imports():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    table = (DOCS / "architecture.md").read_text().partition("## Packages")[2].partition("\n## ")[0]
    listed = [re.findall(r"\w+", cell) for cell in re.findall(r"(?m)^\| (`.*?) \|", table)]
    assert listed == [re.findall(r"\w+", layer) for layer in contracts[0]["layers"]]


@pytest.mark.parametrize("page", ["architecture.md", "contributing.md"])
def test_the_files_that_a_contributor_is_sent_to_exist(page):
    paths = {word for word in named_in(page) if re.fullmatch(r"[\w/]+\.py", word)}
    assert not {
        path for path in paths if not any((top / path).exists() for top in (ROOT, ROOT / "service/clearcast"))
    }


def test_the_index_leads_to_every_page():
    linked = set(re.findall(r"\]\(([^)#]+)", (DOCS / "README.md").read_text()))
    assert not {page.name for page in DOCS.glob("*.md")} - linked - {"README.md"}


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], (
                path
            )
