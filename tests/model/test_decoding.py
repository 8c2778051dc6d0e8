import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from designer.model.errors import InputError
from designer.model.files import decode

LINES = st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"))
WESTERN = "éüñßÅ€£µ°×\u2013\u2019"


@given(LINES, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_utf_8_and_marked_unicode_read_back(text, encoding):
    assert decode(text.encode(encoding)) == text


@given(LINES, st.sampled_from(["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]))
def test_wide_unicode_reads_back_without_a_mark(text, encoding):
    assert decode(f"\tGPU0{text}".encode(encoding)) == f"\tGPU0{text}"


@given(st.text("ab1,;\t\n \x1b"), st.sampled_from(WESTERN), st.text("ab1,;\t\n "))
def test_one_western_character_reads_back(before, character, after):
    text = before + character + after
    assert decode(text.encode("cp1252")) == decode(text.encode()) == text


def test_latin_1_that_is_not_windows_1252_reads_back():
    assert decode(b"# h\xf4te \x81\r\n8 2 float\r") == "# hôte \x81\n8 2 float\n"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
def test_the_last_character_of_a_large_dump_counts(encoding):
    text = "SwitchName=leaf Nodes=node[1-8]\n" * 400_000 + "# 5 €"
    assert decode(text.encode(encoding)).endswith("[1-8]\n# 5 €")


def test_wide_text_that_is_cut_short_is_refused():
    with pytest.raises(InputError, match="damaged"):
        decode("Item,Price".encode("utf-16")[:-1])


def test_a_design_opens_without_importing_the_decoder(tmp_path):
    (tmp_path / "a.json").write_text('{"components": [{"id": "a", "part": "h100-sxm"}]}')
    script = (
        "import pathlib, sys; from designer.model.storage import read_design;"
        "read_design(pathlib.Path('a.json')); sys.exit('charset_normalizer' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == 0
