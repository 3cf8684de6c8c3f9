"""Self-contained HTML pages, from the templates in this folder. Every value is escaped."""

import base64
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from nl2sql_kit.system.terminal import percent
from nl2sql_kit.text.figures import for_the_eye

_environment = Environment(
    loader=PackageLoader("nl2sql_kit", "pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters["percent"] = percent
_environment.filters["for_the_eye"] = for_the_eye
_environment.filters["svg_address"] = lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def fragment(source: str) -> Template:
    return _environment.from_string(source)


def render(template: str, **values: Any) -> str:
    return _environment.get_template(template).render(values)
