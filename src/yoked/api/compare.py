"""`yoked compare`."""

from pathlib import Path

from yoked.api.options import (
    FitsArgument,
    ReportDirectoryOption,
    UnblindingOption,
    document_parameters,
)
lazy from yoked.data.importing.participants import ParticipantTable
lazy from yoked.data.importing.unblinding import resolve_conditions
lazy from yoked.modeling.inference.results import open_fits
lazy from yoked.modeling.report.comparison import ComparisonReport, write_report


@document_parameters
def compare(
    fits: FitsArgument, *, participants: UnblindingOption = None, out: ReportDirectoryOption = None
) -> ComparisonReport:
    """Compare groups and models, and write a report.

    The report is `report.html`, with its tables as CSV and its figures as SVG.
    """
    sources = open_fits(fits)
    if participants is not None:
        all_records = [source.records for source in sources]
        new_conditions = resolve_conditions(all_records, ParticipantTable(participants))
        sources = [source.rename_conditions(new_conditions) for source in sources]
    report = ComparisonReport.from_fits(sources)
    if out is not None:
        write_report(report, Path(out))
    return report
