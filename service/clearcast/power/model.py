"""What is stored of one plant: its corrections to the pretrained network."""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from clearcast.power.correction import MODES, term_names
from clearcast.power.network import pretrained
from clearcast.tables import Floats

DECIMALS = 5
Coefficients = dict[str, tuple[float, float, float]]  # By term: its shift, stretch and skew.


class PowerModel(BaseModel):
    """Days with guidance and days without have a correction each, empty until there are such days."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    version: Literal[1]
    network: str | None  # The digest of the network that it corrects.
    days_trained: int = Field(ge=0)
    guided: Coefficients
    unguided: Coefficients

    @model_validator(mode="after")
    def _fits_the_network(self) -> Self:
        for coefficients in (self.guided, self.unguided):
            if coefficients and (self.network, tuple(coefficients)) != (
                pretrained().digest,
                term_names(pretrained()),
            ):
                raise ValueError("the stored power model corrects another network; train it again")
        return self

    def coefficients(self, guided: bool) -> Floats:
        """By (term, mode)."""
        stored = self.guided if guided else self.unguided
        return (
            np.array(list(stored.values()))
            if stored
            else np.zeros((len(term_names(pretrained())), len(MODES)))
        )

    def to_json(self) -> str:
        return self.model_dump_json()

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Raises ValueError if the text is damaged, or is of another version or network."""
        return cls.model_validate_json(text)


def named(coefficients: Floats) -> Coefficients:
    """The inverse of `PowerModel.coefficients`."""
    rows = coefficients.round(DECIMALS).tolist()
    return {name: (row[0], row[1], row[2]) for name, row in zip(term_names(pretrained()), rows, strict=True)}


UNTRAINED = PowerModel(version=1, network=None, days_trained=0, guided={}, unguided={})
