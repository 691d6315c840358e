from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from clearcast.series.intake import take_samples, without_premature
from clearcast.series.quantities import GHI
from tests.quality.planted import ROME, means, replaced, samples_of, station, totals, weather

DAY = "2026-06-10"


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(ROME.timezone))


def take(table, now, written_at=None, **more):
    samples = samples_of(table, written_at=written_at and at(written_at))
    return take_samples({"s": ROME}, {"s": samples}, GHI, at(now), **more)


def test_a_sample_waits_until_it_has_ended():
    intake = take(means(ROME, DAY, 1, 60)[:13], f"{DAY} 12:30")
    assert intake.readings["sample_end"].max() == at(f"{DAY} 12:00")
    assert intake.to_read_again == {"s"} and not intake.premature


def test_sunlit_rows_dated_after_their_file_was_written_never_count_unless_they_change():
    table = means(ROME, DAY, 1, 60)
    premature = take(table, f"{DAY} 08:00", written_at=f"{DAY} 08:00").premature["s"]
    assert premature["end"].min() == at(f"{DAY} 10:00")
    later = without_premature(samples_of(replaced(table, table.index == 12, 500)), premature, GHI).table
    assert later[GHI][9:].sum() == 500


def test_rows_ahead_of_a_clock_that_is_behind_are_read_again():
    intake = take(means(ROME, DAY, 1, 60)[:15], f"{DAY} 08:00", written_at=f"{DAY} 15:00")
    assert intake.ahead_until == {"s": at(f"{DAY} 15:00")} and not intake.premature


@pytest.mark.parametrize(
    ("now", "written_at", "unfinished"),
    [(f"{DAY} 12:00", None, True), (f"{DAY} 21:00", None, False), ("2026-06-13 09:00", f"{DAY} 12:00", True)],
)
def test_a_total_that_was_read_or_written_before_dusk_is_unfinished(now, written_at, unfinished):
    intake = take(totals(ROME, "2026-06-09", [0.9, 0.4]), now, written_at)
    assert intake.readings["unfinished"].tolist() == [False, unfinished]


def test_a_first_read_or_a_long_one_is_checked_for_its_unit():
    short, long = (totals(ROME, "2026-04-01", 1000 * weather(days)) for days in (5, 40))
    assert not take(short, DAY).refused
    assert take(short, DAY, first_reads=["s"]).refused and take(long, DAY).refused


def test_a_refused_station_costs_no_other_its_readings():
    sites = {"s": ROME, "wrong": station(id="wrong")}
    samples = {"s": samples_of(means(ROME, DAY, 1)), "wrong": samples_of(totals(ROME, DAY, 900))}
    intake = take_samples(sites, samples, GHI, at("2026-06-12"), first_reads=sites)
    assert list(intake.refused) == ["wrong"] and set(intake.readings["station"]) == {"s"}
