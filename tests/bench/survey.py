"""Times every command, covariance, method and format, on several shapes and sizes of table.

    python survey.py BINARY [--rows 100 100000 10000000] [-k TEXT]

Prints the best of three runs in milliseconds, and the peak memory of the largest. Needs NumPy, Polars and
GNU time. The tables stay in the temporary folder.
"""

import argparse
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from race import measure, words

FOLDER = Path(tempfile.gettempdir()) / "csvreg-survey"
PLAIN = "'y ~ x1 + x2 + x3'"
CASES = [
    *[("plain", f"ols {PLAIN} --cov {cov}") for cov in ["nonrobust", "hc0", "hc1", "hc2", "hc3", "hac"]],
    *[("plain", f"ols {PLAIN} --format {form}") for form in ["r", "json", "csv", "markdown", "latex", "html"]],
    *[("plain", f"ols {PLAIN} --plot {plot}") for plot in ["-", "{out}.svg", "{out}.png"]],
    *[("plain", f"ols {PLAIN} {option}") for option in ["--explain", "--cluster store", "--hypothesis 'x1 = x2'", "--where 'x1 > 5'", "--save {out}.model", "--augment /dev/null"]],
    ("plain", "predict {out}.model"),
    ("plain", "predict {out}.model --json"),
    ("plain", f"wls {PLAIN} --sd x1"),
    *[("plain", f"fwls {PLAIN} --method {method}") for method in ["ml", "log-resid", "abs-resid --variance x1", "groups --variance g"]],
    *[("plain", f"rlm {PLAIN} --norm {norm}") for norm in ["huber", "bisquare"]],
    *[("plain", f"bptest {PLAIN} --test {test}") for test in ["koenker", "original", "white"]],
    ("plain", f"compare {PLAIN} --sd x1"),
    ("plain", f"bayes {PLAIN}"),
    ("plain", "columns"),
    ("plain", "ols 'log(y) ~ log(x1) + poly(x2, 3)'"),
    ("plain", "ols 'y ~ x1 * x2 * g'"),
    ("plain", "ols 'y ~ x1 + x2 + I(x1 + x2)'"),
    *[("plain", f"ols 'y ~ x1 + store' {option}") for option in ["", "--cov hc3", "--cluster store", "--cluster week"]],
    *[("plain", f"ols 'y ~ x1 + store + C(week)' {option}") for option in ["", "--cov hc3"]],
    ("plain", "ols 'y ~ x1' --by unit --format csv"),
    ("one", "ols 'y ~ x1'"),
    ("one", "ols 'y ~ x1' --plot {out}.svg"),
    ("integers", "ols 'y ~ .'"),
    ("sparse", "ols 'y ~ c10 + c60 + c110 + c160'"),
    ("text", "ols 'y ~ x1'"),
    ("dates", "ols 'y ~ day'"),
    ("dates", "ols 'y ~ moment'"),
    ("money", "ols 'y ~ x1'"),
    ("scientific", "ols 'y ~ .'"),
    ("gzip", f"ols {PLAIN}"),
]


def write(shape, rows, path):
    rng = np.random.default_rng(9)
    x1, x2, x3 = rng.uniform(1, 10, rows), rng.normal(size=rows), rng.exponential(40, rows)
    frame = pl.DataFrame({"y": 200 + 3 * x1 + x2 + x1 * rng.normal(size=rows), "x1": x1, "x2": x2, "x3": x3})
    options = {"float_precision": 2}
    if shape in ("plain", "gzip"):
        counts = {"g": 4, "store": min(5000, rows // 20), "unit": min(100_000, rows // 10)}
        frame = frame.with_columns(week=rng.integers(min(52, rows // 20), size=rows), **{name: words(rng, rows, count, name[0] + "{}") for name, count in counts.items()})
    elif shape == "one":
        frame = frame.select("y", "x1")
    elif shape == "integers":
        frame = frame.cast(pl.Int64)
    elif shape == "sparse":
        frame = frame.select("y", **{f"c{index}": pl.Series(rng.integers(100, size=rows, dtype=np.int8)) for index in range(199)})
    elif shape == "text":
        frame = frame.with_columns(note=words(rng, rows, 1000, 'Review {}: "fine", they said,\nand left. ' + "Nothing more to add. " * 8))
    elif shape == "dates":
        moments = pl.Series(rng.integers(1_600_000_000, 1_700_000_000, rows) * 1000).cast(pl.Datetime("ms"))
        frame = frame.select("y", day=moments.dt.strftime("%d/%m/%Y"), moment=moments.dt.strftime("%Y-%m-%d %H:%M:%S"))
    elif shape == "money":
        frame = frame.select("x1", y=pl.format("${},{}.50", pl.col("x1").cast(pl.Int64), pl.col("y").cast(pl.Int64)))
    elif shape == "scientific":
        options = {"float_scientific": True}
    frame.write_csv(path, **options)
    if shape == "gzip":
        subprocess.run(f"gzip -1 {path} && mv {path}.gz {path}", shell=True, check=True)


def timed(binary, shape, case, rows):
    path = FOLDER / f"{shape}-{rows}.csv"
    if not path.exists():
        write(shape, rows, path)
    command = f"{binary} {case.format(out=FOLDER / f'out-{rows}')} {shlex.quote(str(path))}"
    return min(measure("", command) for _ in range(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 100_000, 10_000_000])
    parser.add_argument("-k", default="", help="only the cases that hold this text")
    args = parser.parse_args()
    FOLDER.mkdir(exist_ok=True)
    print("".join(f"{rows:>10}" for rows in args.rows), "     MiB")
    for shape, case in CASES:
        if args.k in f"{shape} {case}":
            results = [timed(args.binary.resolve(), shape, case, rows) for rows in args.rows]
            print("".join(f"{1000 * seconds:10.0f}" for seconds, _ in results), f"{results[-1][1]:8.0f}  {shape}: {case}", flush=True)
