"""Forms that files take in the field, each as a small one of our own."""

import re

import pytest

import designer
from designer.fabric.expand import expand
from designer.formats.exporting import export
from designer.model.errors import InputError
from tests.formats.dumps import assumed, errors, imported, smi, solved

TWO_GPUS = """\tGPU0\tGPU1\tNIC0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID
GPU0\t X \tNV6\tPIX\t0-71\t0\t\t{}
GPU1\tNV6\t X \tSYS\t72-143\t1\t\t{}
NIC0\tPIX\tSYS\t X \t
"""
CABLES = "Host,Port,Switch,Port\n" + "".join(f"n1,eth{n},leaf{n},1\n" for n in (1, 2))


def gpu_part(design):
    fabric = expand(design)
    return fabric.part_ids[fabric.components.part[fabric.gpus[0]]].removesuffix("-fitted")


def nccl_of(gpu_attributes, inside=""):
    gpus = (f'<pci busid="0000:0{n}:00.0" {gpu_attributes}>{inside}</pci>' for n in range(4))
    return f'<system version="1"><cpu numaid="0">{"".join(gpus)}</cpu></system>'


@pytest.mark.parametrize("column", [2, 3, 4])
def test_cells_that_a_terminal_ran_together_are_parted(column):
    clean = TWO_GPUS.format("N/A", "N/A")
    glued = re.sub(rf"(?m)^((?:[^\t\n]*\t){{{column - 1}}}[^\t\n]*)\t", r"\1", clean)
    assert glued != clean
    assert imported(glued) == imported(clean)


def test_a_peer_access_matrix_pasted_along_is_passed_over():
    clean = TWO_GPUS.format("N/A", "N/A")
    assert imported(f"{clean}\n GPU0 GPU1\nGPU0 X CNS\nGPU1 CNS X\n") == imported(clean)


def test_gpus_that_share_memory_with_their_cpus_are_superchips():
    assert gpu_part(imported(TWO_GPUS.format(2, 10))) == "gh200"
    assert gpu_part(imported(TWO_GPUS.format(2, 10).replace("NV6", "NV3"))) != "gh200"
    inside = '<gpu sm="103"><c2c bw="45000" count="5"/></gpu>'
    assert gpu_part(imported(nccl_of('class="0x030200"', inside))) == "gb300"


@pytest.mark.parametrize("vendor", ["0x10de", "0x1002"])
def test_an_unknown_card_is_given_no_links(vendor):
    text = nccl_of(f'class="0x030000" vendor="{vendor}" device="0x0123" link_speed="8 GT/s"')
    assert "scale-up" not in solved(text).bisection.tiers
    assert "scale-up" in solved(text, gpu="a100-sxm").bisection.tiers


def test_blocks_that_slurm_derives_are_not_racks():
    blocks = "BlockName=a BlockIndex=0 Nodes=t[1-2]\nBlockName=b BlockIndex=1 Nodes=t[3-4]\n"
    derived = "AggregatedBlock=a,b BlockIndex=2 Nodes=t[1-4] BlockSize=4\n"
    assert imported(blocks + derived) == imported(blocks)


def test_a_simulators_stand_ins_and_uncabled_servers_have_no_gpus():
    design = imported(
        'graph { n1:eth1 -- leaf:swp1  n2:eth1 -- leaf:swp2  server9  void [function="fake"]'
        " leaf:swp3 -- void:eth1 }"
    )
    solution = designer.solve(design)
    assert (solution.counts.gpu, errors(solution)) == (2, [])
    assert "void" in assumed(design)
    assert "server9" in assumed(design)


def test_a_sheet_that_repeats_its_headings_for_each_end():
    sheet = "Rack,Name,HCA/Port,Rack,Name,Port\nA,dgx1,1,B,leaf1,1/1\nA,dgx2,1,B,leaf1,1/2\n"
    design = imported(sheet)
    assert [link.ports for link in design.links] == [(None, "1/1"), (None, "1/2")]


def test_the_user_says_which_nic_an_adapter_is():
    def ends(*texts, **settings):
        design = imported(CABLES, *texts, **settings)
        return [link.between[0].partition("/")[2] for link in design.links]

    assert "eth1=mlx5_0, eth2=mlx5_1" in assumed(imported(CABLES, smi()))
    assert ends(smi()) == ["nic0", "nic1"]
    assert ends(smi(), adapters="eth1=mlx5_5, ETH2=mlx5_0") == ["nic5", "nic0"]
    assert ends(node="dgx-h100", adapters="eth2=nic[0]") == ["nic[1]", "nic[0]"]
    for wrong in ("eth1=mlx5_55", "eth9=mlx5_1", "eth1"):
        with pytest.raises(InputError, match="adapters"):
            ends(smi(), adapters=wrong)


def test_an_export_too_large_for_nccl_says_so():
    assert "refuse" in " ".join(export(designer.load("switched-domain"), "nccl").losses)
    assert "refuse" not in " ".join(export(designer.load("dgx-2"), "nccl").losses)
