"""The metrics that budgets, diffs, sweeps, the results panel and reports iterate over."""
