"""What a backtest must own up to: whatever it left out, and why, and where its scores rest on little."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date

import pandas as pd

from clearcast.config import Config, Portfolio, Station
from clearcast.forecasting.schedule import leads_of
from clearcast.forecasting.sky import SEASON_DAYS
from clearcast.study.backtest import Data, Outcome
from clearcast.study.backtest_plan import Start
from clearcast.study.layout import LeadKey, counted, listed


def flag_counts(requests: pd.DataFrame) -> str:
    """Why the days of some `request_rows` that have no class have none, as in "3 gap, 1 stuck"."""
    flags = requests[requests["index"].isna()].drop_duplicates(["station", "date"])["flag"]
    return ", ".join(f"{count:,} {flag}" for flag, count in flags.value_counts().items())


def guidance_account(requests: pd.DataFrame) -> list[str]:
    """For each lead, on how many of the scored days there was guidance, and why not on the others."""
    lines = []
    for key, rows in requests[requests["index"].notna()].groupby(["slot", "days_ahead"]):
        lead, causes = LeadKey(*key), rows["no_guidance"].value_counts()  # type: ignore[arg-type]
        line = f"Guidance ({lead}) is scored on {len(rows) - causes.sum():,} of {counted(len(rows), 'day')}"
        why = [f"on {count:,} {cause}" for cause, count in causes.items() if count]
        lines.append(f"{line}: {'; '.join(why)}." if why else f"{line}.")
    return lines


def omissions(
    config: Config, outcome: Outcome, start: Start, command_from: Callable[[date], str]
) -> list[str]:
    """A line for each thing that was configured, did not fail, and yet has no score.

    `command_from` gives the command that scores from another day.
    """
    requests = {str(table["station"].iloc[0]): table for table in outcome.requests}
    lines, early = [], []
    for station in config.stations:
        if station.id in outcome.failed:
            continue
        data, own = outcome.data[station.id], requests.get(station.id, pd.DataFrame())
        if unscored := _why_no_class(data, own, start):
            if data.middle and not (data.scored and data.scored[0] == data.middle):
                early.append(data.middle)
            else:
                unscored += "; see what is read with `clearcast check`"
            lines.append(f"{station.id}: {unscored}")
        if data.scored:
            lines += _station_omissions(config, station, own, outcome)
    for portfolio in config.portfolios:
        lines += (
            _portfolio_omissions(config, portfolio, outcome) if portfolio.id not in outcome.failed else ()
        )
    if early:
        lines.append(
            f"To learn from the first half of that data and score the rest: {command_from(min(early))}"
        )
    return lines


def _why_no_class(data: Data, requests: pd.DataFrame, start: Start) -> str | None:
    if not data.span:
        return "not scored, since its sources hold no measurement"
    held = f"its data runs from {data.span[0]} to {data.span[1]}"
    if not data.scored:
        return f"not scored, since {held}, and scoring begins {start_text(start)}"
    if len(requests) and requests["index"].isna().all():
        flags = flag_counts(requests)
        return f"no class is scored, since no day from {data.scored[0]} has one ({flags}); {held}"
    return None


def start_text(start: Start) -> str:
    if isinstance(start, date):
        return f"on {start}"
    return f"{counted(start, 'year')} after its first year does (--train-years {start})"


def _station_omissions(
    config: Config, station: Station, own: pd.DataFrame, outcome: Outcome
) -> Iterator[str]:
    made = set(zip(own["slot"], own["days_ahead"], strict=True)) if len(own) else set()
    leads = [LeadKey(lead.slot.name, lead.days_ahead) for lead in leads_of(config, station)]
    if not leads:
        yield f"{station.id}: no class is scored, since no slot that forecasts whole days lists it"
    for lead in leads:
        if (lead.slot, lead.days_ahead) not in made:
            yield f"{station.id}: the slot {lead} comes after its day has begun, and so gives no forecast"
    unmetered = {"power": station.plant, "updates": config.update_slots_of(station)}
    if not station.meter and any(unmetered.values()):
        what = " and ".join(name for name, configured in unmetered.items() if configured)
        yield f"{station.id}: no score for its {what}, since it has no meter"
    if station.meter and (leads or config.update_slots_of(station)):
        yield from _power_omissions(station.id, [one.id for one in station.benchmarks], outcome)


def _portfolio_omissions(config: Config, portfolio: Portfolio, outcome: Outcome) -> Iterator[str]:
    if portfolio.id in outcome.power:
        yield from _power_omissions(portfolio.id, [], outcome)
        members = config.members_of(portfolio).values()
        bought = Counter(benchmark.id for member in members for benchmark in member.benchmarks)
        for name in (name for name, buyers in bought.items() if buyers < len(members)):
            yield f"{portfolio.id}: the benchmark {name} is not scored for it, since not every member has it"
    elif lacking := [name for name in portfolio.stations if name not in outcome.trained]:
        yield f"{portfolio.id}: not scored, for want of {listed(lacking)}"
    else:
        yield f"{portfolio.id}: not scored, since no slot serves it on a day that all its members have"


def _power_omissions(name: str, benchmarks: list[str], outcome: Outcome) -> Iterator[str]:
    result = outcome.power.get(name)
    if result is None or result.intervals.empty:
        yield f"{name}: no power was forecast, as no fit knew the plant; state `plant`, or score later days"
    elif result.sums.empty:
        yield f"{name}: its power is not scored, for want of sound meter readings on the days forecast"
    else:
        for benchmark in sorted(set(benchmarks) - set(result.sums["compared"])):
            yield (
                f"{name}: the benchmark {benchmark} is not scored, since it had said nothing of a measured "
                "interval by the slot's time; check its stamps and `available_utc`"
            )


def cautions(requests: pd.DataFrame) -> list[str]:
    """Where the scores are likely to be worse than those of the running service."""
    scored, lines = requests[requests["index"].notna()], []
    days = scored.drop_duplicates(["station", "date"])
    if len(young := days[days["little_history"]]):
        lines.append(
            f"Training was short at {listed(young['station'].unique())}: {len(young):,} of the "
            f"{counted(len(days), 'scored day')} had a fit on fewer than {SEASON_DAYS} days with a class, "
            "so their forecasts lean on the pretrained models."
        )
    if scored["archived"].any():
        lines.append("Pessimistic: past guidance has a longer lead than live fetches will have.")
    return lines
