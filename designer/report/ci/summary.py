"""A Markdown summary for a pull request."""

from collections.abc import Iterator, Sequence

from designer.report.ci.wording import finding_text, outcome_text
from designer.report.markdown_text import escaped, table
from designer.studies.gate import Checked
from designer.studies.headline import headline_figures

# A comment on a pull request is limited to 65,536 characters.
_MAX_FINDINGS = 40


def summary_markdown(results: Sequence[Checked]) -> str:
    """Return the verdict, then each file's figures, budgets and findings."""
    verdict = "passed" if all(checked.passed for checked in results) else "failed"
    pieces = [f"## Fabric check {verdict}", *(p for checked in results for p in _section(checked))]
    return "\n\n".join(pieces) + "\n"


def _section(checked: Checked) -> Iterator[str]:
    yield f"### {escaped(checked.file)}: {outcome_text(checked)}"
    if checked.solution is None:
        yield escaped(str(checked.error))
        return
    if checked.changes:
        rows = [
            (
                _titled(c.title, c.estimated),
                c.figure.write(c.old),
                c.figure.write(c.new),
                c.change_text,
            )
            for c in checked.changes
        ]
        yield table(("Figure", "Baseline", "Now", "Change"), rows, right=(1, 2, 3))
    else:
        figures = headline_figures(checked.solution)
        yield table(
            ("Figure", "Value"), [(_titled(f.title, f.estimated), f.text) for f in figures], [1]
        )
    if checked.budgets:
        rows = [(v.title, v.limit_text, v.text(v.value), v.status) for v in checked.budgets]
        yield table(("Budget", "Limit", "Value", "Verdict"), rows, right=(1, 2))
    if checked.findings:
        rows = [
            ("waived" if f.waived else f.severity, f.rule, str(line), finding_text(f))
            for f, line in checked.located
        ]
        yield table(("Severity", "Rule", "Line", "Finding"), rows[:_MAX_FINDINGS], right=[2])
        if len(rows) > _MAX_FINDINGS:
            yield f"And {len(rows) - _MAX_FINDINGS:,} more, which are in the job's log."


def _titled(title: str, estimated: bool) -> str:
    return f"{title} (estimate)" if estimated else title
