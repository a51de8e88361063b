"""The replication of the figures and claims of Averbeck (2015), with exact solvers."""

import operator
from pathlib import Path

import pandas as pd

from yoked.core.executor import Executor
from yoked.modeling.report.figures import plot_curves
from yoked.modeling.report.page import Page
from yoked.replication.claims.bandit import make_bandit_section
from yoked.replication.claims.base import Section
from yoked.replication.claims.beads import make_beads_section
from yoked.replication.claims.novelty import make_novelty_section
from yoked.replication.claims.patch import make_patch_section
from yoked.replication.claims.restless import make_restless_section
from yoked.replication.claims.sampling import make_sampling_section

_SECTION_FACTORIES = (
    make_bandit_section,
    make_novelty_section,
    make_restless_section,
    make_beads_section,
    make_patch_section,
    make_sampling_section,
)


def replicate_normative(output_directory: Path) -> pd.DataFrame:
    """Check all claims, write `report.html`, and return one row per claim."""
    sections: list[Section] = Executor().run_jobs(operator.call, _SECTION_FACTORIES, "Solving")
    verdicts = pd.DataFrame(
        {
            "task": section.title,
            "source": claim.source,
            "claim": claim.text,
            "verdict": claim.verdict,
            "found": "; ".join(claim.findings),
        }
        for section in sections
        for claim in section.claims
    )
    figures = {
        section.title.lower().replace(" ", "-"): plot_curves(*section.panels)
        for section in sections
    }
    page = Page(
        template_name="normative",
        command="replicate normative",
        figures=figures,
        tables={"verdicts": verdicts},
        context={"sections": sections, "verdicts": verdicts},
    )
    page.write_files(output_directory / "report.html")
    return verdicts
