"""`paper` and the default run from nothing, for this checkout beside another commit: seconds, and their AUCs.

Each run has an empty folder and compiles its own kernels, unless --warm is given. The two take turns, so that
a busy machine slows both alike. Both use the libraries that are installed.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from cohort import timed

CHECKOUT = Path(__file__).resolve().parents[2]
TARGETS = ("paper", "all")
METHOD = ["feature_set", "metric", "vote", "k", "films", "patients"]
LARGEST_AUC_GAP = 0.002


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    auc: pd.Series


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--against", required=True, metavar="COMMIT")
    arguments.add_argument("--targets", nargs="+", choices=TARGETS, default=TARGETS)
    arguments.add_argument("--cores", type=int, default=2)
    arguments.add_argument("--repeats", type=int, default=1, help="the fastest run counts")
    arguments.add_argument("--warm", action="store_true", help="compile the kernels before any timing")
    arguments.add_argument("--config", nargs="+", default=[], metavar="KEY=VALUE", help="for Snakemake")
    options = arguments.parse_args()
    print(f"| Target | {options.against}, s (CPU) | This checkout, s (CPU) | Ratio (CPU) | Largest AUC gap |")
    with TemporaryDirectory() as scratch:
        trees = {"theirs": exported(options.against, Path(scratch, "commit")), "ours": CHECKOUT}
        caches = {name: Path(scratch, f"{name}-kernels") for name in trees}
        for name, tree in trees.items():
            subprocess.run([sys.executable, "-m", "compileall", "-q", tree / "src"], check=True)
            if options.warm:
                run(tree, caches[name], "all", options.cores, ["simulated_images=4"])
        gaps = []
        for target in options.targets:
            runs = {name: [] for name in trees}
            for name in [*trees] * options.repeats:
                if not options.warm:
                    shutil.rmtree(caches[name], ignore_errors=True)
                runs[name].append(run(trees[name], caches[name], target, options.cores, options.config))
            gaps.append(compare(target, *(min(own, key=lambda one: one.seconds) for own in runs.values())))
    if not all(gap <= LARGEST_AUC_GAP for gap in gaps):
        sys.exit(f"The methods differ, or an AUC does by more than {LARGEST_AUC_GAP}.")


def exported(commit, folder):
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=CHECKOUT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def run(tree, kernel_cache, target, cores, config):
    command = [sys.executable, "-m", "snakemake", target, f"--snakefile={tree}/Snakefile", f"--cores={cores}"]
    command += ["--config", *config] if config else []
    environment = os.environ | {"PYTHONPATH": str(tree / "src"), "NUMBA_CACHE_DIR": str(kernel_cache)}
    with TemporaryDirectory() as folder:
        started = children_cpu_seconds()
        seconds, done = timed(
            lambda: subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        )
        if done.returncode:
            sys.exit(done.stderr)
        auc = pd.read_csv(f"{folder}/results/tables/auc.csv", index_col=METHOD)["auc"]
        return Run(seconds, children_cpu_seconds() - started, auc)


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare(target, theirs, ours):
    """Print a row. Returns the largest gap between AUCs, which is NaN if either lacks a method."""
    gap = (ours.auc - theirs.auc).abs().max(skipna=False)
    times = " | ".join(f"{one.seconds:.0f} ({one.cpu_seconds:.0f})" for one in (theirs, ours))
    ratios = f"{theirs.seconds / ours.seconds:.2f} ({theirs.cpu_seconds / ours.cpu_seconds:.2f})"
    print(f"| {target} | {times} | {ratios} | {gap:.4f} |", flush=True)
    return gap


if __name__ == "__main__":
    main()
