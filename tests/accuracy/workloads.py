"""Measures the workload models against published runs, and fits their constants.

    python -m tests.accuracy.workloads MEASUREMENTS_FOLDER [--runs] [--write]

Each run's traffic is routed once; the fit then only repeats closed forms.
"""

import argparse
import csv
import json
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import urlparse

import numpy as np
from scipy.optimize import least_squares

import designer
from designer.fabric.expand import expand
from designer.formats.workload_file import workload_from_data
from designer.model.arithmetic import ceil_div
from designer.model.files import write_atomically
from designer.model.storage import json_text
from designer.solver.workloads.choices import Choices
from designer.solver.workloads.constants import calibration, calibration_path
from designer.solver.workloads.machine import Machine
from designer.solver.workloads.serving_plan import plan_serving
from designer.solver.workloads.serving_step import serving_times, serving_work
from designer.solver.workloads.training import routed_work
from designer.solver.workloads.training_choices import plan_training
from designer.solver.workloads.training_step import step_breakdown_s

CALCULON_RUNS = "arxiv-2205.05198"
# How far, in logarithms, a constant is expected to lie from its prior, and a run from the model.
# Expert runs vary with the software release, and a first token with the load generator.
PRIOR_SPREAD = 0.5
RUN_SPREAD = {"dense": 0.04, "experts": 0.12, "tpot": 0.06, "ttft": 0.25}
# Errors follow Student's t, whose heavy tails keep one odd run from pulling the rest.
FREEDOM = 3


@dataclass
class Run:
    name: str
    publisher: str
    family: str
    measured: float
    work: object

    def predicted(self, constants):
        if self.family in ("dense", "experts"):
            return sum(step_breakdown_s(self.work, constants).values())
        times = serving_times(self.work, constants)
        return 1e3 * (times.token_s if self.family == "tpot" else times.first_token_s)

    def error(self, constants):
        return self.predicted(constants) / self.measured - 1


@cache
def fabric_of(system, nodes, nics_per_node, nic_gbps):
    if nodes == 1:
        return expand(designer.load(system))
    network = {"nics_per_node": nics_per_node, "nic_gbps": nic_gbps}
    stated = {key: int(value) for key, value in network.items() if value}
    return expand(designer.load("cluster", node=system, nodes=nodes, **stated))


def machine_for(row):
    nodes = ceil_div(int(row["gpus"]), len(fabric_of(row["system"], 1, "", "").gpus))
    network = (row["nics_per_node"], row["nic_gbps"]) if nodes > 1 else ("", "")
    return Machine(fabric_of(row["system"], nodes, *network))


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def training_run(row):
    is_flash = not row["publisher"].startswith("arxiv")
    job = workload_from_data(row | {"kind": "training", "flash_attention": is_flash})
    machine = machine_for(row)
    work = routed_work(machine, plan_training(machine, job, Choices(job)))
    family = "experts" if job.experts else "dense"
    return Run(row["run_id"], row["publisher"], family, float(row["step_time_s"]), work)


def training_runs(folder, publisher=None):
    rows = rows_of(folder / "training.csv")
    return [training_run(row) for row in rows if publisher in (None, row["publisher"])]


def inference_runs(folder):
    """The table names no publisher, so a series is one model on one system from one site."""
    runs = []
    for row in rows_of(folder / "inference.csv"):
        job, machine = workload_from_data(row | {"kind": "inference"}), machine_for(row)
        work = serving_work(machine, plan_serving(machine, job, Choices(job)))
        series = f"{row['model']}, {row['system']}, {urlparse(row['source']).hostname}"
        runs += [
            Run(row["run_id"], series, f, float(row[f"{f}_ms"]), work) for f in ("tpot", "ttft")
        ]
    return runs


def shipped():
    return {k: c.value for k, c in (calibration().training | calibration().inference).items()}


def fit(runs, free, fixed):
    """Return `fixed` with `free` fitted. A publisher's runs past eight count for less."""
    priors = np.array([constant.prior for constant in free.values()])
    limits = np.array([constant.limits for constant in free.values()]).T.clip(1e-9)
    sizes = Counter((run.publisher, run.family) for run in runs)
    weights = np.array([min(1, (8 / sizes[run.publisher, run.family]) ** 0.5) for run in runs])
    spreads = np.array([RUN_SPREAD[run.family] for run in runs])

    def constants_at(logs):
        return fixed | dict(zip(free, (priors * np.exp(logs)).tolist(), strict=True))

    def residuals(logs):
        constants = constants_at(logs)
        errors = np.log1p([run.error(constants) for run in runs]) / spreads
        surprise = weights * (FREEDOM + 1) * np.log1p(errors**2 / FREEDOM)
        return np.concatenate([np.sign(errors) * np.sqrt(surprise), logs / PRIOR_SPREAD])

    bounds = np.log(limits / priors)
    return constants_at(least_squares(residuals, np.zeros(len(free)), bounds=bounds, ftol=1e-4).x)


def left_out_errors(runs, free, fixed):
    """Return each run's error under constants that were fitted without its publisher."""
    fits = {
        publisher: fit([run for run in runs if run.publisher != publisher], free, fixed)
        for publisher in dict.fromkeys(run.publisher for run in runs)
    }
    return [run.error(fits[run.publisher]) for run in runs]


def mean_error(runs, errors, family, publisher=None):
    chosen = [
        abs(error)
        for run, error in zip(runs, errors, strict=True)
        if run.family == family and publisher in (None, run.publisher)
    ]
    return float(np.mean(chosen))


def report(runs, constants, left_out, each_run):
    fitted = [run.error(constants) for run in runs]
    if each_run:
        for run, own, other in zip(runs, fitted, left_out, strict=True):
            print(f"{run.name:52} {run.family:8} {run.measured:8.3f} {own:+7.1%} {other:+7.1%}")
    groups = sorted({(run.family, run.publisher) for run in runs})
    for family, publisher in groups + sorted({(family, None) for family, _ in groups}):
        own, other = (mean_error(runs, errors, family, publisher) for errors in (fitted, left_out))
        print(f"{family:8} {publisher or 'all runs':48} fitted {own:6.2%}   left out {other:6.2%}")


def write_constants(constants, typical_error):
    data = json.loads(calibration_path().read_text(encoding="utf-8"))
    for section in ("training", "inference"):
        for name, entry in data[section].items():
            entry["value"] = constants[name]
    write_atomically(calibration_path(), json_text(data | {"typical_error": typical_error}))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds training.csv and inference.csv")
    parser.add_argument("--runs", action="store_true", help="show each run's error")
    parser.add_argument("--write", action="store_true", help="fit again, and ship the constants")
    options = parser.parse_args()
    constants, typical_error = shipped(), {}
    for runs, free, families in (
        (
            training_runs(options.folder),
            calibration().training,
            {"dense": "dense", "experts": "experts"},
        ),
        (
            inference_runs(options.folder),
            calibration().inference,
            {"inference": "tpot", "first_token": "ttft"},
        ),
    ):
        if options.write:
            constants = {k: float(f"{v:.4g}") for k, v in fit(runs, free, constants).items()}
        left_out = left_out_errors(runs, free, constants)
        report(runs, constants, left_out, options.runs)
        for key, family in families.items():
            typical_error[key] = round(mean_error(runs, left_out, family), 3)
    if options.write:
        write_constants(constants, typical_error)


if __name__ == "__main__":
    main()
