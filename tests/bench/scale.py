"""How time and memory grow: 5 and 50 million rows through a pipe, with and without spilling, and other spellings.

    python scale.py BINARY [--seed N]

Prints medians of five runs, after one to warm up. Needs what race.py does, and 6 GB in the temporary folder.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from race import measure, numbers

ROWS = 5_000_000
COMMANDS = ["ols 'y ~ .' --cov hc3", "fwls 'y ~ .'", "bptest 'y ~ .'"]
SPELLINGS = {"plain": {}, "semicolons": {"separator": ";", "decimal_comma": True}, "quoted": {"quote_style": "always"}}


def medians(runs):
    # Not in turns: a virtual machine gives idle memory back to its host, and only a long run would pay to regain it.
    return np.array([np.median([measure(*run) for _ in range(6)][1:], axis=0) for run in runs])


def report(binary, seed, folder):
    frame = numbers(np.random.default_rng(seed), 1.2 * ROWS, 10).head(ROWS)
    files = [folder / f"{name}.csv" for name in SPELLINGS]
    for file, options in zip(files, SPELLINGS.values()):
        frame.write_csv(file, float_precision=4, **options)
    seconds = medians([("", f"{binary} ols 'y ~ .' {file}") for file in files])[:, 0]
    per_byte = seconds / [file.stat().st_size for file in files]
    print("time per byte:", ", ".join(f"{name} {own / per_byte[0]:.2f}" for name, own in zip(SPELLINGS, per_byte)))

    long = folder / "long.csv"
    pl.concat([frame] * 10, rechunk=False).write_csv(long, float_precision=4)
    for command in COMMANDS:
        cases = [(files[0], ""), (long, ""), (long, "--memory 256M")]
        short, held, spilled = medians([(f"cat {file} | ", f"{binary} {command} {option}") for file, option in cases])
        print(
            f"{command:24} {short[0]:.2f} s; ten times the rows {held[0]:.2f} s ({held[0] / short[0]:.1f}x); "
            f"spilling {spilled[0]:.2f} s ({spilled[0] / held[0]:.2f}x), {spilled[1]:.0f} MiB",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report(args.binary.resolve(), args.seed, Path(folder))
