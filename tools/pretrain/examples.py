"""Each network's examples, from the product's own feature builder: features, and what came."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import time

import numpy as np
import pandas as pd

from clearcast.features.build import Features, build_features, history_features
from clearcast.features.known_days import known_days
from clearcast.forecasting import sky_days, sky_intervals
from clearcast.forecasting.sky_model import NEW_LEAD, LeadModel
from clearcast.models import pretrained, site
from clearcast.models.distribution import IndexDistribution
from clearcast.series.records import Records
from clearcast.times.columns import local_moments
from tools.pretrain import variants
from tools.pretrain.data import Source
from tools.pretrain.variants import pick

Examples = tuple[pd.DataFrame, pd.DataFrame]  # The features; and `date`, with what the loss needs.

AFTER_MIDNIGHT = time(0, 5)
GAPS_DAYS = {1: 0.64, 2: 0.17, 3: 0.05, 4: 0.03, 6: 0.03, 8: 0.04, 12: 0.02, 25: 0.02}
DELAYS_DAYS = {0: 0.7, 1: 0.2, 3: 0.05, 7: 0.05}
DAYS_AHEAD = {0: 0.3, 1: 0.16, **dict.fromkeys(range(2, 8), 0.09)}
TRAINED_DAYS = {0: 0.35, 30: 0.05, 120: 0.1, 365: 0.15, 730: 0.35}  # On which a station's fit saw guidance.
BIAS_DRIFT = 0.04  # By about this much, a model's bias differs from that in the year before.
UNALTERED = 0.45  # The share of a day-ahead station's examples that have its real guidance.
YOUNG = 0.4  # The share of draws in which the record is cut into pieces.
UNGUIDED, WITHOUT_SHADE, BEHIND_HILLS = 0.2, 0.15, 0.25
SHADE_DAYS = (20, 60, 400, 400)
INTERVALS_KEPT = 0.4  # Neighbouring hours say much the same.


def requests_for(records: Records, days_ahead: np.ndarray | int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One station's good days, each asked that many days before it begins; and their rows of the days."""
    (station,) = records.stations.values()
    good = records.days.dropna(subset="clearsky_index").reset_index(drop=True)
    issued = local_moments(station.timezone, good["date"] - pd.to_timedelta(days_ahead, "D"), AFTER_MIDNIGHT)
    return good[["station", "date"]].assign(issue_time=issued), good[["date", "clearsky_index"]]


def history_examples(source: Source, random: np.random.Generator) -> Iterator[Examples]:
    for piece in variants.pieces(source.records, random):
        gaps = random.choice(
            list(GAPS_DAYS), piece.days["clearsky_index"].count(), p=list(GAPS_DAYS.values())
        )
        requests, truth = requests_for(piece, gaps - 1)
        yield history_features(piece, requests, known_days(piece, requests)), truth


@dataclass(frozen=True)
class Case:
    """A station as it might be set up, with a request for each of its good days."""

    inputs: Features
    truth: pd.DataFrame
    lead: LeadModel

    @property
    def guided(self) -> np.ndarray:
        return self.inputs.days["combined_index"].notna().to_numpy()

    def guided_inputs(self) -> pd.DataFrame:
        return sky_days.guided_inputs([self.lead], np.zeros(len(self.truth), int), self.inputs.guided)


def cases(source: Source, random: np.random.Generator) -> Iterator[Case]:
    guidance = source.records.guidance
    long_leads = len(guidance) and (guidance["start"] - guidance["available_at"]).max() > pd.Timedelta(days=7)
    records, days_ahead = replace(source.records, readings=pd.DataFrame()), int(pick(random, DAYS_AHEAD))
    if len(guidance) and not long_leads:
        if random.random() < UNALTERED:
            days_ahead = 0
        else:
            records = variants.other_guidance(records, days_ahead, random)
    late = source.station.source.model_copy(update={"delay_hours": 24 * pick(random, DELAYS_DAYS)})
    records = replace(
        records, stations={source.station.id: source.station.model_copy(update={"source": late})}
    )

    found = []
    for piece in variants.pieces(records, random) if random.random() < YOUNG else [records]:
        requests, truth = requests_for(piece, days_ahead)
        found.append(Case(build_features(piece, requests), truth, NEW_LEAD))
    pairs = pd.concat(
        [case.truth.assign(guidance=case.inputs.days["combined_index"]) for case in found]
    ).dropna()
    days = min(len(pairs), int(pick(random, TRAINED_DAYS)))
    pairs = pairs.iloc[random.integers(len(pairs) - days + 1) :].head(days)
    lead = sky_days.measure_guidance(pairs["clearsky_index"].to_numpy(), pairs["guidance"].to_numpy())
    if days:
        lead = lead.model_copy(
            update={"guidance_scale": lead.guidance_scale * random.lognormal(0, BIAS_DRIFT)}
        )
    yield from (replace(case, lead=lead) for case in found)


def guided_examples(source: Source, random: np.random.Generator) -> Iterator[Examples]:
    for case in cases(source, random):
        yield case.guided_inputs()[case.guided], case.truth[case.guided]


def interval_examples(source: Source, random: np.random.Generator) -> Iterator[Examples]:
    for case in cases(source, random):
        inputs, day_index = case.inputs, case.inputs.from_history
        if case.guided.any() and random.random() > UNGUIDED:
            guided = pretrained.load("guided").distribution(case.guided_inputs())
            day_index = IndexDistribution(np.where(case.guided[:, None], guided.cdf, day_index.cdf))
        else:
            inputs = replace(inputs, all_quarters=pd.DataFrame())
        lit = sky_intervals.measured_intervals(inputs, source.records.readings)
        lit = variants.behind_hills(lit, random) if random.random() < BEHIND_HILLS else lit

        # Alternate weeks take their shade from each other, so that no day's features hold its own outcome.
        half = np.arange(len(case.truth)) // 7 % 2
        request, shades = lit["request"].to_numpy(), []
        for others in (half == 1, half == 0):
            days = np.flatnonzero(others)
            days = random.choice(days, min(len(days), random.choice(SHADE_DAYS)), replace=False)
            shades.append(
                site.fit_shade(lit[np.isin(request, days)]) if random.random() > WITHOUT_SHADE else None
            )
        lit = lit[random.random(len(lit)) < INTERVALS_KEPT]
        features = sky_intervals.network_inputs(
            lit, shades, [case.lead] * len(shades), half, inputs, day_index
        )
        yield features, lit[["measured", "clear"]].assign(date=case.truth["date"].to_numpy()[lit["request"]])
