"""Fit the pretrained models.

    python -m tools.pretrain DATA [--out FOLDER] [--only NAME ...] [--without STATION ...]

Run it from the repository's root, with the `pretrain` extra installed. DATA has the folders `archive`,
`guided`, `leads` and `hourly`; of the last three, only the years before the scored one are read.
"""

import argparse
from pathlib import Path

import torch

from clearcast.models import pretrained
from tools.pretrain import data, training


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path(str(pretrained.FOLDER)))
    parser.add_argument("--without", nargs="*", default=[], help="stations to leave out")
    parser.add_argument(
        "--only",
        nargs="*",
        default=pretrained.NAMES,
        choices=pretrained.NAMES,
        help="the others must be in --out",
    )
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # More would make the sums, and so the weights, differ from run to run.
    arguments.out.mkdir(parents=True, exist_ok=True)
    pretrained.FOLDER = arguments.out
    for name, recipe in training.RECIPES.items():
        if name in arguments.only:
            folders = [arguments.data / folder for folder in recipe.folders]
            sources = [source for folder in folders for source in data.read_folder(folder, arguments.without)]
            features, outcomes = training.draw(recipe, sources)
            network = training.train(recipe, features, outcomes)
            (arguments.out / f"{name}.json").write_text(training.to_json(network, data.describe(sources)))
            print(f"{name}: {len(features)} examples from {len(sources)} stations", flush=True)


main()
