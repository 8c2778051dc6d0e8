import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from designer.fabric.expand import expand
from designer.formats.tables import csv_text, parse_number, parse_table
from designer.model.errors import InputError
from tests.formats.dumps import EVERY_FORMAT, imported

PASTED = {
    "prompts": lambda t: f"(base) me@login:~$ cat file\n{t}\n[root@n1 ~]# \n",
    "powershell": lambda t: f"PS C:\\Users\\me> type file\n{t}".replace("\n", "\r\n").encode(
        "utf-16"
    ),
    "colours": lambda t: "\n".join(f"\x1b[4m{line}\x1b[0m" for line in t.split("\n")),
    "lost escapes": lambda t: "\n".join(f"[4m{line}[0m" for line in t.split("\n")),
    "fenced": lambda t: f"```text\n{t}```\n",
    "spaces": lambda t: "\ufeff" + t.expandtabs().replace("  ", " \u00a0"),
}
SCRAPS = [
    "",
    "0",
    "-1",
    "9" * 30,
    "1e999",
    "nan",
    '"',
    "<",
    "[",
    "]",
    "{",
    ",",
    "\n",
    "=",
    "é",
    "/",
]


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_pasted_text_reads_like_a_clean_file(name):
    clean = imported(EVERY_FORMAT[name])
    for way, paste in PASTED.items():
        assert imported(paste(EVERY_FORMAT[name])) == clean, way


@pytest.mark.parametrize("name", EVERY_FORMAT)
@settings(max_examples=60)
@given(random=st.randoms(use_true_random=True))
def test_mutated_input_gives_a_design_or_a_clear_error(name, random):
    text = EVERY_FORMAT[name]
    for _ in range(random.randint(1, 3)):
        start, other = random.randrange(len(text) + 1), random.randrange(len(text) + 1)
        scrap = random.choice([*SCRAPS, text[other : other + random.randint(1, 80)]])
        text = text[:start] + scrap + text[start + random.choice([0, 1, 3, 40]) :]
    try:
        design = imported(("mutant", text))
    except InputError as error:
        assert error.file == "mutant" and error.cause and error.fix
    else:
        assert expand(design).size > 0


@pytest.mark.parametrize(
    "name", ["nvidia-smi", "nccl", "hwloc", "rocm-smi", "ibnetdiscover", "dot", "graphml"]
)
def test_a_truncated_file_is_refused_with_its_line(name):
    text = EVERY_FORMAT[name]
    with pytest.raises(InputError, match=r"line \d+: .*cut short"):
        imported(text[: len(text) * 6 // 10])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SwitchName=s Nodes=n[0-999999999]", "line 1: .*past the limit"),
        ("SwitchName=a Switches=b\nSwitchName=b Switches=a", "cycle"),
        ("SwitchName=a Switches=b", "line 1: no SwitchName line defines b"),
        ("SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2", "line 2: .*twice"),
        ('<!DOCTYPE system [<!ENTITY a "b">]>\n<system><cpu numaid="&a;"/></system>', "entity"),
        ('<graphs version="1"><graph id="0"/></graphs>', "search result"),
        ("from,to,speed\na,b,fast", 'line 2: "fast"'),
        ('from,to\na,"b\nc,d', "line 2: a quote"),
        ("\n\nDear all,", "line 3: .*no known format"),
        ("", "nothing in it"),
        (b"\x89PNG\0\0\1\2" + bytes(range(128, 256)), "binary"),
        (b"PK\x03\x04 cut", "not an XLSX"),
    ],
)
def test_errors_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        imported(text)


@given(st.lists(st.text("=+-@'a1, \"", min_size=1).map(lambda t: t.strip() + "x"), min_size=1))
def test_written_text_stays_text_and_reads_back(cells):
    text = csv_text(["name"], [[cell] for cell in cells])
    assert not any(row[0].startswith(tuple("=+-@")) for row in csv.reader(text.splitlines()))
    assert [row["name"] for row in parse_table(text, {"name": []}, ["name"]).rows] == cells


def test_numbers_as_spreadsheets_write_them():
    assert {parse_number(t) for t in ("1250.5", "$1,250.50", "1.250,50", "1 250,5")} == {1250.5}
    assert parse_number("1.250", decimal_comma=True) is None
