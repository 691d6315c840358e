"""Settings of Open-Meteo, as guidance and as a source. docs/open-meteo.md explains each key."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from clearcast.config.base import LocalPath, Settings, Url

ModelId = Annotated[str, Field(pattern=r"^[a-z0-9_]+$")]
FurtherColumn = Literal[
    "temp_c",
    "dewpoint_c",
    "direct_w_m2",
    "cloud_cover_pct",
    "precip_mm",
    "wind_m_s",
    "snowfall_cm",
    "snow_depth_cm",
]

# How long after its hour a value is served, with some margin over what Open-Meteo documents.
_DELAY_HOURS_BY_MODEL = {"era5": 144, "eumetsat_sarah3": 72}
_DELAY_HOURS_BY_PRODUCT = {"archive": 6, "satellite": 3}


class OpenMeteo(Settings):
    kind: Literal["open-meteo"]
    url: Url | None = None
    api_key_env: str | None = None
    api_key_file: LocalPath | None = None


class OpenMeteoSource(OpenMeteo):
    product: Literal["archive", "satellite"] = "archive"
    model: ModelId | None = None
    delay_hours: float = Field(_DELAY_HOURS_BY_PRODUCT["archive"], ge=0, le=24 * 60)

    @model_validator(mode="before")
    @classmethod
    def _usual_delay(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        by_product = _DELAY_HOURS_BY_PRODUCT.get(str(raw.get("product")))
        usual = _DELAY_HOURS_BY_MODEL.get(str(raw.get("model")), by_product)
        return {"delay_hours": usual} | raw if usual else raw


class OpenMeteoGuidance(OpenMeteo):
    models: tuple[ModelId, ...] = Field(
        ("ecmwf_ifs", "gfs_global", "icon_global"), min_length=1, max_length=10
    )
    columns: tuple[FurtherColumn, ...] = ()
    previous_runs: bool = True
    previous_runs_url: Url | None = None
    single_runs_url: Url | None = None

    @field_validator("models", "columns", mode="before")
    @classmethod
    def _one_or_several(cls, names: object) -> object:
        return [names] if isinstance(names, str) else names
