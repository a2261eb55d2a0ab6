"""Times one OLS fit by csvreg and by each common way to get it, and counts the digits reached on NIST's sets.

    python peers.py BINARY [--rscript PATH] [--nist FOLDER] [--seed N]

Needs what race.py does, with pandas and statsmodels, and an R that has data.table and fixest. FOLDER holds
NIST's linear regression sets, each as its own .dat file and as a .csv with columns y and x, or y, x1, x2, ...
"""

import argparse
import json
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from race import WORKLOADS, measure, write_table

HERE = Path(__file__).resolve().parent
STATSMODELS = """import sys, pandas, statsmodels.formula.api as smf
file, *names = sys.argv[1:]
frame = pandas.read_csv(file, usecols=names or None, engine="c")
print(smf.ols("y ~ " + " + ".join(frame.columns.drop("y")), frame).fit().summary())"""
FIXEST = """a <- commandArgs(TRUE); library(data.table); library(fixest); setDTthreads(0); setFixest_nthreads(0)
d <- fread(a[1], select = if (length(a) > 1) a[-1])
print(summary(feols(as.formula(paste("y ~", paste(setdiff(names(d), c("y", "g")), collapse = "+"), if ("g" %in% names(d)) "| g")), d, vcov = "iid")))"""
NIST = {"Norris": "x", "Pontius": "poly(x, 2)", "NoInt1": "0 + x", "NoInt2": "0 + x", "Filip": "poly(x, 10)", "Longley": "."}
NIST |= {f"Wampler{index}": "poly(x, 5)" for index in range(1, 6)}


def times(binary, rscript, seed):
    folder = Path(tempfile.gettempdir()) / f"csvreg-race-{seed}"
    folder.mkdir(exist_ok=True)
    (folder / "fit.py").write_text(STATSMODELS)
    (folder / "fit.R").write_text(FIXEST)
    print("| Table | csvreg | Polars + NumPy | pandas + statsmodels | data.table + fixest |")
    for name in ["tall", "precise", "wide", "mixed", "levels"]:
        file, (_, ours, polars, _) = folder / f"{name}.csv", WORKLOADS[name]
        if not file.exists():
            write_table(seed, file)
        names = "y x1 x2 x3 g" if name in ("mixed", "levels") else ""
        commands = [
            f"{binary} {ours.format(file=file)}",
            f"{sys.executable} {HERE / 'peer.py'} {polars.format(file=file)}",
            # statsmodels would write out three million rows of a thousand columns.
            None if name == "levels" else f"{sys.executable} {folder / 'fit.py'} {file} {names}",
            f"{rscript} {folder / 'fit.R'} {file} {names}",
        ]
        runs = [[measure("", command) if command else (math.nan, math.nan) for command in commands] for _ in range(3)]
        print(f"| {name} |", " | ".join("not run" if math.isnan(size) else f"{seconds:.2f} s, {size:.0f} MiB" for seconds, size in np.median(runs, axis=0)), "|", flush=True)


def correct_digits(found, certified):
    error = max(abs(own - exact) / (abs(exact) or 1) for own, exact in zip(found, certified, strict=True))
    return -math.log10(max(error, 1e-15))


def digits(binary, folder):
    for name, terms in NIST.items():
        rows = re.findall(r"^\s*B\d+\s+(\S+)\s+(\S+)\s*$", (folder / f"{name}.dat").read_text(), re.MULTILINE)
        command = [binary, "ols", f"y ~ {terms}", folder / f"{name}.csv", "--json"]
        coefficients = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["coefficients"]
        estimates = correct_digits([own["estimate"] for own in coefficients], [float(row[0]) for row in rows])
        errors = correct_digits([own["std_error"] for own in coefficients], [float(row[1]) for row in rows])
        print(f"| {name} | {estimates:.1f} | {errors:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--nist", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.nist:
        digits(args.binary.resolve(), args.nist)
    times(args.binary.resolve(), args.rscript, args.seed)
