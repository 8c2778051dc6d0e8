from pytest import approx

from designer.fabric.expand import expand
from designer.model.storage import design_from_data
from tests.solver.workloads.jobs import serve, system, train

TOO_BIG = {"preset": "llama-3-70b", "precision": "fp16", "tp": 1}


def pooled_hosts():
    """Two hosts of a CPU and two GPUs, and two memory modules behind a pooling switch."""
    link = lambda GBps, **more: {"tier": "host", "bandwidth_GBps": GBps} | more  # noqa: E731
    gpu = {"memory_GB": 80, "memory_GBps": 3000, "tflops": {"bf16": 900}}
    host = {
        "host": True,
        "components": [{"id": "cpu", "part": "c"}, {"id": "gpu", "part": "g", "count": 2}],
        "links": [{"between": ["cpu", f"gpu[{i}]"], "type": "bus"} for i in range(2)],
    }
    ends = ["node[0]/cpu", "node[1]/cpu", "module[0]", "module[1]"]
    return expand(
        design_from_data(
            {
                "link_types": {"bus": link(60), "far": link(30, coherent=True)},
                "parts": {
                    "g": {"kind": "gpu", "ports": {"bus": 1}} | gpu,
                    "c": {"kind": "cpu", "ports": {"bus": 2, "far": 1}, "memory_GB": 40}
                    | {"memory_GBps": 100},
                    "s": {"kind": "switch", "ports": {"far": 4}, "forwards": False},
                    "m": {"kind": "memory", "ports": {"far": 1}, "memory_GB": 50}
                    | {"memory_GBps": 20},
                },
                "blocks": {"host": host},
                "components": [
                    {"id": "node", "block": "host", "count": 2},
                    {"id": "pool", "part": "s"},
                    {"id": "module", "part": "m", "count": 2},
                ],
                "links": [{"between": ["pool", end], "type": "far"} for end in ends],
            }
        )
    )


def test_what_a_gpu_cannot_hold_goes_to_the_fastest_store_first():
    found = serve(pooled_hosts(), **TOO_BIG)
    cpu, pool = found.memory.spill
    assert (cpu.to, cpu.capacity_GB, cpu.GBps, cpu.used_GB) == ("cpu", 40, 60, 40)
    assert (pool.to, pool.capacity_GB, pool.GBps) == ("pool", 100, 30)
    assert pool.used_GB == approx(found.memory_GB - 80 - 40)
    assert pool.read_s == approx(pool.used_GB / 30)
    assert found.memory.unplaced_GB == 0 and not found.fits
    assert found.memory.coherent == (), "a pool does not make its hosts coherent"


def test_a_jobs_gpus_share_each_store():
    found = serve(pooled_hosts(), **TOO_BIG, replicas=4)
    assert [(s.capacity_GB, s.GBps) for s in found.memory.spill] == [(20, 50), (25, 10)]
    assert found.memory.unplaced_GB == approx(found.memory_GB - 80 - 45)


def test_c2c_is_coherent_and_quicker_than_pcie_and_nvlink_is_not_coherent():
    grace, xeon = (serve(system(name), **TOO_BIG).memory for name in ("gh200-quad", "dgx-h100"))
    assert (grace.spill[0].GBps, xeon.spill[0].GBps) == (450, 63)
    assert [(group.cpus, group.gpus) for group in grace.coherent] == [(4, 4)]
    assert [(group.cpus, group.gpus) for group in xeon.coherent] == [(2, 0)]


def test_the_cxl_example_offers_its_pool():
    stores = serve(system("cxl-pool"), **TOO_BIG).memory.spill
    assert [store.to for store in stores] == ["cpu", "pool"] and "CXL" in stores[1].over


def test_offloading_adds_one_read_of_the_spill_to_each_token():
    plain, offloaded = (serve(system(), **TOO_BIG, offload=flag) for flag in (False, True))
    assert offloaded.fits and not plain.fits
    # PCIe 5 x16 carries 63 GB/s.
    added_ms = 1e3 * (plain.memory_GB - 80) / 63
    assert offloaded.tpot_ms - plain.tpot_ms == approx(added_ms, rel=0.01)
    assert any("Setting offload adds" in sentence for sentence in plain.explanation)


def test_an_offloaded_optimiser_is_fetched_once_a_step_and_more_in_every_pass():
    job = {"preset": "llama-3-8b", "tp": 1, "dp": 1, "global_batch": 16, "offload": True}
    small = train(system(), **job, recompute="full", micro_batch=1)
    assert small.breakdown_s["spill"] == approx((small.memory_GB - 80) / 63, rel=0.01)
    large = train(system(), **job, recompute="none", micro_batch=2)
    optimiser_GB = large.memory.by_use_GB["optimiser"]
    moved_GB = optimiser_GB + 2 * 8 * (large.memory_GB - 80 - optimiser_GB)
    assert large.breakdown_s["spill"] == approx(moved_GB / 63, rel=0.01)
