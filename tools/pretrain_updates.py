"""Fit the network of updates: python -m tools.pretrain_updates DATA

Run it from the repository's root, with the `pretrain` extra installed, after the sky's and the power's
networks. It reads only the training spans of `plants`, `gefcom` and `guided` in DATA.
"""

import argparse
from pathlib import Path

import pandas as pd
import torch

from clearcast.models import pretrained
from clearcast.models.intervals import LEVEL_WEIGHTS, LEVELS
from clearcast.updates.model import INDICES, NETWORK, OUTPUT_COUNT, index_quantiles
from tools import update_examples
from tools.pretrain import data, training

_LEVELS, _LEVEL_WEIGHTS = (torch.tensor(values, dtype=torch.float32) for values in (LEVELS, LEVEL_WEIGHTS))


def pinball_loss(outputs: torch.Tensor, **outcomes: torch.Tensor) -> torch.Tensor:
    indices = torch.stack([outcomes[name] for name in INDICES], -1)
    base = torch.stack([outcomes[f"base_{level}"] for level in LEVELS], -1)
    miss = outcomes["measured"][..., None] - index_quantiles(outputs, indices, base, torch)
    return (torch.maximum(_LEVELS * miss, (_LEVELS - 1) * miss) @ _LEVEL_WEIGHTS * outcomes["weight"]).mean()


# The sizes and the penalties were chosen on blocks of training days that were left out.
RECIPE = training.Recipe(
    folders=tuple(dict.fromkeys(case.folder for case in update_examples.CASES)),
    examples=update_examples.draw,
    draws=1,
    loss=pinball_loss,
    sizes=(48, 32, OUTPUT_COUNT),
    members=2,
    epochs=6,
    batch=512,
    weight_decay=0.2,
    noise=0.1,
)


def write(folder: Path, drawn: list[tuple[pd.DataFrame, pd.DataFrame]]) -> None:
    features, outcomes = (pd.concat(tables, ignore_index=True) for tables in zip(*drawn, strict=True))
    described = {
        "sha256": data.digest(
            sorted(path for name in RECIPE.folders for path in (folder / name).glob("*.csv"))
        ),
        "days_before": {case.folder: case.before for case in update_examples.CASES},
        "examples": len(features),
    }
    network = training.train(RECIPE, features, outcomes)
    Path(str(pretrained.FOLDER), f"{NETWORK}.json").write_text(training.to_json(network, described))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    torch.set_num_threads(1)  # More would make the weights differ from run to run.
    write(folder, [update_examples.draw(folder, case) for case in update_examples.CASES])
