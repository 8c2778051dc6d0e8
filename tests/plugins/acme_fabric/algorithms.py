from designer.plugins import Algorithm, Constant, Factors, Schedule


def schedule(comm):
    """In each of n - 1 steps a rank sends 1/n to one other, so there is no incast."""
    return Schedule(
        inner=comm.send_within_nodes(1 / comm.group_sizes),
        outer=comm.send_to_remote_ranks(),
        inner_steps=comm.local_size - 1,
        network_steps=comm.ranks - comm.local_size,
        sent=1 - 1 / comm.ranks,
        message=1 / comm.ranks,
        factors=lambda terms, c: Factors(network_efficiency=c["pairwise_efficiency"]),
    )


PAIRWISE = Algorithm(
    name="pairwise",
    collectives=("all_to_all",),
    schedule=schedule,
    unsupported_reason=lambda comm: "it needs several nodes" if comm.nodes == 1 else None,
    constants={"pairwise_efficiency": Constant(0.98, "Its share of the network.", limits=(0.5, 1))},
)
