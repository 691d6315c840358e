"""What is learnt about one station's sky, as it is stored."""

from functools import cache
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from clearcast.features.local import LOCAL_FEATURES
from clearcast.models import hmm, pretrained, seasons, site
from clearcast.models.correction import Correction
from clearcast.models.distribution import KNOTS
from clearcast.models.stored import Stored, array
from clearcast.tables import Floats

Weights = dict[str, Annotated[float, Field(ge=0, le=1)]]  # By member of the blend.
DIGEST_LENGTH = 12


class LeadModel(Stored):
    """What is learnt for one slot and number of days ahead.

    The defaults serve a new station. They were chosen on the pretraining stations, and the corrections start
    from what those with sub-daily data have in common.
    """

    gap_days: int = 2  # The usual one, from the last observed day to the target.
    guided_days: NonNegativeInt = 0
    guidance_scale: PositiveFloat = 1  # Takes the bias out of the guidance.
    guidance_correlation: float = 0
    channel: hmm.Channel = hmm.USUAL_CHANNEL
    history: Correction = Correction(
        weights={"last_evening": 0.17, "today_so_far": 0.22, "neighbours_mean": 0.06}
    )
    guided: Correction = Correction(weights={"last_evening": 0.05})
    weights: Weights = Field({"history": 0.85, "hmm": 0.15})
    guided_weights: Weights = Field({"guided": 0.85, "history": 0.0, "hmm": 0.15})

    @model_validator(mode="after")
    def _whole_mixtures(self) -> Self:
        for weights, members in (
            (self.weights, {"history", "hmm"}),
            (self.guided_weights, {"guided", "history", "hmm"}),
        ):
            if set(weights) != members or round(sum(weights.values()), 2) != 1:
                raise ValueError(f"the weights of {sorted(members)} must add up to 1")
        return self


NEW_LEAD = LeadModel()


@cache
def pretrained_digests() -> dict[str, str]:
    return {name: pretrained.load(name).digest[:DIGEST_LENGTH] for name in pretrained.NAMES}


class SkyModel(Stored):
    version: Literal[2] = 2  # Raise it when a feature changes its meaning, and stored models are refitted.
    fitted_against: dict[str, str]  # The pretrained models that this one corrects.
    days: NonNegativeInt  # Good days in the training window.
    regimes: hmm.Regimes
    hmm_kept: bool = False  # The HMM's fit was degenerate, so the regimes are those of the model before.
    climatology: Annotated[Floats, array(seasons.SEASONS, len(KNOTS), decimals=5, lowest=0)]
    leads: dict[str, LeadModel]
    shade: site.Shade | None = None
    calibration: site.Calibration | None = None

    def lead(self, name: str) -> LeadModel:
        return self.leads.get(name, NEW_LEAD)

    def to_json(self) -> str:
        return self.model_dump_json()

    @staticmethod
    def from_json(text: str) -> "SkyModel":
        """Raises ValueError if the text is damaged, or was written for other code."""
        model = SkyModel.model_validate_json(text)
        if model.days and model.fitted_against != pretrained_digests():
            raise ValueError("the sky model was fitted against other pretrained models")
        if (
            unknown := {name for lead in model.leads.values() for name in lead.history.weights}
            - LOCAL_FEATURES
        ):
            raise ValueError(f"the sky model has the unknown feature {min(unknown)}")
        return model


# The pretrained models alone.
UNTRAINED = SkyModel(
    fitted_against={},
    days=0,
    regimes=hmm.START,
    climatology=seasons.climatology(np.zeros(0, "datetime64[s]"), np.zeros(0)),
    leads={},
)
