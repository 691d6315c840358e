"""Writes the templates as HTML files that need nothing beside them."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from clearcast.study.layout import counted, figure
from clearcast.study.standings import interval_text, judge


def write_page(template: str, path: Path, **values: object) -> None:
    environment = Environment(
        loader=PackageLoader("clearcast.study"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": figure, "counted": counted, "interval": interval_text, "judge": judge}
    path.write_text(environment.get_template(template).render(values), encoding="utf-8")
