"""The frame and the look that the report and the web page share."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tagfield.core import VERSION


def templates(folder: Path) -> Environment:
    """Templates in `folder`, which may extend base.html. Every value is escaped."""
    environment = Environment(
        loader=FileSystemLoader([folder, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["version"] = VERSION
    return environment
