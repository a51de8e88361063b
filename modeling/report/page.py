"""Writing a self-contained HTML page, with its tables as CSV files and its figures as SVG files."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from yoked.core.files import encode_file_name
from yoked.data.exporting.outputs import Outputs, encode_csv
from yoked.modeling.report import wording
from yoked.modeling.report.figures import encode_svg

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
_FILTERS = {
    "describe_evidence": wording.describe_evidence,
    "format_compared_measure": wording.format_compared_measure,
    "format_measure_name": wording.format_measure_name,
    "format_number": wording.format_number,
    "format_probability": wording.format_probability,
    "to_sentence_case": wording.to_sentence_case,
}


@dataclass(frozen=True, kw_only=True)
class Page:
    """The contents of an HTML page and of the files that are written with it."""

    template_name: str
    """The template is ``templates/{template_name}.html.jinja``."""
    command: str
    """The command that owns the files. No other command may overwrite them."""
    figures: Mapping[str, Figure]
    """Each is embedded as ``images[name]``, and written to ``figures/{name}.svg``."""
    tables: Mapping[str, pd.DataFrame]
    """Each is written to ``{name}.csv``, unless it is empty."""
    context: Mapping[str, object]
    """The template's variables, besides `images` and `version`."""

    def write_files(self, path: Path) -> Path:
        """Write the page to `path` and the other files to its directory, and return `path`."""
        contents = {f"{name}.csv": encode_csv(table) for name, table in self.tables.items()}
        image_urls = {}
        for name, figure in self.figures.items():
            svg = encode_svg(figure)
            contents[f"figures/{encode_file_name(name)}.svg"] = svg
            image_urls[name] = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        template = _load_template(self.template_name)
        contents[path.name] = template.render(self.context, images=image_urls).encode()
        empty_file_names = [f"{name}.csv" for name, table in self.tables.items() if table.empty]
        Outputs(path, self.command).write_files(contents, empty_file_names)
        return path


def _load_template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATE_DIRECTORY),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(_FILTERS)
    environment.globals["version"] = version("yoked")
    return environment.get_template(f"{name}.html.jinja")
