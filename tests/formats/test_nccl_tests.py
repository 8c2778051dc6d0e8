import csv

import pytest

from designer.formats.nccl_tests import parse_log, read_log
from designer.model.errors import InputError

LOG = """\
# nThread 1 nGpus 1 minBytes 1024 maxBytes 1073741824 step: 1024(factor)
#  Rank  0 Group  0 Pid 11 on  north device  0 [0x01] Example GPU
#  Rank  1 Group  0 Pid 12 on  north device  1 [0x02] Example GPU
#  Rank  2 Group  0 Pid 21 on  south device  0 [0x01] Example GPU
#  Rank  3 Group  0 Pid 22 on  south device  1 [0x02] Example GPU
#     size    count   type  redop  root     time algbw busbw #wrong  time  algbw  busbw #wrong
       0          0 float sum    -1     0.20    0.00    0.00  0    0.20   0.00   0.00      0
        1024        256 float sum    -1    20.50    0.05    0.07  0   21.00   0.05   0.07      0
     1048576     262144 float sum    -1    100.0   10.49   15.73  0   101.0  10.38  15.57      0
  1073741824  268435456 float sum    -1    20000   53.69   80.53  0   20001  53.68  80.53      0
"""


def figures(text, **keys):
    (sweep,) = parse_log(text, **keys)
    return sweep.collective, sweep.ranks, sweep.hosts, sweep.sizes_bytes, sweep.times_us


EXPECTED = ("all_reduce", 4, 2, (2**10, 2**20, 2**30), (20.5, 100.0, 20000.0))


@pytest.mark.parametrize(
    "text",
    [
        LOG,
        "".join(f"[1,0]<stdout>:{line}\n" for line in LOG.splitlines()),
        "".join(
            f"2026-01-02T03:04:05.678Z  0: \x1b[32m{line}\x1b[0m\n" for line in LOG.splitlines()
        ),
        LOG.replace("-1    100.0", "-1north:11:12 [0] NCCL INFO Connected all rings\n    100.0"),
        LOG.replace("  root", "").replace("    -1", ""),
        LOG.replace(".", ","),
        LOG.upper(),
    ],
)
def test_a_log_reads_the_same_however_it_was_captured(text):
    assert figures(text) == EXPECTED


def test_a_file_saved_on_windows(tmp_path):
    path = tmp_path / "run.log"
    path.write_bytes(LOG.replace("\n", "\r\n").encode("utf-16"))
    assert read_log(path)[0].times_us == EXPECTED[-1]


def test_ranks_come_from_the_bus_bandwidth_when_no_devices_are_listed():
    assert figures(LOG[LOG.index("#     size") :])[:3] == ("all_reduce", 4, None)


def test_a_last_row_that_was_cut_short_is_left_out_and_noted():
    (sweep,) = parse_log(LOG[: LOG.index("20000") + 3])
    assert sweep.times_us == (20.5, 100.0)
    assert "Line 10" in sweep.notes[0]


def test_a_collective_that_the_columns_leave_open_is_never_guessed():
    text = "  1048576  65536  float  100.0  10.49  7.86  N/A\n"
    with pytest.raises(InputError, match="all_gather or all_to_all"):
        parse_log(text)
    assert figures(text, name="AllToAll.txt")[:2] == ("all_to_all", 4)
    assert figures(text, collective="all-gather")[0] == "all_gather"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no results"),
        (LOG.replace("100.0", "oops"), "line 9"),
        (LOG.replace("100.0", "0.0"), "not above 0"),
        ("# Collective test starting: scatter_perf\n" + LOG, "only scatter"),
    ],
)
def test_a_bad_log_says_why(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_log(text)


def test_every_real_log(shared):
    listing = next((shared / "samples").rglob("logs.csv"))
    rows = list(csv.DictReader(listing.read_text().splitlines()))
    assert rows
    for row in rows:
        sweeps = read_log(shared / "samples" / "logs" / row["file"])
        assert [sweep.collective for sweep in sweeps] == row["collective"].split()
        assert {sweep.ranks for sweep in sweeps} == {int(row["gpus"])}
        assert sum(sweep.rows for sweep in sweeps) == int(row["rows"])
        assert sweeps[0].wrong_results == ("FAILED" in row["quirk"])
