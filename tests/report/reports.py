"""Reports of small designs, and independent readers of each file type."""

from html.parser import HTMLParser

from openpyxl import load_workbook
from pypdf import PdfReader

from designer.model.storage import design_from_data
from designer.present.document import Table
from designer.report.publishing import publish
from designer.report.subject import solve_subject


def subject_of(data):
    return solve_subject(design_from_data(data), "design.json")


def published(path, *designs):
    publish([(f"{n}.json", design_from_data(data)) for n, data in enumerate(designs)], path)
    return path


def table_in(blocks, title):
    return next(block for block in blocks if isinstance(block, Table) and block.title == title)


def pdf_pages(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


def sheets(path):
    return {sheet.title: list(sheet.values) for sheet in load_workbook(path)}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def text_of(path):
    if path.suffix == ".pdf":
        return " ".join(pdf_pages(path))
    if path.suffix == ".xlsx":
        rows = (row for own in sheets(path).values() for row in own)
        return " ".join(str(cell) for row in rows for cell in row if cell is not None)
    return Page(path).text if path.suffix == ".html" else path.read_text(encoding="utf-8")
