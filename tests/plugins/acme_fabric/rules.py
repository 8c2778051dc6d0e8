from designer.plugins import Issue, rule


@rule("acme-hall-limit", "error")
def hall_limit(fabric, solution):
    """The design has more GPUs than Acme's hall takes."""
    if solution.counts.gpu > 16:
        yield Issue((), f"It has {solution.counts.gpu} GPUs.", "Keep to 16.")
