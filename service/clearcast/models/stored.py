"""Field types for models that are stored as JSON. Reading one checks every number and every shape."""

from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, GetPydanticSchema
from pydantic_core import core_schema

from clearcast.tables import Floats


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def array(*shape: int, decimals: int = 6, lowest: float = -np.inf) -> GetPydanticSchema:
    """Use as `Annotated[Floats, array(12, 4)]`: finite numbers of that shape, written as nested lists."""

    def checked(given: Any) -> Floats:
        try:
            values = np.asarray(given, float)
        except TypeError as error:
            raise ValueError("must be numbers") from error
        if values.shape != shape or not (values.min() >= lowest and np.isfinite(values.sum())):
            raise ValueError(f"must be finite numbers from {lowest} up, in the shape {shape}")
        return values

    written = core_schema.plain_serializer_function_ser_schema(lambda values: values.round(decimals).tolist())
    return GetPydanticSchema(
        lambda *_: core_schema.no_info_plain_validator_function(checked, serialization=written)
    )
