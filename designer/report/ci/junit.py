"""JUnit XML: a suite for each file, and a test case for each rule."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from designer.present.findings import finding_text
from designer.report.ci.wording import BAD_INPUT
from designer.rules.checking import all_rules
from designer.studies.gate import Checked

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_TALLIES = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_xml(results: Sequence[Checked]) -> str:
    """Return the report. A waived finding is a skipped case, and a warning is a case's output."""
    root = Element("testsuites", name="fabric-designer check")
    root.extend(map(_suite, results))
    for holder in (root, *root):
        for attribute, tag in _TALLIES.items():
            holder.set(attribute, str(len(list(holder.iter(tag)))))
    indent(root)
    text = _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _suite(checked: Checked) -> Element:
    suite = Element("testsuite", name=checked.file)

    def case(name: str) -> Element:
        return SubElement(suite, "testcase", name=name, classname=checked.file, file=checked.file)

    if checked.error is not None:
        SubElement(case(BAD_INPUT), "error", message=checked.error.cause).text = str(checked.error)
        return suite
    for rule in all_rules().values():
        found = [f for f in checked.findings if f.rule == rule.id]
        # A rule that only an option runs has not passed just because it found nothing.
        if not found and not rule.runs_in_every_solve:
            continue
        element = case(rule.id)
        if found:
            first = found[0]
            element.set("line", str(first.line))
            text = "\n".join(f"{f.file}:{f.line}: {f.severity}: {finding_text(f)}" for f in found)
            if first.fails:
                SubElement(element, "failure", message=first.message, type=rule.id).text = text
            elif first.waived:
                SubElement(element, "skipped", message=f"Waived: {first.waived}").text = text
            else:
                SubElement(element, "system-out").text = text
    return suite
