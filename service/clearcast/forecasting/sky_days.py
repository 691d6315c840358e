"""The distribution of each requested day's index: the blend's members, and how a lead's are fitted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clearcast.features.arrays import columns_of, feature_table
from clearcast.features.build import Features
from clearcast.features.guided import at_station
from clearcast.features.local import EXPECTED_GAIN, STEADY, bounded
from clearcast.forecasting.sky_model import NEW_LEAD, LeadModel
from clearcast.models import blend, correction, hmm, pretrained
from clearcast.models.distribution import TYPICAL_INDEX, IndexDistribution
from clearcast.tables import Floats, Ints, Mask

SEASON_DAYS = 90
UNBIASED_DAYS = 10  # The belief that guidance has no bias counts as this many days.
FEWEST_DAYS_TO_CORRELATE = 3
# Gains as in `features.local`. They are high, so that poor guidance soon loses its say to the history.
TRUST_GAIN, DISAGREEMENT_GAIN = 3, 25

Members = dict[str, IndexDistribution]


def blended(
    regimes: Sequence[hmm.Regimes], leads: Sequence[LeadModel], which: Ints, inputs: Features
) -> Members:
    """The `blend` and the `hmm`. `which` is each request's position in `regimes` and `leads`."""
    guidance_index = inputs.days["combined_index"].to_numpy()
    found, guided = members(regimes, leads, which, inputs, guidance_index), ~np.isnan(guidance_index)
    weights = {
        name: np.array([(lead.weights.get(name, 0), lead.guided_weights[name]) for lead in leads])[
            which, guided.astype(int)
        ]
        for name in NEW_LEAD.guided_weights
        if name in found
    }
    return {"blend": blend.mix(found, weights), "hmm": found["hmm"]}


def members(
    regimes: Sequence[hmm.Regimes],
    leads: Sequence[LeadModel],
    which: Ints,
    inputs: Features,
    guidance_index: Floats,
) -> Members:
    """`history`, `hmm`, `unguided_hmm`, and `guided` if any request has guidance."""
    gap_days, dates = inputs.days["gap_days"].to_numpy(), inputs.requests["date"].to_numpy()
    belief = hmm.filtered(regimes, which, dates, gap_days, inputs.recent_index.to_numpy())
    local = _history_features(inputs, np.array([lead.gap_days for lead in leads])[which])
    found = {"history": correction.apply([lead.history for lead in leads], which, inputs.from_history, local)}
    found["hmm"] = found["unguided_hmm"] = belief.distribution()
    if not np.isnan(guidance_index).all():
        scaled = guidance_index * np.array([lead.guidance_scale for lead in leads])[which]
        found["hmm"] = belief.given_guidance([lead.channel for lead in leads], which, scaled).distribution()
        found["guided"] = correction.apply(
            [lead.guided for lead in leads],
            which,
            _pretrained(leads, which, inputs),
            _guided_features(inputs, scaled),
        )
    return found


def fit_lead(
    early_regimes: hmm.Regimes, regimes: hmm.Regimes, inputs: Features, index: Floats, early: Mask
) -> LeadModel:
    """The members are first fitted on the `early` days alone, and the others then decide their weights."""
    guidance_index = _prefer_live(inputs)
    trial = _fit_members(early_regimes, inputs, guidance_index, index, early)
    held_out = np.flatnonzero(~early)
    found = members(
        [early_regimes],
        [trial],
        np.zeros(len(held_out), int),
        inputs.take(held_out),
        guidance_index[held_out],
    )
    weights = {
        "weights": blend.weigh(found | {"hmm": found["unguided_hmm"]}, index[held_out], NEW_LEAD.weights)
    }
    if (guided := ~np.isnan(guidance_index[held_out])).any():
        found = {name: member.take(guided) for name, member in found.items()}
        weights["guided_weights"] = blend.weigh(found, index[held_out][guided], NEW_LEAD.guided_weights)
    return _fit_members(regimes, inputs, guidance_index, index, np.ones(len(index), bool)).model_copy(
        update=weights
    )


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


def _fit_members(
    regimes: hmm.Regimes, inputs: Features, guidance_index: Floats, index: Floats, rows: Mask
) -> LeadModel:
    if not rows.any():
        return NEW_LEAD
    gap_days = int(np.median(inputs.days["gap_days"].to_numpy()[rows]))
    local = _history_features(inputs, gap_days)[rows]
    fitted = {
        "gap_days": gap_days,
        "history": correction.fit(inputs.from_history.take(rows), index[rows], local, NEW_LEAD.history),
    }
    rows = rows & ~np.isnan(guidance_index)
    if not rows.any():
        return NEW_LEAD.model_copy(update=fitted)
    lead = measure_guidance(index[rows], guidance_index[rows])
    scaled, same = guidance_index * lead.guidance_scale, np.zeros(len(index), int)
    fitted["channel"] = hmm.fit_channel(regimes, index[rows], scaled[rows])
    fitted["guided"] = correction.fit(
        _pretrained([lead], same, inputs).take(rows),
        index[rows],
        _guided_features(inputs, scaled)[rows],
        NEW_LEAD.guided,
    )
    return lead.model_copy(update=fitted)


def _pretrained(leads: Sequence[LeadModel], which: Ints, inputs: Features) -> IndexDistribution:
    return pretrained.load("guided").distribution(guided_inputs(leads, which, inputs.guided))


def _history_features(inputs: Features, usual_gap_days: Ints | int) -> pd.DataFrame:
    """What was learnt about the last observed day holds only while that day is no older than usual."""
    fresh = inputs.days["gap_days"].to_numpy() <= usual_gap_days
    return inputs.local * (fresh[:, None] | inputs.local.columns.isin(STEADY))


def _guided_features(inputs: Features, guidance_index: Floats) -> pd.DataFrame:
    local = columns_of(inputs.local)
    columns = {
        **{name: local[name] for name in STEADY},
        "expected_index": TRUST_GAIN * local["expected_index"],
        "guidance_index": TRUST_GAIN * bounded((guidance_index - TYPICAL_INDEX) * EXPECTED_GAIN),
        "last_evening": local["last_evening"] * (inputs.days["gap_days"].to_numpy() <= 1),
        **{
            f"model {name}": bounded(apart * DISAGREEMENT_GAIN)
            for name, apart in columns_of(inputs.disagreement).items()
        },
    }
    return feature_table(columns)
