"""The text of `clearcast status`: plain columns, which suit grep."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from functools import partial

from clearcast.health.troubles import Trouble, owner_troubles, service_troubles
from clearcast.health.verdicts import HEADLINE_DAYS
from clearcast.health.wording import UNKNOWN, amount, chance, clock_time, duration, percent
from clearcast.scoring.power_scores import PUBLISHED, PowerScores
from clearcast.store.connection import Db
from clearcast.store.issued import newest_by_date
from clearcast.store.power_record import ModelPowerScore, power_scores_of
from clearcast.store.scores import WINDOWS
from clearcast.store.states import ClassScore, Message, Overview, OwnerState, StationState
from clearcast.times import ONE_DAY

FEW_STATIONS = 5  # Up to this many are shown with every window.


def status_lines(db: Db, overview: Overview, most_stations: int | None, in_full: bool) -> list[str]:
    """Stations that need attention come first. `in_full` gives every coming day, slot and window."""
    troubles = {owner.id: owner_troubles(owner) for owner in overview.owners}
    ranked = sorted(overview.stations, key=lambda station: not troubles[station.id])
    stations, unlisted = ranked[:most_stations], ranked[most_stations:] if most_stations else []
    owners: list[OwnerState] = [*stations, *overview.portfolios]
    forecasts = _coming_forecasts(db, owners, overview.at, in_full)
    power_scores = power_scores_of(db, owners, None if in_full else HEADLINE_DAYS)
    shown_scores = [
        (owner.id, score)
        for owner in owners
        for score in power_scores[owner.id]
        if in_full or (score.lead in _scored_leads(owner, power_scores[owner.id]) and not score.lead_minutes)
    ]
    sections = [
        _class_forecasts(stations, forecasts, len(unlisted)),
        _energy_forecasts(forecasts),
        _class_scores(overview, stations, in_full),
        _power_scores(shown_scores),
        _imbalance_costs(shown_scores),
        _deliveries(overview),
        _attention(overview, owners, troubles, sum(bool(troubles[station.id]) for station in unlisted)),
    ]
    paragraphs = [lines for lines in map(list, sections) if lines]
    return [line for lines in paragraphs for line in ("", *lines)][1:]


def _scored_leads(owner: OwnerState, scores: list[ModelPowerScore]) -> set[tuple[str, int]]:
    """The first, and the first that is bid."""
    bid = {score.lead for score in scores if score.own.bid_cost is not None}
    return {*owner.leads[:1], *[lead for lead in owner.leads if lead in bid][:1]}


def _coming_forecasts(
    db: Db, owners: Sequence[OwnerState], now: float, in_full: bool
) -> dict[str, list[Message]]:
    """Today's and tomorrow's, or of every day that is not over. Where there is none, the latest."""
    first = min(owner.today for owner in owners)
    by_date = newest_by_date(db, [owner.id for owner in owners], first, date.max, now, profiles=False)
    found = {}
    for owner in owners:
        last = date.max if in_full else owner.today + ONE_DAY
        coming = [forecast for day, forecast in by_date[owner.id].items() if owner.today <= day <= last]
        found[owner.id] = coming or ([owner.forecast] if owner.forecast else [])
    return found


def _class_forecasts(
    stations: Sequence[StationState], forecasts: Mapping[str, list[Message]], unlisted: int
) -> Iterator[str]:
    rows = []
    for station in stations:
        age = UNKNOWN if station.polar_night else duration(station.feeds[0].age_s)
        rows += [
            [station.id, one["date"], _label(one["two_class"]), _label(one["three_class"]), age, _status(one)]
            for one in forecasts[station.id]
        ] or [[station.id, "none yet", "", "", age, ""]]
    heads = ["station", "date", "2 classes", "3 classes", "data age", "status"]
    yield from _table("Latest forecasts, with the chance of each class", heads, rows)
    if unlisted:
        yield f"  and {unlisted:,} more: name a station, or pass --all"


def _label(class_forecast: Message | None) -> str:
    if not class_forecast:
        return ""
    return (
        f"{class_forecast['label']:6} {chance(class_forecast['probabilities'][class_forecast['class'] - 1])}"
    )


def _status(forecast: Message) -> str:
    reasons = f" ({', '.join(forecast['reasons'])})" if forecast["reasons"] else ""
    return f"{forecast['status']}{reasons}{', late' * forecast['late']}"


def _energy_forecasts(forecasts: Mapping[str, list[Message]]) -> Iterator[str]:
    rows = [
        [
            owner,
            forecast["date"],
            *(amount(energy[level], energy["p90"]) for level in ("p10", "p50", "p90")),
            amount(energy["bid"], energy["p90"]) if "bid" in energy else "",
            _status(forecast) if "portfolio" in forecast else "",
        ]
        for owner, coming in forecasts.items()
        for forecast in coming
        if (energy := forecast["energy_kwh"])
    ]
    return _table("Energy in kWh", ["plant or portfolio", "date", "P10", "P50", "P90", "bid", "status"], rows)


def _class_scores(overview: Overview, stations: Sequence[StationState], in_full: bool) -> Iterator[str]:
    windows = WINDOWS if in_full or len(stations) <= FEW_STATIONS else (HEADLINE_DAYS,)
    rows = [
        [station.id, f"{lead.slot} d{lead.days_ahead}", *rates]
        for station in stations
        for lead in (station.leads if in_full else station.leads[:1])
        for rates in _by_window(partial(station.score, lead=lead), windows, in_full)
    ]
    if len(overview.stations) > 1:
        everyone = f"all {len(overview.stations):,}"
        rows += [[everyone, "", *rates] for rates in _by_window(overview.pooled_score, WINDOWS, in_full)]
    return _table(
        "Confusion rate (CR): the share of days with the wrong class, published / persistence",
        [
            "station",
            "slot",
            "window",
            "scored days",
            "2 classes",
            "3 classes",
            "Brier 2 / 3",
            "guidance / published, of 2",
        ],
        rows,
        "d1 is a slot's forecast for the next day, and d0 for the same day.",
    )


def _by_window(
    score: Callable[[int, int], ClassScore], windows: Sequence[int], in_full: bool
) -> Iterator[list[str]]:
    """A window that holds no more days than the one before it would only repeat its figures."""
    days_before = None
    for window_days in windows:
        two, three = (score(classes, window_days) for classes in (2, 3))
        if in_full or two.days != days_before:
            yield _rates(two, three)
        days_before = two.days


def _rates(two: ClassScore, three: ClassScore) -> list[str]:
    rates = [
        f"{percent(score.rate('published')):>3} / {percent(score.rate('persistence')):>3}"
        if score.days
        else ""
        for score in (two, three)
    ]
    brier = f"{two.published_brier:.3f} / {three.published_brier:.3f}" if two.brier_days else ""
    guided = f"{percent(two.rate('guidance')):>3} / {percent(two.rate('published_on_guidance_days')):>3}"
    guidance = f"{guided} on {two.guidance_days} days" if two.guidance_days else ""
    return [f"{two.window_days} days", f"{two.days:,}", *rates, brier, guidance]


def _power_scores(scores: Sequence[tuple[str, ModelPowerScore]]) -> Iterator[str]:
    rows = [
        [
            *_power_keys(owner, score),
            score.model,
            str(score.own.days),
            *_errors(score.own),
            "" if score.own.coverage is None else percent(score.own.coverage),
            "" if score.model == PUBLISHED else amount(score.published.mae_kw),
        ]
        for owner, score in scores
    ]
    return _table(
        "Power error in kW, and as a share of capacity",
        [
            "plant or portfolio",
            "slot",
            "window",
            "model",
            "days",
            "MAE",
            "RMSE",
            "bias",
            "pinball",
            "inside",
            "published",
        ],
        rows,
        "inside: the time between P10 and P90, at best 80%. published: its MAE on that model's intervals.",
    )


def _power_keys(owner: str, score: ModelPowerScore) -> list[str]:
    lead = f"+{score.lead_minutes} min" if score.lead_minutes else f"d{score.days_ahead}"
    return [owner, f"{score.slot} {lead}", f"{score.window_days} days"]


def _errors(scores: PowerScores) -> list[str]:
    pairs = (
        (scores.mae_kw, scores.mae_of_capacity),
        (scores.rmse_kw, scores.rmse_of_capacity),
        (scores.bias_kw, scores.bias_of_capacity),
        (scores.pinball_kw, scores.pinball_of_capacity),
    )
    return [amount(kw) + ("" if share is None else f" ({share:z.1%})") for kw, share in pairs]


def _imbalance_costs(scores: Sequence[tuple[str, ModelPowerScore]]) -> Iterator[str]:
    rows = []
    for owner, score in scores:
        if score.own.bid_cost is None:
            continue
        keys, days, ours = _power_keys(owner, score), str(score.own.days), amount(score.published.bid_cost)
        if score.model == PUBLISHED:
            rows += [[*keys, "bid", days, ours, ""], [*keys, "P50", days, amount(score.own.p50_cost), ours]]
        else:
            rows.append([*keys, score.model, days, amount(score.own.bid_cost), ours])
    heads = ["plant or portfolio", "slot", "window", "bidding", "days", "cost", "the bid on those intervals"]
    return _table("Imbalance cost, in the currency of the slot's `bid`", heads, rows)


def _deliveries(overview: Overview) -> Iterator[str]:
    rows = [
        [hook.id, *map("{:,}".format, (hook.pending, hook.delivered, hook.dropped)), hook.error or ""]
        for hook in overview.webhooks
    ]
    return _table("Deliveries", ["webhook", "pending", "delivered", "dropped", "last error"], rows)


def _attention(
    overview: Overview, listed: Sequence[OwnerState], troubles: Mapping[str, list[Trouble]], unlisted: int
) -> Iterator[str]:
    ran_at = max((job.success_at or 0 for job in overview.jobs), default=0)
    yield f"The jobs last ran {duration(max(overview.at - ran_at, 0))} ago." if ran_at else "No job has run."
    if overview.due_at and overview.due_at > overview.at:
        yield f"The next forecast comes {clock_time(overview.due_at, overview.timezone, overview.at)}."
    names_by_trouble = defaultdict(list)  # An outage gives every station the same one.
    for owner in listed:
        for trouble in troubles[owner.id]:
            names_by_trouble[trouble].append(owner.id)
    notes = [(trouble.text, trouble.remedy) for trouble in service_troubles(overview)]
    notes += [(f"{', '.join(names)}: {one.text}", one.remedy) for one, names in names_by_trouble.items()]
    yield "Needs attention (see docs/runbook.md):" if notes else "Nothing needs attention."
    for text, remedy in notes:
        yield from (f"  {text}", f"    {remedy}")
    if unlisted:
        yield f"  and {unlisted:,} more stations"


def _table(title: str, heads: list[str], rows: list[list[str]], note: str = "") -> Iterator[str]:
    """Nothing without rows. Columns at the end that are empty throughout are left out."""
    if not rows:
        return
    used = max(number for row in rows for number, cell in enumerate(row, 1) if cell)
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)][:used]
    yield title
    for row in (heads, *rows):
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
    if note:
        yield f"  {note}"
