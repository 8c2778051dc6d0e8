import pytest

from designer.model import quantities


@pytest.mark.parametrize(
    ("quantity", "value", "exact", "estimate"),
    [
        (quantities.dollars, 68_867_140, "$68,867,140", "$69 million"),
        (quantities.dollars, 287_412, "$287,412", "$287,000"),
        (quantities.dollars, 1.8734, "$1.87", "$1.87"),
        (quantities.watts, 10_234, "10.2 kW", "10.2 kW"),
        (quantities.latency, 12_345, "12,345 ns", "12,300 ns"),
        (quantities.celsius, 76.34, "76.3 °C", "76 °C"),
    ],
)
def test_an_estimate_is_marked_and_has_only_the_digits_that_it_knows(
    quantity, value, exact, estimate
):
    assert str(quantity(value)) == exact
    assert str(quantity(value, estimated=True)) == f"≈\u00a0{estimate}"
    assert quantity(value, estimated=True).value == value


def test_a_smaller_error_keeps_more_digits():
    assert quantities.dollars(287_412, True, error=0.01).text == "$287,400"


def test_what_is_missing_is_not_marked():
    assert str(quantities.watts(None, True)) == str(quantities.watts(float("nan"), True)) == "–"
