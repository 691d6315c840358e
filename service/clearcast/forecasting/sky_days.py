"""The distribution of each requested day's index: the blend's members, and how a lead's are fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearcast.features.arrays import columns_of
from clearcast.features.build import Features
from clearcast.features.guided import at_station
from clearcast.features.local import EXPECTED_GAIN, STEADY, bounded
from clearcast.forecasting.sky_model import NEW_LEAD, LeadModel
from clearcast.models import blend, correction, hmm, pretrained
from clearcast.models.distribution import TYPICAL_INDEX, IndexDistribution
from clearcast.tables import Floats, Ints, Mask
from clearcast.times.columns import Dates

SEASON_DAYS = 90
UNBIASED_DAYS = 10  # The belief that guidance has no bias counts as this many days.
FEWEST_DAYS_TO_CORRELATE = 3
# Gains as in `features.local`. They are high, so that poor guidance soon loses its say to the history.
TRUST_GAIN, DISAGREEMENT_GAIN = 3, 25

Members = dict[str, IndexDistribution]
Columns = dict[str, Floats]


def blended(
    regimes: Sequence[hmm.Regimes], leads: Sequence[LeadModel], which: Ints, inputs: Features
) -> Members:
    """The `blend` and the `hmm`. `which` is each request's position in `regimes` and `leads`."""
    evidence = Evidence.of(leads, which, inputs, inputs.days["combined_index"].to_numpy())
    found, guided = evidence.members(regimes, leads, which), ~np.isnan(evidence.guidance_index)
    weights = {}
    for name in found.keys() & NEW_LEAD.guided_weights:
        without, with_guidance = np.array(
            [(one.weights.get(name, 0), one.guided_weights[name]) for one in leads]
        ).T
        weights[name] = np.where(guided, with_guidance[which], without[which])
    return {"blend": blend.mix(found, dict(sorted(weights.items()))), "hmm": found["hmm"]}


def fit_lead(
    early_regimes: hmm.Regimes, regimes: hmm.Regimes, inputs: Features, index: Floats, early: Mask
) -> LeadModel:
    """The members are first fitted on the `early` days alone, and the others then decide their weights."""
    guidance_index, same = _prefer_live(inputs), np.zeros(len(index), int)
    guided = ~np.isnan(guidance_index)
    lead = measure_guidance(index[guided], guidance_index[guided])
    lead = lead.model_copy(update={"gap_days": int(np.median(inputs.days["gap_days"]))})
    evidence = Evidence.of([lead], same, inputs, guidance_index)

    trial = evidence.take(early).fit_members(lead, early_regimes, index[early])
    found = evidence.take(~early).members([early_regimes], [trial], same[~early])
    held_out, guided = index[~early], guided[~early]
    weights = {"weights": blend.weigh(found | {"hmm": found["unguided_hmm"]}, held_out, NEW_LEAD.weights)}
    if guided.any():
        found = {name: member.take(guided) for name, member in found.items()}
        weights["guided_weights"] = blend.weigh(found, held_out[guided], NEW_LEAD.guided_weights)
    return evidence.fit_members(lead, regimes, index).model_copy(update=weights)


