"""The report on one design."""

from designer.model.progress import report_progress
from designer.present.document import Report
from designer.present.prose import shortened
from designer.report.sections.assumptions import assumptions_section
from designer.report.sections.cables import cables_section
from designer.report.sections.collectives import collectives_section
from designer.report.sections.cost import cost_section
from designer.report.sections.diagrams import diagrams_section
from designer.report.sections.failures import failures_section
from designer.report.sections.findings import findings_section
from designer.report.sections.network import network_section
from designer.report.sections.power import power_section
from designer.report.sections.racks import racks_section
from designer.report.sections.summary import summary
from designer.report.sections.workloads import workloads_section
from designer.report.subject import Subject
from designer.version import __version__

PROGRAM = f"Fabric Designer {__version__}"
LONGEST_TITLE = 110

_SECTIONS = (
    *(network_section, diagrams_section, collectives_section, power_section, racks_section),
    *(cost_section, cables_section, workloads_section, failures_section, findings_section),
    assumptions_section,
)


def review_report(subject: Subject) -> Report:
    """Return the summary and every section."""
    opening, sections = summary(subject), []
    for done, section in enumerate(_SECTIONS):
        report_progress("drawing up the report", done / len(_SECTIONS))
        sections.append(section(subject))
    title, stamp = (
        shortened(subject.name, LONGEST_TITLE),
        f"{PROGRAM} · design {subject.short_hash}",
    )
    return Report("Design review", title, subject.contents_text, stamp, opening, sections)
