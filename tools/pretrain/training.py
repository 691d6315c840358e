"""Ensembles of small networks, fitted with PyTorch and written as plain numbers."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
import torch

from clearcast.features.intervals import TWILIGHT_W_M2
from clearcast.models import pretrained
from clearcast.models.distribution import KNOTS, WIDTHS
from clearcast.models.intervals import LEVELS
from clearcast.models.pretrained import Network
from tools.pretrain import examples
from tools.pretrain.data import Source

LEARNING_RATE, WARM_UP, INITIAL_GAIN = 4e-3, 0.1, 0.7
DECIMALS, SIGNIFICANT = 4, "{:.5g}"
WIDEST_BIN = 0.05  # The sparse knots of the upper tail count no more than the others.
SUREST = 1e-6
# An hour of low sun counts a little more than its energy, so that its interval holds too.
LOW_SUN_W_M2, LOWEST_SUN_W_M2 = 100, 20

_KNOTS, _KNOT_WEIGHTS, _LEVELS = (
    torch.tensor(values, dtype=torch.float32)
    for values in (KNOTS[1:-1], WIDTHS[:-1].clip(max=WIDEST_BIN), LEVELS)
)


def threshold_loss(logits: torch.Tensor, clearsky_index: torch.Tensor) -> torch.Tensor:
    """The log loss of every yes-or-no question "is the index under this knot?"."""
    under = logits.softmax(-1).cumsum(-1)[..., :-1].clamp(SUREST, 1 - SUREST)
    return -(torch.where(clearsky_index[..., None] < _KNOTS, under, 1 - under).log() @ _KNOT_WEIGHTS).mean()


def pinball_loss(shares: torch.Tensor, measured: torch.Tensor, clear: torch.Tensor) -> torch.Tensor:
    miss = measured[..., None] - shares * (clear[..., None] + TWILIGHT_W_M2)
    weight = (clear[..., None] + LOW_SUN_W_M2) / (clear[..., None] + LOWEST_SUN_W_M2) / LOW_SUN_W_M2
    return (torch.maximum(_LEVELS * miss, (_LEVELS - 1) * miss) * weight).mean()


@dataclass(frozen=True)
class Recipe:
    folders: tuple[str, ...]
    examples: Callable[[Source, np.random.Generator], Iterator[examples.Examples]]
    draws: int  # How many times each station is drawn anew.
    loss: Callable[..., torch.Tensor]  # Of the outputs, and of the examples' outcomes by name.
    sizes: tuple[int, ...]
    members: int
    epochs: int
    batch: int
    weight_decay: float
    noise: float  # Added to the standard scores.


# Each network feeds the next. The sizes and the penalties were chosen on held-out training years.
RECIPES = {
    "history": Recipe(
        ("archive",),
        examples.history_examples,
        4,
        threshold_loss,
        (96, 48, len(WIDTHS)),
        members=2,
        epochs=5,
        batch=512,
        weight_decay=0.15,
        noise=0.12,
    ),
    "guided": Recipe(
        ("guided", "leads"),
        examples.guided_examples,
        30,
        threshold_loss,
        (48, len(WIDTHS)),
        members=4,
        epochs=5,
        batch=256,
        weight_decay=0.3,
        noise=0.2,
    ),
    "intervals": Recipe(
        ("guided", "leads", "hourly"),
        examples.interval_examples,
        14,
        pinball_loss,
        (56, 32, len(LEVELS)),
        members=3,
        epochs=10,
        batch=512,
        weight_decay=0.1,
        noise=0.05,
    ),
}


def draw(recipe: Recipe, sources: list[Source]) -> examples.Examples:
    random = np.random.default_rng(0)
    parts = [
        (features.astype(np.float32), outcomes.assign(station=source.station.id))
        for _ in range(recipe.draws)
        for source in sources
        for features, outcomes in recipe.examples(source, random)
    ]
    features, outcomes = (pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True))
    return features, outcomes


def train(recipe: Recipe, features: pd.DataFrame, outcomes: pd.DataFrame) -> Network:
    """AdamW with a one-cycle schedule. Each member has its own start, and its own order of the examples."""
    torch.manual_seed(0)
    scaling = pd.DataFrame({"centre": features.mean(), "scale": features.std().replace(0, 1)})
    network = Network(scaling.map(lambda value: float(SIGNIFICANT.format(value))), ())
    inputs = torch.tensor(np.ascontiguousarray(network.standard_scores(features), np.float32))
    truth = {
        name: torch.tensor(values.to_numpy(np.float32))
        for name, values in outcomes.select_dtypes("floating").items()
    }

    sizes = list(pairwise([inputs.shape[1], *recipe.sizes]))
    weights = [
        (torch.randn(recipe.members, a, b) * INITIAL_GAIN / np.sqrt(a)).requires_grad_() for a, b in sizes
    ]
    biases = [torch.zeros(recipe.members, 1, size, requires_grad=True) for _, size in sizes]
    groups = [{"params": weights, "weight_decay": recipe.weight_decay}, {"params": biases, "weight_decay": 0}]
    optimiser, steps = torch.optim.AdamW(groups), len(inputs) // recipe.batch
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, recipe.epochs * steps, pct_start=WARM_UP
    )
    for _ in range(recipe.epochs):
        order = torch.stack([torch.randperm(len(inputs)) for _ in range(recipe.members)])
        for rows in order[:, : steps * recipe.batch].split(recipe.batch, dim=1):
            signal = inputs[rows] + recipe.noise * torch.randn(recipe.batch, inputs.shape[1])
            for depth, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
                signal = torch.baddbmm(bias, signal.relu() if depth else signal, weight)
            optimiser.zero_grad()
            recipe.loss(signal, **{name: values[rows] for name, values in truth.items()}).backward()
            optimiser.step()
            schedule.step()
    layers = tuple(
        (weight.detach().double().numpy().round(DECIMALS), bias.detach().double().numpy().round(DECIMALS))
        for weight, bias in zip(weights, biases, strict=True)
    )
    return replace(network, layers=layers)


def to_json(network: Network, training_data: dict[str, object]) -> str:
    """What a person would read comes first, and the weights last, on one line."""
    features = network.scaling.to_dict("index")
    layers = [{"weights": weights.tolist(), "bias": bias.tolist()} for weights, bias in network.layers]
    described = {
        "version": pretrained.VERSION,
        "weights_sha256": hashlib.sha256(json.dumps([features, layers]).encode()).hexdigest(),
        "fitted_with": {package.__name__: package.__version__ for package in (torch, np, pd)},
        "training_data": training_data,
        "features": features,
    }
    head = json.dumps(described, indent=1).removesuffix("\n}")
    return f'{head},\n "layers": {json.dumps(layers, separators=(",", ":"))}\n}}\n'
