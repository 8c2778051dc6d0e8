import pytest

import designer


@pytest.fixture
def price_list(tmp_path):
    path = tmp_path / "prices.csv"
    path.write_text("Item,Price\nh100-sxm,24567\nno-such-thing,5\n")
    return path


def test_the_bill_is_the_command_s(same_as_command, price_list):
    bill = designer.bom(designer.load("dgx-h100"), prices=price_list)
    rows = same_as_command(bill, "bom", "dgx-h100", "--prices", price_list).set_index("id")
    assert rows.total_usd["h100-sxm"] == 8 * 24_567
    assert rows.total_usd.sum() == pytest.approx(bill.cost.capex_usd)
    assert "no-such-thing" in bill.remarks[0] and "no-such-thing" in bill._repr_html_()


def test_only_estimates_are_marked_and_rounded(cli, price_list):
    bill = designer.bom("dgx-h100", prices=price_list)
    out = cli("bom", "dgx-h100", "--prices", price_list).out
    quoted = next(line for line in out.splitlines() if line.startswith("h100-sxm"))
    assert "$196,536" in quoted and "≈" not in quoted
    assert f"≈\u00a0${round(bill.cost.capex_usd, -3):,.0f}" in out
    assert f"{bill.cost.capex_usd:,.0f}" not in out


def test_the_bill_never_replaces_its_price_list(price_list):
    before = price_list.read_text()
    with pytest.raises(designer.InputError, match="one of the inputs"):
        designer.bom("dgx-h100", prices=price_list, output=str(price_list))
    assert price_list.read_text() == before


def test_what_is_no_design_is_bad_input():
    with pytest.raises(designer.InputError, match="not a design"):
        designer.bom({"format": 1})


def test_a_share_of_estimated_prices_is_marked_and_rounded():
    bill = designer.bom("dgx-h100")
    percent = 100 * bill.cost.capex_usd_by_category["gpu"] / bill.cost.capex_usd
    assert f"GPUs ≈\u00a0{percent:.0f}%" in " ".join(bill.cost.explanation)
    assert bill._repr_html_().count(f"≈\u00a0{percent:.0f}%") == 2
