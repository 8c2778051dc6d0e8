import json

import pandas
import pytest

from designer.api.result import Result


@pytest.fixture
def same_as_command(cli, capsys):
    """Check a result against its command line: same_as_command(designer.bom(x), "bom", x).

    Returns the result's rows as a DataFrame.
    """

    def check(result, *arguments):
        assert capsys.readouterr() == ("", ""), "a function of the API prints nothing"
        assert isinstance(result, Result)
        data = result.to_dict()
        assert data == json.loads(cli(*arguments, "--json").out)
        assert [key for key in data if not hasattr(result, key)] == []
        assert len(repr(result)) < 160 and "\n" not in repr(result)
        assert result._repr_html_() not in ("", "<div></div>")
        rows = result.to_rows()
        assert not any(isinstance(value, dict) for row in rows for value in row.values())
        return pandas.DataFrame(rows)

    return check
