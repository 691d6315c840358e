"""Fit the power network that ships: pretrain_power.py DATA_FOLDER

It reads only the training spans of the benchmark sets, and writes service/clearcast/power/pretrained.json.
It needs PyTorch, which Clearcast itself does not.
"""

import json
import re
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import xxhash
from power_episodes import SETS, episode, training_sites

from clearcast.models.intervals import LEVEL_WEIGHTS, LEVELS
from clearcast.power.network import Network
from clearcast.power.recent import HIGHEST_SHARE

OUT = Path(__file__).parents[1] / "service/clearcast/power/pretrained.json"
EPISODES = 1000
NOT_FEATURES = ["share", "weight", "set", "date", "episode"]
# These were chosen on blocks of days that were left out.
HIDDEN, STEPS, BATCH, LEARNING_RATE, WEIGHT_DECAY = (64, 48), 4500, 384, 5e-3, 0.7
EXTRA_WEIGHT = {"gefcom": 1.7}  # The only real meters with a whole year.
# Noise on the features, in deviations, keeps it from learning days by heart. Those that tell one day from
# another get the most.
USUAL_NOISE = 0.06
NOISE = {
    r"dryness|dewpoint|temp|log_wind|index_day_before": 0.4,
    r"over_|best_|recent_guidance|hour_above|hour_best": 0.25,
    r"index_day|roughness_day|index_spread|extra_\w+_day": 0.2,
}
DECIMALS = 4


def scaling_of(features: pd.DataFrame) -> dict[str, dict[str, float]]:
    """A rare feature, such as snow, is scaled by its range, so that it never dwarfs the others."""
    lowest, highest = features.quantile(0.001), features.quantile(0.999)
    deviation = np.maximum(features.std(), (highest - lowest) / 8)
    table = pd.DataFrame(
        {"mean": features.mean(), "deviation": deviation, "lowest": lowest, "highest": highest}
    )
    return table.astype(float).round(DECIMALS).to_dict("index")


def noise_on(feature: str) -> float:
    return next((noise for pattern, noise in NOISE.items() if re.match(pattern, feature)), USUAL_NOISE)


def fit_layers(standardised: np.ndarray, examples: pd.DataFrame, seed: int = 0) -> list[dict[str, list]]:
    torch.manual_seed(seed)
    features = torch.tensor(standardised, dtype=torch.float32)
    share = torch.tensor(examples["share"].to_numpy().clip(max=HIGHEST_SHARE), dtype=torch.float32)[:, None]
    levels, level_weights = (torch.tensor(values, dtype=torch.float32) for values in (LEVELS, LEVEL_WEIGHTS))
    sizes = [features.shape[1], *HIDDEN, len(LEVELS)]
    layers = torch.nn.ModuleList(torch.nn.Linear(*pair) for pair in pairwise(sizes))
    layers[-1].bias.data = levels.clone()
    weights, biases = ([getattr(layer, name) for layer in layers] for name in ("weight", "bias"))
    groups = [{"params": weights, "weight_decay": WEIGHT_DECAY}, {"params": biases, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, fused=True)
    noise = torch.tensor([noise_on(name) for name in examples.columns.drop(NOT_FEATURES)])
    weight = torch.tensor((examples["weight"] * examples["set"].map(EXTRA_WEIGHT).fillna(1)).to_numpy())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=STEPS, pct_start=0.1)
    for rows in torch.multinomial(weight, STEPS * BATCH, True).view(STEPS, -1):
        values = features[rows] + noise * torch.randn(BATCH, features.shape[1])
        for layer in layers[:-1]:
            values = torch.nn.functional.silu(layer(values))
        miss = share[rows] - layers[-1](values)
        optimiser.zero_grad()
        (torch.maximum(levels * miss, (levels - 1) * miss) @ level_weights).mean().backward()
        optimiser.step()
        schedule.step()
    return [
        {
            "weights": layer.weight.detach().double().T.round(decimals=DECIMALS).tolist(),
            "biases": layer.bias.detach().double().round(decimals=DECIMALS).tolist(),
        }
        for layer in layers
    ]


def fit_network(examples: pd.DataFrame, seed: int = 0) -> dict[str, object]:
    features = examples.drop(columns=NOT_FEATURES)
    stored = {"version": 1, "levels": LEVELS.tolist(), "features": scaling_of(features), "layers": []}
    standardised = Network.from_json(json.dumps(stored)).standardised(features)
    return stored | {"layers": fit_layers(standardised, examples, seed)}


def data_digest(data: Path) -> str:
    digest = xxhash.xxh64()
    for site in (site for name in SETS for site in training_sites(data / name)):
        for table in (site.measured, site.guidance):
            digest.update(pd.util.hash_pandas_object(table).to_numpy().tobytes())
    return digest.hexdigest()


def write(data: Path, examples: pd.DataFrame) -> None:
    provenance = {
        "script": "tools/pretrain_power.py",
        "data_digest": data_digest(data),
        "examples": len(examples),
    }
    OUT.write_text(json.dumps(provenance | fit_network(examples), separators=(",", ":")) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    write(folder, pd.concat([episode(folder, number) for number in range(EPISODES)], ignore_index=True))
