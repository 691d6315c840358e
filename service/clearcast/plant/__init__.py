"""A plant's physical model, learnt from its meter or stated, and what follows from it. See docs/plant.md."""

from clearcast.plant.contradictions import plant_contradictions
from clearcast.plant.days import meter_days
from clearcast.plant.equivalent import equivalent_readings
from clearcast.plant.learning import LEARNING_DAYS, learn_plant
from clearcast.plant.limits import limits_kw
from clearcast.plant.model import PlantModel, stated_plant
from clearcast.plant.physics import ac_power_kw, clear_day_kw, usual_air_c
from clearcast.plant.screening import SCREENING_DAYS, screen, screen_meter

__all__ = [
    "LEARNING_DAYS",
    "SCREENING_DAYS",
    "PlantModel",
    "ac_power_kw",
    "clear_day_kw",
    "equivalent_readings",
    "learn_plant",
    "limits_kw",
    "meter_days",
    "plant_contradictions",
    "screen",
    "screen_meter",
    "stated_plant",
    "usual_air_c",
]
