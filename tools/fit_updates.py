"""Fit the model of updates that ships as service/clearcast/updates/pretrained.json."""

import hashlib
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import pandas as pd
import torch

from clearcast.config import Station
from clearcast.models.intervals import LEVEL_WEIGHTS, LEVELS, IntervalForecast
from clearcast.scoring.power import measured_power
from clearcast.updates import prepare
from clearcast.updates.model import ANCHORS, FADE_HOURS, OUTPUT_COUNT, Layer, UpdateModel, index_quantiles

HIDDEN_UNITS = (48, 48)
EPOCHS, BATCH_ROWS, LEARNING_RATE, WEIGHT_DECAY = 8, 512, 4e-3, 0.1
ROUNDED_DIGITS = 5
QUARTER, HOUR = pd.Timedelta(minutes=15), pd.Timedelta(hours=1)


@dataclass(frozen=True)
class Case:
    """One station's forecasts for many days, and what its meter then showed."""

    station: Station
    base: IntervalForecast
    meter: pd.DataFrame
    truth: pd.DataFrame  # The meter at its finest step.


def hourly_profile(case: Case) -> Case:
    """The same plant with `profile_minutes = 60`."""
    intervals = case.base.intervals
    hour = intervals["start"].dt.floor("h")
    joined = intervals.groupby(hour).agg(
        {"request": "first", "station": "first", "start": "first", "end": "last", "clear": "mean"}
    )
    quantiles = case.base.quantiles.groupby(hour).mean()
    return replace(
        case, base=IntervalForecast(joined.reset_index(drop=True), quantiles.reset_index(drop=True))
    )


def hourly_meter(case: Case) -> Case:
    """The same plant with a meter that gives hourly means."""
    hour = case.meter["start"].dt.floor("h")
    mean_kw = case.meter["power_kw"].groupby(hour).transform("mean")
    return replace(case, meter=case.meter.assign(power_kw=mean_kw, sample_end=(hour + HOUR).dt.as_unit("s")))


def examples(case: Case, count: int, random: np.random.Generator) -> pd.DataFrame:
    """About `count` intervals of updates, with their features, base and outcome. Short leads are favoured."""
    base, name = case.base, case.station.id
    lit = base.intervals[base.intervals["clear"] > 0]
    issues = case.meter[["sample_end"]].drop_duplicates().set_axis(["issue_time"], axis="columns")
    issues = pd.merge_asof(
        issues, lit, left_on="issue_time", right_on="start", tolerance=HOUR - QUARTER
    ).dropna()
    updates = issues[["station", "issue_time", "request"]].astype({"request": int})
    inputs = prepare(
        base, case.meter, updates, {name: case.station}, live=True, horizon=timedelta(hours=FADE_HOURS[1])
    )

    features, coming = inputs.features, inputs.base.take(inputs.features.index.to_numpy())
    sound = case.truth[case.truth["fault"].isna()]
    outcome = measured_power(sound, coming.intervals).to_numpy() / inputs.unit.to_numpy()
    chance = np.isfinite(outcome) * (features["lead_hours"] < FADE_HOURS[1]) / np.sqrt(features["lead_hours"])
    chosen = (random.random(len(chance)) < chance * count / chance.sum()).to_numpy()
    parts = {
        "features": features[chosen],
        "base": (coming.quantiles / inputs.unit.to_numpy()[:, None])[chosen],
        "target": pd.DataFrame({"index": outcome, "highest": (inputs.highest / inputs.unit).to_numpy()})[
            chosen
        ],
        "about": coming.intervals[["station", "start"]][chosen],
    }
    return pd.concat({key: part.reset_index(drop=True) for key, part in parts.items()}, axis="columns")


def loss_weights(features: pd.DataFrame) -> pd.Series:
    """Errors count in kW, as users' do; those at short leads count more, since they are smaller."""
    return features["clear_share"].clip(0.1, 1) / features["lead_hours"].clip(upper=2) ** 0.5


def train(table: pd.DataFrame, seed: int = 0) -> UpdateModel:
    torch.manual_seed(seed)
    features = table["features"]
    means, scales = features.mean(), features.std()

    def tensor(values: pd.DataFrame | pd.Series | np.ndarray) -> torch.Tensor:
        return torch.tensor(np.asarray(values, np.float32))

    scaled, indices = tensor((features - means) / scales), tensor(features[["last_index", *ANCHORS]])
    base, target, weights = (
        tensor(table["base"]),
        tensor(table["target", "index"]),
        tensor(loss_weights(features)),
    )
    levels, level_weights = tensor(LEVELS), tensor(LEVEL_WEIGHTS)

    sizes = (features.shape[1], *HIDDEN_UNITS, OUTPUT_COUNT)
    layers = [torch.nn.Linear(*sizes[n : n + 2]) for n in range(len(sizes) - 1)]
    torch.nn.init.zeros_(layers[-1].weight)
    network = torch.nn.Sequential(
        *(part for layer in layers[:-1] for part in (layer, torch.nn.ReLU())), layers[-1]
    )
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY)
    steps = EPOCHS * -(-len(table) // BATCH_ROWS)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(table)).split(BATCH_ROWS):
            miss = target[rows, None] - index_quantiles(
                network(scaled[rows]), indices[rows], base[rows], torch
            )
            pinball = torch.maximum(levels * miss, (levels - 1) * miss) @ level_weights
            optimiser.zero_grad()
            (pinball * weights[rows]).mean().backward()
            optimiser.step()
            schedule.step()

    def rounded(values: torch.Tensor | pd.Series) -> list:
        return np.array(values.tolist()).round(ROUNDED_DIGITS).tolist()

    return UpdateModel(
        version=1,
        data_digest=hashlib.sha256(scaled.numpy().tobytes() + target.numpy().tobytes()).hexdigest()[:16],
        features=list(features),
        feature_means=rounded(means),
        feature_scales=rounded(scales),
        layers=[Layer(weights=rounded(layer.weight.T), bias=rounded(layer.bias)) for layer in layers],
    )
