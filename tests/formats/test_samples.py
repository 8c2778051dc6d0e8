import csv

import designer
from designer.fabric.expand import expand
from designer.formats.writers.exported import capacity_at
from designer.studies.as_built import compare_as_built
from tests.formats.dumps import imported


def test_every_real_file_imports_with_its_counts_and_solves(shared):
    with (shared / "samples/topologies.csv").open() as manifest:
        rows = list(csv.DictReader(manifest))
    assert rows
    for row in rows:
        design = imported((shared / "samples" / row["file"]).read_bytes())
        solution, fabric = designer.solve(design), expand(design)
        counts, links = solution.counts, fabric.links
        scale_up = links.tier == 0
        per_gpu = [
            links.count[scale_up & ((links.a == gpu) | (links.b == gpu))].sum()
            for gpu in fabric.gpus
        ]
        found = {
            "gpus": counts.gpu,
            "nics": counts.nic,
            "cpus": counts.cpu,
            "hosts": counts.hosts,
            "switches": counts.switch,
            "nvlinks_per_gpu": max(per_gpu, default=0),
            "has_nvswitch": str(capacity_at(fabric, 0)[fabric.is_kind("switch")].any()).lower(),
        }
        stated = {key: row[key] for key in found if row[key]}
        assert {key: str(found[key]) for key in stated} == stated, row["file"]
        as_built = compare_as_built(design, [shared / "samples" / row["file"]])
        assert {finding.severity for finding in as_built} == {"info"}, row["file"]
        # Two files hold faults of their own: a cut-off switch, and cables from a device to itself.
        own_faults = {"ibnet-ports-edr.txt": {"no-path"}, "csv-sonic-lab.csv": {"self-link"}}
        failed = {finding.rule for finding in solution.findings if finding.fails}
        assert failed == own_faults.get(row["file"].rpartition("/")[2], set()), row["file"]
