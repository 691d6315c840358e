"""What a sensor and a meter measure, and how files name its units."""

import re
import unicodedata
from dataclasses import dataclass

from clearcast.series import quantities

RATES = quantities.IRRADIANCE_UNITS | quantities.POWER_UNITS  # A mean over the row's interval.
AMOUNTS = quantities.IRRADIATION_UNITS | quantities.ENERGY_UNITS  # A sum over it.
FACTORS = RATES | AMOUNTS


@dataclass(frozen=True)
class Measurand:
    name: str  # Its column in `Samples`.
    label: str
    setting: str  # The key that chooses its column in a file.
    own_columns: dict[str, str]  # The names that need no setting, and their units.
    spellings: dict[str, str]  # For each unit, a pattern that finds it in lower-case text.

    def unit_in(self, text: str) -> str | None:
        """The unit in a name such as "Global (kJ/m²)", in a unit row or after a number."""
        plain = unicodedata.normalize("NFKC", text).lower()
        found = (unit for unit, form in self.spellings.items() if re.search(f"(?<![a-z])(?:{form})", plain))
        return next(found, None)


_SQUARED = r"(\^|\*\*|[-−])?2"
_PER_M2, _PER_CM2 = rf"[/_ ·]?m{_SQUARED}", rf"[/_ ·]?cm{_SQUARED}"
_ALONE = rf"(?![a-z])(?!{_PER_M2})(?!/(?!d))"  # Neither kWp, W/m² nor kWh/kWp; but kWh/day.

IRRADIANCE = Measurand(
    quantities.GHI,
    "GHI",
    "ghi_column",
    {"ghi_wh_m2": "Wh/m2", "ghi_w_m2": "W/m2"},
    {f"{top}/m2": top.lower() + _PER_M2 for top in ("W", "kW", "Wh", "kWh", "kJ", "MJ")}
    | {"J/cm2": "j" + _PER_CM2, "langley": rf"(ly|langleys?|cal{_PER_CM2})(?![a-z])(?!/min)"},
)
OUTPUT = Measurand(
    quantities.POWER,
    "meter",
    "column",
    {"energy_kwh": "kWh", "power_kw": "kW"},
    {
        prefix + unit: f"({prefix.lower()}{unit.lower()}|{word}{spelled}){_ALONE}"
        for unit, spelled in (("Wh", "watt[ _-]?hours?"), ("W", "watts?"))
        for prefix, word in (("k", "kilo"), ("M", "mega"), ("", ""))
    },
)


def measurand_of(unit: str) -> Measurand:
    return OUTPUT if unit in OUTPUT.spellings else IRRADIANCE
