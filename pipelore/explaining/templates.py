"""Load the Jinja templates of this folder."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template, select_autoescape


@cache
def template(name: str) -> Template:
    return Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    ).get_template(name)


def block(name: str, part: str, values: Mapping[str, Any]) -> str:
    """Render one block of a template."""
    whole = template(name)
    return "".join(whole.blocks[part](whole.new_context(dict(values)))).rstrip()
