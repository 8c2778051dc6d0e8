"""SARIF 2.1.0, for code scanning."""

import json
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from designer.present.findings import finding_text
from designer.report.ci.wording import BAD_INPUT, repository_path
from designer.rules.checking import all_rules
from designer.studies.gate import Checked
from designer.version import __version__

_LEVELS = {"error": "error", "warning": "warning", "info": "note"}


def sarif_json(results: Sequence[Checked]) -> str:
    """Return the log. A waived finding is a suppressed note, with its reason."""
    described = [(rule.id, rule.severity, rule.description) for rule in all_rules().values()]
    described.append((BAD_INPUT, "error", "The file cannot be read as a design."))
    rules = [
        {
            "id": i,
            "shortDescription": {"text": text},
            "defaultConfiguration": {"level": _LEVELS[level]},
        }
        for i, level, text in described
    ]
    run = {
        "tool": {"driver": {"name": "fabric-designer", "version": __version__, "rules": rules}},
        "results": [result for checked in results for result in _results(checked)],
    }
    log = {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }
    return json.dumps(log, indent=2) + "\n"


def _results(checked: Checked) -> Iterator[dict[str, Any]]:
    if checked.error is not None:
        yield _result(BAD_INPUT, "error", str(checked.error), checked.file, checked.error_line)
    for finding in checked.findings:
        # Not every reader acts on a suppression, and a waived error must not fail a merge there.
        severity = "info" if finding.waived else finding.severity
        result = _result(finding.rule, severity, finding_text(finding), checked.file, finding.line)
        if finding.where:
            places = [{"fullyQualifiedName": place} for place in dict.fromkeys(finding.where)]
            result["locations"][0]["logicalLocations"] = places
        if finding.waived:
            result["suppressions"] = [{"kind": "inSource", "justification": finding.waived}]
        yield result


def _result(rule_id: str, severity: str, text: str, file: str, line: int) -> dict[str, Any]:
    path = repository_path(file)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}
    return {
        "ruleId": rule_id,
        "level": _LEVELS[severity],
        # In a message, [text](target) would be a link.
        "message": {"text": text.replace("](", "\\](")},
        "locations": [{"physicalLocation": place}],
    }
