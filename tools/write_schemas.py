"""Write the messages' JSON Schemas into docs/: `python -m tools.write_schemas`."""

import json
from pathlib import Path

from clearcast import messages

DOCS = Path(__file__).resolve().parent.parent / "docs"
SCHEMAS = {
    "forecast": messages.Forecast,
    "portfolio": messages.PortfolioForecast,
    "update": messages.Update,
    "portfolio-update": messages.PortfolioUpdate,
}


def schema_text(name: str) -> str:
    return json.dumps(SCHEMAS[name].model_json_schema(mode="serialization"), indent=2) + "\n"


if __name__ == "__main__":
    for name in SCHEMAS:
        (DOCS / f"{name}.schema.json").write_text(schema_text(name))
