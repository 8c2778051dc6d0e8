"""GitHub Actions annotations, which point at the line in the design file."""

from collections.abc import Sequence

from designer.present.findings import finding_text
from designer.report.ci.wording import BAD_INPUT, repository_path
from designer.studies.gate import Checked

_COMMANDS = {"error": "error", "warning": "warning", "info": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(results: Sequence[Checked]) -> str:
    """Return one workflow command a line. A waived finding is a notice."""
    lines = []
    for checked in results:
        if checked.error is not None:
            lines.append(
                _line("error", checked.file, checked.error_line, BAD_INPUT, str(checked.error))
            )
        for finding in checked.findings:
            command = "notice" if finding.waived else _COMMANDS[finding.severity]
            lines.append(
                _line(command, checked.file, finding.line, finding.rule, finding_text(finding))
            )
    return "".join(lines)


def _line(command: str, file: str, line: int, title: str, message: str) -> str:
    path = repository_path(file).as_posix().translate(_IN_PROPERTY)
    return f"::{command} file={path},line={line},title={title}::{message.translate(_IN_MESSAGE)}\n"
