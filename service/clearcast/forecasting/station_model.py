"""All that is learnt about one station: a model for each stage."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from clearcast import scenarios
from clearcast.config import Station
from clearcast.forecasting import sky as sky_stage
from clearcast.plant import PlantModel, stated_plant
from clearcast.power import stage as power_stage

RETRAIN_DAYS = 7
STAGES: dict[str, Any] = {
    "sky": sky_stage.SkyModel,
    "plant": PlantModel,
    "power": power_stage.PowerModel,
    "dependence": scenarios.Dependence,
}


@dataclass(frozen=True)
class StationModel:
    """The defaults are the pretrained models alone, which serve from a station's first day."""

    sky: sky_stage.SkyModel = sky_stage.UNTRAINED
    plant: PlantModel | None = None  # As learnt from the meter.
    power: power_stage.PowerModel = power_stage.UNTRAINED
    dependence: scenarios.Dependence = scenarios.UNTRAINED

    def to_json(self) -> dict[str, str]:
        """By stage, for those that have been fitted."""
        stages = {field.name: (getattr(self, field.name), field.default) for field in fields(self)}
        return {name: model.to_json() for name, (model, default) in stages.items() if model is not default}

    @staticmethod
    def from_json(by_stage: Mapping[str, str]) -> "StationModel":
        """Raises ValueError if one is damaged, or does not fit this code."""
        return StationModel(**{name: STAGES[name].from_json(text) for name, text in by_stage.items()})

    def knows_plant(self) -> bool:
        """Whether the meter has shown enough clear days to tell the plant's size and angles."""
        return bool(self.plant and self.plant.settled)

    def retrain_days(self, station: Station) -> int:
        """A plant that is still being got to know is learnt anew each day."""
        return 1 if station.meter and not self.knows_plant() else RETRAIN_DAYS


def plants_of(stations: Mapping[str, Station], models: Mapping[str, StationModel]) -> dict[str, PlantModel]:
    """Each station's plant as learnt, or else as stated. One with neither is left out."""
    plants = {
        name: (stations[name].meter and model.plant) or stated_plant(stations[name])
        for name, model in models.items()
    }
    return {name: plant for name, plant in plants.items() if plant}


def capacity_kw(station: Station, model: StationModel) -> float | None:
    """What errors of power are a share of: the stated kWp, or else the learnt one."""
    plant = stated_plant(station) or model.plant
    return plant.kwp if plant else None
