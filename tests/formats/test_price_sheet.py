import pytest
import xlsxwriter

from designer.formats import workbooks
from designer.formats.price_list import read_price_rows
from designer.formats.readers.cabling_table import table_in
from designer.model.errors import InputError

EXPECTED_USD = 27_000


def price_in(path):
    return read_price_rows(path)[0].price(EXPECTED_USD).price_usd


def listed(tmp_path, text):
    path = tmp_path / "prices.csv"
    path.write_text(text.replace(" / ", "\n"), encoding="utf-8")
    return path


def workbook(tmp_path, sheets, number_format="General"):
    with xlsxwriter.Workbook(path := tmp_path / "prices.xlsx") as book:
        style = book.add_format({"num_format": number_format})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row, style)
    return path


@pytest.mark.parametrize(
    "text",
    [
        'Item,Price / gpu,"24,500"',
        "Item,Price / gpu,24 500",
        "Item,Price / gpu,24\u202f500.00",
        "Item;Price / gpu;24'500",
        "Item;Price / gpu;24.500,00",
        "Item\tPrice / gpu\t24.500 / nic\t1.450,25",
        "Item;Price / gpu;24,500 / nic;1,450.25",
        "Item,UnitPrice / gpu,24500",
        "Item,Price ($k) / gpu,24.500",
        "Item;Price in k$ / gpu;24,500 / nic;1,45",
        "Item,Price (USD '000) / gpu,24.5",
        "Item,Price (x1000) / gpu,24.5",
        "Item,Price ($M) / gpu,0.0245",
        "Prices in thousands / Item,Price ($k) / gpu,24.5",
        "Item,List price / gpu,24500",
        "Item,List price,Discounted price / gpu,30000,24500",
        "Item,Price (list),Price (net) / gpu,30000,24500",
        "Item,MSRP,Discount,Your price / gpu,30000,18%,24500",
        "Item,Unit price,Net price / gpu,30000,24500",
        "Item,Price,Discount / gpu,24500,0%",
        "Item,Qty,Price / gpu,8,24500",
        "Item,Qty,Price (total),Price (each) / gpu,8,196000,24500",
        "Item,Qty,Unit price,Net price / gpu,8,24500,196000",
        "Item,Qty,Unit,Unit price,Amount incl. VAT / gpu,8,ea,24500,235200",
        "Item,Unit price,Shipping cost,Cost centre / gpu,24500,30,4711",
        "Item,Price (EUR),Price (USD) / gpu,22000,24500",
        "Item,Price,Curr. / gpu,24500,USD / freight,90,EUR",
        "Euro Systems Ltd / Item,Price / gpu,$24500",
        "ALL PRICES IN USD / Item,Price,Vendor,Maker / gpu,24500,Sterling,AMD",
        "Valid for orders over $100,000 / Item,Price / gpu,24500 / Prices in the list are net",
        "Item,Price / gpu,2.45E4",
        "Item,List,Net / gpu,30000,24500",
        "Item,Price,Net (kg),Cost (shipping) / gpu,24500,3,30",
        "Item,Description,Price / gpu,TRY AND BUY for CAD,24500 / nic,100GBASE-KR4,900",
        "Euro Systems Ltd / Item,Description,Price / gpu,with Euro power cord,24500",
        "Item,Qty,Unit price,Tax amount / gpu,8,24500,1960",
        "Item,Price,VAT USD / gpu,24500,1960",
        "Item,Price,Discontinued / gpu,24500,2027",
        "Item,Pack size,Price each / gpu,8,24500",
    ],
)
def test_a_price_that_reads_one_way_is_read(tmp_path, text):
    assert price_in(listed(tmp_path, text)) == 24500


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Item,Price / gpu,24.500", r'line 2: "24.500".*two ways.*\nWrite 24500 or 24.50\.'),
        ("Item,Price / gpu,$24.500 / nic,1450.25", "two ways"),
        ("Item;Price / gpu;24,500", "two ways"),
        ("Item\tPrice / gpu\t24,500 / nic\t1.450,25", "two ways"),
        ("Item\tPrice ($k) / gpu\t24,500", "two ways"),
        ("Item,Price,Supplier / gpu,24,500", "parted at its comma"),
        ("Item,Price / gpu,8 24500", "not a number"),
        ("Item,Price / gpu,24.5k", "not a number"),
        ("Item,Qty,Cost / gpu,8,196000", "or of all 8"),
        ("Item,Qty,Unit,Cost / gpu,2,12250,24500", "or of all 2"),
        ("Item,Price (total) / gpu,196000", "line total"),
        ("Item,Price,Cost / gpu,30000,24500", "could each be"),
        ("Item,Price (2025),Price (2026) / gpu,30000,24500", "could each be"),
        ("Item,Unit price,Net price / gpu,24500,196000", "could each be"),
        ("Item,Unit price,Disc. % / gpu,30000,18", "what you pay"),
        ("Item,Unit price,Discount amount / gpu,30000,5500", "what you pay"),
        ("Item,Price,Notes / gpu,24500,billed as CAD", "US dollars"),
        ("Item,Price,Notes / gpu,24500,about TRY 900", "US dollars"),
        ("Item,Price,Notes / gpu,24500,TRY", "US dollars"),
        ("Item,Price,Net / gpu,30000,24500", "what you pay"),
        ("Item,List price,Acme price / gpu,30000,24500", "what you pay"),
        ("Item,Qty,Unit price,Total / gpu,8,30000,196000", "line's total"),
        ("Item,Price (per 10) / gpu,245000", "price of one"),
        ("Item,Price,Pack size / gpu,196000,8", "price of one"),
        ("Item,Unit price,UOM / gpu,196000,box", "price of one"),
        ("Item,Price,Notes / gpu,196000,tray of 8", "price of one"),
        ("Prices per 100 / Item,Price / gpu,2450000", "not for one"),
        ("Prices in thousands of USD / Item,Price / gpu,24.5", "line 1.*whole dollars"),
        ("Item,Price / gpu,24.5 / (all in $000s)", "line 3.*whole dollars"),
        ("Item,Price,Unit / gpu,24.5,k$", "whole dollars"),
        ("Item,Price,Curr. / gpu,24500,EUR", "US dollars"),
        ("Item,Price, / gpu,24500,€", "US dollars"),
        ("Item,Price HUF / gpu,24500", "US dollars"),
        ("Item,Price,Total (GBP) / gpu,24500,24500", "US dollars"),
        ("All prices in EUR / Item,Price (USD) / gpu,24500", "line 1.*US dollars"),
        ("Currency:,AMD / Item,Price / gpu,24500", "US dollars"),
        ("Item,Price / gpu,$24500 / Payable in Canadian dollars", "line 3 says"),
        ("Item,Price / gpu,24500 / # Swiss francs", "line 3 says"),
        ("Item,Price / gpu,24500 / Total,€24500", "line 3 says"),
        ("Item,Price,Qty / gpu,24500,1 / Item,Qty,Price / nic,8,1400", "line 3.*header"),
    ],
)
def test_a_price_in_doubt_is_refused_with_the_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        price_in(listed(tmp_path, text))


