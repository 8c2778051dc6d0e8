from contextlib import nullcontext

import pytest
import xlsxwriter

import designer
from designer.formats.price_list import bill_csv, match_price_list
from designer.model.economics import Price
from designer.model.edits import apply_edit
from designer.model.errors import InputError
from tests.solver.physical.building import changed, physics

ROWS = [
    ["Item", "Unit price (USD)", "Supplier", "Lead time", "ECCN"],
    ["h100-sxm", "25250.5", "Acme", "12", "3A090"],
    ["connectx-7", "1400", "", "", ""],
]
PRICES = {
    "h100-sxm": Price(price_usd=25250.5, supplier="Acme", lead_time_weeks=12, export_flags="3A090"),
    "connectx-7": Price(price_usd=1400),
}
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)


@pytest.fixture(scope="module")
def design():
    return designer.load("dgx-h100")


@pytest.fixture
def read(tmp_path, design):
    def match(content):
        path = tmp_path / "prices.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return match_price_list(design, path)

    return match


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        "Quote 17\n\n" + CLEAN.replace("Item", "SKU") + "Total,26650.5,,,\n",
        CLEAN.replace(",", ";").replace("25250.5", "25.250,50"),
        CLEAN.replace("25250.5", '"$25,250.50"').replace(",12,", ",84 days,"),
        CLEAN.replace("Lead time", "Lead time (days)").replace(",12,", ",84,"),
        CLEAN.replace("h100-sxm", "H100 SXM").replace("connectx-7", "ConnectX-7"),
        CLEAN + "Optics,,,,\nconnectx-7,1400,,,\n",
        CLEAN.replace("Item", "Description").replace("h100-sxm", "NVIDIA H100 SXM"),
        CLEAN.replace("Item", "Item,SKU,Name")
        .replace("h1", "1,900-2G,h1")
        .replace("con", "2,,con"),
        CLEAN.replace("(USD)", "($k)").replace("25250.5", "25.2505").replace("1400", "1.4"),
        CLEAN.replace(",12,", ",8-12 wks ARO,"),
        CLEAN.replace(",12,", ",60 business days,"),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(read, content):
    match = read(content)
    assert (match.prices, match.remarks()) == (PRICES, [])


def test_a_workbook_reads_like_its_text(tmp_path, design):
    with xlsxwriter.Workbook(tmp_path / "quote.xlsx", {"strings_to_numbers": True}) as book:
        book.add_worksheet("Cover").write(0, 0, "Our quote")
        sheet = book.add_worksheet("Prices")
        for number, row in enumerate(ROWS):
            sheet.write_row(number + 2, 1, row)
    assert match_price_list(design, tmp_path / "quote.xlsx").prices == PRICES


@pytest.mark.parametrize(
    ("number_format", "is_dollars"),
    [("$#,##0", True), ("[$$-409]#,##0", True), ("#,##0 [$€-407]", False), ("[$CHF] 0", False)],
)
def test_a_workbooks_currency_is_read_from_its_format(tmp_path, design, number_format, is_dollars):
    with xlsxwriter.Workbook(path := tmp_path / "quote.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Item", "Price"])
        sheet.write_row(1, 0, ["h100-sxm", 25000], book.add_format({"num_format": number_format}))
    with nullcontext() if is_dollars else pytest.raises(InputError, match="US dollars"):
        assert match_price_list(design, path).prices["h100-sxm"].price_usd == 25000


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("1400", "-1"), "line 3.*negative"),
        (CLEAN.replace("1400", "cheap"), "line 3.*not a number"),
        (CLEAN.replace("1400", "€1400"), "line 3.*US dollars"),
        (CLEAN.replace("USD", "EUR"), "US dollars"),
        (CLEAN.replace("USD", "SEK"), "US dollars"),
        (CLEAN.replace("1400", "C$1400"), "line 3.*US dollars"),
        (CLEAN.replace(",12,", ",2027-01-03,"), "line 2.*lead time"),
        (CLEAN.replace(",12,", ",-3,"), "line 2.*lead time"),
        (CLEAN + "h100-sxm,1,,,\n", "line 4.*twice"),
        (CLEAN + "H100 SXM,1,,,\n", "twice"),
        ("name,colour\na,b\n", "header"),
        ("item,price\n", "no lines"),
        ("item,price\n,5\n", "no lines"),
        ("", "prices.csv"),
    ],
)
def test_a_bad_list_is_refused_with_its_place_and_cause(read, content, words):
    with pytest.raises(InputError, match=words):
        read(content)


def test_a_line_that_names_nothing_is_told_with_the_nearest_item(read):
    match = read("item,price\nh100-smx,5\ndr-2x400g,700\n")
    assert list(match.prices) == ["dr-2x400g"]
    assert 'Is it "h100-sxm"?' in match.remarks()[0]


def test_lines_with_no_price_or_for_other_things_are_told_and_stop_nothing(read):
    match = read(CLEAN + "nvswitch3,Call for price,,,\nShipping,see terms,,soon,\n")
    assert match.prices == PRICES
    assert (match.unpriced, match.unknown, len(match.remarks())) == (["nvswitch3"], ["Shipping"], 2)


def test_a_heading_gives_the_unit_of_its_lead_times(read):
    match = read("item,price,Lead time (months)\nh100-sxm,5,3\n")
    assert match.prices["h100-sxm"].lead_time_weeks == 13


def test_a_list_changes_the_bill_and_adds_its_notes(read, design):
    items = {i.id: i for i in physics(apply_edit(design, read(CLEAN).edit())).cost.items}
    gpu = items["h100-sxm"]
    assert (gpu.total_usd, gpu.estimated, gpu.export_flags) == (8 * 25250.5, False, "3A090")
    assert items["nvswitch3"].estimated


def test_our_own_bill_reads_back_without_passing_estimates_off_as_quotes(read, design):
    formula = {"h100-sxm": Price(price_usd=9, supplier="=1+1")}
    text = bill_csv(physics(changed(design, "economics.prices", formula)).cost)
    match = read(text)
    assert ",=1+1" not in text and match.prices == formula
    assert "nvswitch3" in match.estimates