@dataclass(frozen=True)
class Evidence:
    """What the members read, once a lead's usual gap and the bias of its guidance are known. By request."""

    dates: Dates
    gap_days: Ints
    recent_index: Floats
    from_history: IndexDistribution
    history_features: Columns
    guidance_index: Floats  # Without its bias; NaN where there is none.
    from_guidance: IndexDistribution  # The pretrained guided model's answer.
    guided_features: Columns

    @staticmethod
    def of(leads: Sequence[LeadModel], which: Ints, inputs: Features, guidance_index: Floats) -> "Evidence":
        local, gap_days = columns_of(inputs.local), inputs.days["gap_days"].to_numpy()
        # What was learnt about the last observed day holds only while that day is no older than usual.
        fresh = gap_days <= np.array([lead.gap_days for lead in leads])[which]
        guidance_index = guidance_index * np.array([lead.guidance_scale for lead in leads])[which]
        from_guidance, guided_features = inputs.from_history, {}
        if not np.isnan(guidance_index).all():
            from_guidance = pretrained.load("guided").distribution(guided_inputs(leads, which, inputs.guided))
            guided_features = {
                **{name: local[name] for name in STEADY},
                "expected_index": TRUST_GAIN * local["expected_index"],
                "guidance_index": TRUST_GAIN * bounded((guidance_index - TYPICAL_INDEX) * EXPECTED_GAIN),
                "last_evening": local["last_evening"] * (gap_days <= 1),
            }
            for model, apart in columns_of(inputs.disagreement).items():
                guided_features[f"model {model}"] = bounded(apart * DISAGREEMENT_GAIN)
        return Evidence(
            dates=inputs.requests["date"].to_numpy(),
            gap_days=gap_days,
            recent_index=inputs.recent_index.to_numpy(),
            from_history=inputs.from_history,
            history_features={name: values * (name in STEADY or fresh) for name, values in local.items()},
            guidance_index=guidance_index,
            from_guidance=from_guidance,
            guided_features=guided_features,
        )

    def take(self, rows: Mask) -> "Evidence":
        return Evidence(
            dates=self.dates[rows],
            gap_days=self.gap_days[rows],
            recent_index=self.recent_index[rows],
            from_history=self.from_history.take(rows),
            history_features={name: values[rows] for name, values in self.history_features.items()},
            guidance_index=self.guidance_index[rows],
            from_guidance=self.from_guidance.take(rows),
            guided_features={name: values[rows] for name, values in self.guided_features.items()},
        )

    def members(self, regimes: Sequence[hmm.Regimes], leads: Sequence[LeadModel], which: Ints) -> Members:
        """`history`, `hmm`, `unguided_hmm`, and `guided` if any request has guidance."""
        belief = hmm.filtered(regimes, which, self.dates, self.gap_days, self.recent_index)
        corrections = [lead.history for lead in leads]
        found = {"history": correction.apply(corrections, which, self.from_history, self.history_features)}
        found["hmm"] = found["unguided_hmm"] = belief.distribution()
        if self.guided_features:
            # Until a lead has its own channel, the pretrained models tell how much its guidance is worth.
            added_precision = self.from_guidance.std() ** -2 - self.from_history.std() ** -2
            fitted = np.array([lead.guided_days / SEASON_DAYS for lead in leads])[which]
            worth = np.maximum(added_precision / hmm.USUAL_PRECISION, fitted).clip(0, 1)
            channels, corrections = [lead.channel for lead in leads], [lead.guided for lead in leads]
            found["hmm"] = belief.given_guidance(channels, which, self.guidance_index, worth).distribution()
            found["guided"] = correction.apply(corrections, which, self.from_guidance, self.guided_features)
        return found

    def fit_members(self, lead: LeadModel, regimes: hmm.Regimes, index: Floats) -> LeadModel:
        fitted: dict[str, object] = {
            "history": correction.fit(self.from_history, index, self.history_features, NEW_LEAD.history)
        }
        if (rows := ~np.isnan(self.guidance_index)).any():
            guided, index = self.take(rows), index[rows]
            fitted["channel"] = hmm.fit_channel(regimes, index, guided.guidance_index)
            fitted["guided"] = correction.fit(
                guided.from_guidance, index, guided.guided_features, NEW_LEAD.guided
            )
        return lead.model_copy(update=fitted)


def measure_guidance(index: Floats, guidance_index: Floats) -> LeadModel:
    """The bias and the skill of the guidance, on days that have both."""
    unbiased = UNBIASED_DAYS * TYPICAL_INDEX
    varies = len(index) >= FEWEST_DAYS_TO_CORRELATE and np.ptp(index) > 0 and np.ptp(guidance_index) > 0
    return LeadModel(
        guided_days=len(index),
        guidance_scale=(index.sum() + unbiased) / (guidance_index.sum() + unbiased),
        guidance_correlation=np.corrcoef(index, guidance_index)[0, 1] if varies else 0,
    )


def guided_inputs(leads: Sequence[LeadModel], which: Ints, features: pd.DataFrame) -> pd.DataFrame:
    """The pretrained guided model's inputs, from `Features.guided`."""
    measured = np.array(
        [(lead.guidance_scale, lead.guided_days, lead.guidance_correlation) for lead in leads]
    )
    return at_station(features, *measured[which].T)


def _prefer_live(inputs: Features) -> Floats:
    """The guidance to learn from. The archived kind has a longer lead, so it teaches too little trust."""
    guidance_index = inputs.days["combined_index"].to_numpy()
    live = ~np.isnan(guidance_index) & ~inputs.days["archived"].to_numpy()
    return np.where(live, guidance_index, np.nan) if live.sum() >= SEASON_DAYS else guidance_index
