"""What is stored of one plant: its corrections to the pretrained network."""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, model_validator

from clearcast.power.correction import MODES, PRIOR_WIDENING, Fit, term_names
from clearcast.power.network import pretrained
from clearcast.tables import Floats

DECIMALS = 5


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Correction(_Stored):
    """See `power.correction`. Without terms, it only widens the network for a plant that it has not seen."""

    terms: dict[str, tuple[float, float, float]]  # By name: the shift, stretch and skew.
    widening: tuple[PositiveFloat, PositiveFloat]  # Below the median, and above it.

    @classmethod
    def of(cls, fit: Fit) -> Self:
        terms = dict(zip(term_names(pretrained()), fit.coefficients.round(DECIMALS).tolist(), strict=True))
        return cls(terms=terms, widening=fit.widening.round(DECIMALS).tolist())

    def modes(self, terms: Floats) -> Floats:
        """From `FirstGuess.terms`, by (row, mode)."""
        if not self.terms:
            return np.zeros((len(terms), len(MODES)))
        return np.asarray(terms @ np.array(list(self.terms.values())))


class PowerModel(_Stored):
    """Days with guidance and days without have a correction each."""

    version: Literal[1]
    network: str | None  # The digest of the network that it corrects.
    days_trained: int = Field(ge=0)
    guided: Correction
    unguided: Correction

    @model_validator(mode="after")
    def _fits_the_network(self) -> Self:
        for terms in filter(None, (self.guided.terms, self.unguided.terms)):
            if self.network != pretrained().digest or tuple(terms) != term_names(pretrained()):
                raise ValueError("the stored power model corrects another network; train it again")
        return self

    def to_json(self) -> str:
        return self.model_dump_json()

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Raises ValueError if the text is damaged, or is of another version or network."""
        return cls.model_validate_json(text)


NO_CORRECTION = Correction(terms={}, widening=(PRIOR_WIDENING, PRIOR_WIDENING))
UNTRAINED = PowerModel(version=1, network=None, days_trained=0, guided=NO_CORRECTION, unguided=NO_CORRECTION)