@pytest.mark.parametrize(
    "number_format",
    ["0.000", '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "[$USD] 0", '$0.0,"k"', "0.00E+00", "@"],
)
def test_a_number_cell_reads_one_way(tmp_path, number_format):
    rows = [["Item", "Price"], ["gpu", 1.125], ["nic", "1.450,25"]]
    assert price_in(workbook(tmp_path, {"A": rows}, number_format)) == 1.125


@pytest.mark.parametrize(
    "number_format", ['0 "EUR"', "0\\ \\k\\r", '"R$" 0', "[$$-1009]0", '0.0"k"', "0 ₽", '0 "Ft"']
)
def test_a_format_with_another_unit_is_refused(tmp_path, number_format):
    with pytest.raises(InputError, match=r"row 2.*US dollars"):
        price_in(workbook(tmp_path, {"A": [["Item", "Price"], ["gpu", 24500]]}, number_format))


@pytest.mark.parametrize(
    "others",
    [
        {"Cover": [["Quoted in euros"]]},
        {"B": [["Item", "Price (€)"]]},
        {"EUR": [["Item", "Price"]]},
    ],
)
def test_a_currency_on_any_sheet_is_seen(tmp_path, others):
    table = {name: [*rows, ["gpu", 1]] for name, rows in others.items()}
    with pytest.raises(InputError, match="US dollars"):
        price_in(workbook(tmp_path, table | {"A": [["Item", "Price"], ["nic", 24500]]}))


def test_each_sheet_has_its_own_scale(tmp_path):
    sheets = {"A": [["Item", "Price ($k)"], ["gpu", 24.5]], "B": [["Item", "Price"], ["nic", 900]]}
    rows = read_price_rows(workbook(tmp_path, sheets))
    assert [row.price(None).price_usd for row in rows] == [24500, 900]


@pytest.mark.parametrize("far_cell", [None, "x"])
def test_only_filled_cells_count_towards_a_workbooks_limit(tmp_path, monkeypatch, far_cell):
    monkeypatch.setattr(workbooks, "MAX_WORKBOOK_CELLS", 100)
    with xlsxwriter.Workbook(path := tmp_path / "plan.xlsx") as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.write_row(0, 0, ["From", "To"])
        sheet.write_row(70, 0, ["a", "b"])
        sheet.write_column(0, 16383, [far_cell] * 200, bold)
    if far_cell:
        with pytest.raises(InputError, match="limit of 100 cells"):
            table_in(path.read_bytes())
    else:
        (row,) = table_in(path.read_bytes()).rows
        assert (row.place, row["b device"]) == ('sheet "Sheet1", row 71', "b")
