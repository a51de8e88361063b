"""The page that ranks agents and fitted models by how well they predict recorded choices."""

from pathlib import Path

from yoked.modeling.analysis.shadowing import Shadowing
from yoked.modeling.report.comparison_figures import plot_individuals
from yoked.modeling.report.page import Page


def write_shadowing_page(shadowing: Shadowing, seed: int, output_directory: Path) -> Path:
    """Write `shadow.html` with its tables and figures, and return its path."""
    figures = {}
    for label, individuals in shadowing.individuals.groupby("label", sort=False):
        # Each group has a figure, whose rows are the agents.
        agents = individuals["model"]
        figures[f"shadow-{label!s}"] = plot_individuals(
            individuals.assign(label=agents), list(agents.unique())
        )
    page = Page(
        template_name="shadow",
        command="shadow",
        figures=figures,
        tables={
            "shadow-decisions": shadowing.decisions,
            "shadow-individuals": shadowing.individuals,
            "shadow-groups": shadowing.groups,
        },
        context={"scores": shadowing.groups, "seed": seed},
    )
    return page.write_files(output_directory / "shadow.html")
