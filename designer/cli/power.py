"""`power`: power from chips to the hall, and the heat that it makes."""

import designer
from designer.cli.console import DesignArgument, JsonOption
from designer.cli.terminal import print_result


def command(file: DesignArgument, as_json: JsonOption = False) -> None:
    """Print idle, typical and peak power by part, box and rack, with flows and temperatures."""
    print_result(designer.power(file), as_json)
