import html
import re
from importlib.metadata import version

import pytest

from clearcast.scoring.errors import METRICS
from tests import kit
from tests.study.plants import BID, FIRST, LAST, backtest, issued_ahead, meter, plant_toml, table_toml
from tests.web.browser import PHONE, chromium

PRINTED_WIDTH = 703  # A4 within the page's margins, in CSS pixels.
OVERFLOWING = """[...document.querySelectorAll('.scroll')].filter(e =>
    e.querySelector('table').getBoundingClientRect().right > e.closest('.card').getBoundingClientRect().right
).length"""
HIDDEN = "[...document.querySelectorAll('table, img')].filter(e => !e.checkVisibility()).length"


def words(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*</style>|<[^>]+>", " ", page)).split())


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Two plants and their portfolio, with perfect guidance and a poor benchmark."""
    install = kit.Install(tmp_path_factory.mktemp("report"))
    more = table_toml("guidance", "guidance") + 'benchmarks = [{ id = "vendor", path = "vendor.csv" }]'
    install.configure(
        *(plant_toml(name, more=more) for name in ("rome", "ostia")),
        kit.station_toml("lost").replace("lost.csv", "<script>.csv"),
        '[[portfolios]]\nid = "lazio"\nstations = ["rome", "ostia"]',
        BID,
        '[[slots]]\nname = "dawn"\nat = "04:00"\ndays_ahead = [0]\nstations = ["rome"]',
    )
    install.write(meter())
    install.write(meter(), "ostia")
    install.write(issued_ahead(kit.subdaily(FIRST, LAST), 24), "guidance")
    install.write(issued_ahead(meter(seed=1), 48), "vendor")
    backtest(install, "--from 2026-03-15 --retrain never --report @report.html")
    return install.folder / "report.html"


@pytest.fixture(scope="module")
def page(report):
    return report.read_text(encoding="utf-8")


def test_it_opens_with_verdicts_and_intervals_against_each_reference(page):
    opening = words(page[: page.index('<section id="leads">')])
    interval = r"[^(]* skill \S+ \(\S+ to \S+\)"
    for verdict in ("Better than persistence", "Better than vendor", "raw guidance", "bidding P50"):
        assert re.search(verdict + interval, opening)
    assert all(title in opening for title in ("2 plants", "Portfolio lazio", "imbalance cost", "Two classes"))


def test_each_lead_has_its_rows_and_each_topic_a_plot(page):
    by_lead = page[page.index('<section id="leads">') : page.index('<section id="power">')]
    assert "dawn, same day" in by_lead and "bid, next day" in by_lead
    assert by_lead.count("<img") == by_lead.count("<table") == 7


def test_it_says_how_it_was_made(page):
    text = words(page)
    for part in (
        f"Clearcast {version('clearcast')}",
        "At 11:30 local time: next day",
        "Fitted once",
        "two classes at 0.7, three at 0.6 and 0.8",
        "rome 2026-03-01 to 2026-04-09",
        "persistence The class of the last good day",
        "vendor A forecast from elsewhere",
        "Training was short at rome, ostia",
    ):
        assert part in text


def test_it_has_every_score_and_no_empty_one(page):
    text = words(page)
    assert all(name.replace("_", " ") in text.lower() for name in METRICS)
    assert all(part in text for part in ("Brier", "TPR", "TNR", "pinball", "kWh", "Mar", "Apr"))
    assert not re.search(r"\b(nan|inf|None)\b", text.replace("None is", ""))


def test_it_needs_no_other_file(page):
    assert {address[:5] for address in re.findall(r'(?:src|href)="([^"#]+)', page)} == {"data:"}


def test_a_failure_is_shown_and_stays_text(page):
    assert "&lt;script&gt;.csv" in page and "<script" not in page


def test_only_models_with_chances_get_a_reliability_diagram(page):
    assert set(re.findall(r"Reliability diagram of (\w+)", page)) == {"published", "hmm", "climatology"}


def test_it_fits_a_phone_and_prints_whole(report, tmp_path):
    with chromium(tmp_path) as browser:
        browser.open(report.as_uri(), PHONE)
        assert not browser.spills() and browser.value(HIDDEN) > 0
        browser.open(report.as_uri(), PRINTED_WIDTH)
        browser.call("goog/cdp/execute", cmd="Emulation.setEmulatedMedia", params={"media": "print"})
        assert (browser.value(HIDDEN), browser.value(OVERFLOWING)) == (0, 0)


def test_a_few_days_claim_nothing_and_what_was_not_scored_is_not_described(install):
    install.configure(kit.station_toml(), BID)
    install.write(kit.daily(FIRST, LAST))
    assert backtest(install, "--from 2026-04-06 --report @report.html").exit_code == 0
    text = words((install.folder / "report.html").read_text(encoding="utf-8"))
    assert "Too few days to judge against persistence" in text
    assert not re.search("Better than|Worse than|Not clearly|raw guidance|imbalance|models of power", text)
