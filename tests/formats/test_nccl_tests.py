import csv
import json
import re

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


def split_log(*groups):
    """LOG as groups of two ranks would print it: their bus bandwidth is the algorithm's."""
    remaining = iter(groups)
    text = re.sub("Group  0", lambda _: f"Group {next(remaining):2}", LOG)
    return "# all_reduce_perf\n" + text.replace("80.53", "53.69").replace("15.73", "10.49")


BY_RAIL = (((0, 0), (1, 0)), ((0, 1), (1, 1)))
BY_HOST = (((0, 0), (0, 1)), ((1, 0), (1, 1)))


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ((0, 1, 0, 1), BY_RAIL),
        ((0, 0, 1, 1), BY_HOST),
        ((0, 0, 2, 2), BY_HOST),
        ((2, 3, 2, 3), BY_RAIL),
    ],
    ids=["MOD 2", "DIV 2", "AND 2", "OR 2"],
)
def test_a_split_run_has_its_groups(groups, expected):
    (sweep,) = parse_log(split_log(*groups))
    assert (sweep.ranks, sweep.hosts, sweep.groups) == (4, 2, expected)


def test_groups_follow_the_hosts_when_ranks_are_dealt_round_them():
    hosts = iter(["north", "south"] * 2)
    text = re.sub("north|south", lambda _: next(hosts), split_log(0, 1, 0, 1))
    assert parse_log(text)[0].groups == BY_HOST


def test_runs_that_are_split_differently_stay_apart():
    small, large = split_log(0, 1, 0, 1).splitlines(), split_log(0, 0, 1, 1).splitlines()
    sweeps = parse_log("\n".join([*small[:-1], *large[:7], large[-1]]))
    assert [sweep.groups for sweep in sweeps] == [BY_RAIL, BY_HOST]


def test_a_split_run_whose_groups_are_unknown_is_refused():
    with pytest.raises(InputError, match="some ranks are not listed"):
        parse_log(re.sub(".*Rank  2.*", "...", split_log(0, 1, 0, 1)))
    ranks = "".join(f"# Rank {rank} Pid 1 on h device {rank} [0x1] GPU\n" for rank in range(8))
    with pytest.raises(InputError, match="4 ranks out of 8"):
        parse_log(ranks + LOG[LOG.index("#     size") :])


def test_the_table_tells_the_ranks_when_the_list_is_cut_short():
    assert figures(re.sub(".*south.*", "...", LOG))[1:3] == (4, None)
    assert figures(re.sub(".*Rank.*", "", split_log(0, 1, 0, 1)))[1:3] == (2, None)


def report(groups=(0, 0, 0, 0), gpus_per_process=1, time_key="time", wrong=0.0):
    """Return LOG's run as -J writes it."""
    devices = [
        {"rank": rank, "group": group, "hostname": f"h{rank // 2}", "device_info": "Example GPU"}
        for rank, group in enumerate(groups)
    ]
    results = []
    for size, time_us in zip(*EXPECTED[-2:], strict=True):
        rate, factor = size / time_us / 1000, 2 - 2 / groups.count(groups[0])
        timed = {time_key: time_us, "alg_bw": rate, "bus_bw": rate * factor, "nwrong": wrong}
        about = {"size": size, "count": size // 4, "type": "float", "redop": "sum"}
        results.append(about | {"root": "    -1", "out_of_place": timed, "in_place": timed})
    config = {"nthreads": 1, "ngpus": gpus_per_process, "devices": devices[::gpus_per_process]}
    start = {"version": 1, "args": ["/net_perf/all_reduce_perf", "-J", "a.json"], "env": []}
    return json.dumps(start | {"nccl_version": 22800, "config": config, "results": results})


def test_json_reads_like_the_table():
    assert figures(report()) == EXPECTED
    assert parse_log(report((0, 1, 0, 1)))[0].groups == BY_RAIL
    assert [parse_log(report(wrong=n))[0].wrong_results for n in (None, 0, 3)] == [0, 0, 1]


def test_json_lists_one_rank_for_each_process():
    (sweep,) = parse_log(report((0, 0, 1, 1), gpus_per_process=2))
    assert (sweep.ranks, sweep.groups, sweep.gpus_per_thread) == (4, BY_HOST, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (report()[:-40], "cut short"),
        (report().replace("20.5", '"nan"'), r"results\[0\].*not above 0"),
        (report().replace('"size": 1024', '"size": -1'), r"results\[0\].size"),
        (report().replace('"bus_bw"', '"other"'), "bus_bw"),
        (report(time_key="cpu_time"), "without -C"),
        (LOG.replace("     time algbw", "  cputime algbw"), "without -C"),
    ],
)
def test_unusable_times_say_why(text, cause):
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
