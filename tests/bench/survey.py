"""Times every command, covariance, method and format, on several shapes and sizes of table.

    python survey.py BINARY [--rows 100 100000 10000000] [--runs N] [-k TEXT]

Prints the best run in milliseconds, and the peak memory of the largest table. Needs requirements.txt and GNU time.
A spreadsheet is cut at 100,000 rows. The tables stay in the temporary folder.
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
SUFFIXES = {"gzip": "csv.gz", "parquet": "parquet", "jsonl": "jsonl", "xlsx": "xlsx"}
MOST_SHEET_ROWS = 100_000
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
    *[("plain", f"ols 'y ~ x1 * C(week)' {option}") for option in ["--cov hc3", "--anova", "--cluster store"]],
    ("plain", "ols 'y ~ x1' --by unit --format csv"),
    *[("plain", f"ols 'y ~ x1 + x2 * g' {option}") for option in ["", "--anova", "--means g", "--effects", "--cv 10", "--hypothesis 'x1 / x2 = 3'", "--and '. ~ . + x3'"]],
    ("plain", "ols 'y ~ ns(x1, 5) + round(x2, 1)'"),
    ("plain", f"ols {PLAIN} --frequency 'week + 1'"),
    ("plain", f"fwls {PLAIN}"),
    *[("plain", f"quantreg {PLAIN} {option}") for option in ["", "--quantile 0.1,0.5,0.99", "--plot {out}.svg"]],
    *[("plain", f"predict {{out}}.model {option}") for option in ["--score", "--inverse x1", "--errors observed --quantile 0.9"]],
    *[("plain", f"ols {PLAIN} --cluster {option}") for option in ["store,week", "store:week", "store --cov hc2", "store --cov hc3"]],
    *[("plain", f"ols 'y ~ x1 + x2 | unit + store' {option}") for option in ["", "--cluster store"]],
    ("plain", "iv 'y ~ x2 | store | x1 ~ x3' --cluster store"),
    *[("plain", f"{family} 'I(y > 216) ~ x1 + x2 + x3'") for family in ["logit", "probit"]],
    ("plain", "logit 'I(y > 216) ~ x1 + x2 + g' --effects"),
    *[("plain", f"poisson 'week ~ x1 + x2{effects}'") for effects in ["", " | store"]],
    ("plain", f"glm {PLAIN} --family gamma"),
    *[("panel", f"ols 'y ~ lag(x1, 0:2) + diff(x2)' --time day --panel unit {option}") for option in ["", "--cov hac", "--plot {out}.svg"]],
    ("one", "ols 'y ~ x1'"),
    ("one", "ols 'y ~ x1' --plot {out}.svg"),
    ("integers", "ols 'y ~ .'"),
    ("sparse", "ols 'y ~ c10 + c60 + c110 + c160'"),
    ("text", "ols 'y ~ x1'"),
    ("dates", "ols 'y ~ day'"),
    ("dates", "ols 'y ~ moment'"),
    ("dates", "ols 'y ~ month(day) + hour(moment)'"),
    ("money", "ols 'y ~ x1'"),
    ("scientific", "ols 'y ~ .'"),
    *[(shape, f"ols {PLAIN}") for shape in SUFFIXES],
]


def write(shape, rows, path):
    rng = np.random.default_rng(9)
    x1, x2, x3 = rng.uniform(1, 10, rows), rng.normal(size=rows), rng.exponential(40, rows)
    frame = pl.DataFrame({"y": 200 + 3 * x1 + x2 + x1 * rng.normal(size=rows), "x1": x1, "x2": x2, "x3": x3})
    options = {"float_precision": 2}
    if shape == "plain" or shape in SUFFIXES:
        counts = {"g": 4, "store": min(5000, rows // 20), "unit": min(100_000, rows // 10)}
        frame = frame.with_columns(week=rng.integers(min(52, rows // 20), size=rows), **{name: words(rng, rows, count, name[0] + "{}") for name, count in counts.items()})
    elif shape == "panel":
        unit, day = np.divmod(rng.permutation(rows), 50)
        frame = frame.with_columns(unit=unit, day=day)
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
    if shape == "parquet":
        frame.write_parquet(path)
    elif shape == "jsonl":
        frame.with_columns(pl.selectors.float().round(2)).write_ndjson(path)
    elif shape == "xlsx":
        frame.head(MOST_SHEET_ROWS).write_excel(path)
    elif shape == "gzip":
        frame.write_csv(path.with_suffix(""), **options)
        subprocess.run(["gzip", "-1", path.with_suffix("")], check=True)
    else:
        frame.write_csv(path, **options)


def timed(binary, shape, case, rows, runs):
    path = FOLDER / f"{shape}-{rows}.{SUFFIXES.get(shape, 'csv')}"
    if not path.exists():
        write(shape, rows, path)
    command = f"{binary} {case.format(out=FOLDER / f'out-{rows}')} {shlex.quote(str(path))}"
    return min(measure("", command) for _ in range(runs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 100_000, 10_000_000])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("-k", default="", help="only the cases that hold this text")
    args = parser.parse_args()
    FOLDER.mkdir(exist_ok=True)
    print("".join(f"{rows:>10}" for rows in args.rows), "     MiB")
    for shape, case in CASES:
        if args.k in f"{shape} {case}":
            results = [timed(args.binary.resolve(), shape, case, rows, args.runs) for rows in args.rows]
            print("".join(f"{1000 * seconds:10.0f}" for seconds, _ in results), f"{results[-1][1]:8.0f}  {shape}: {case}", flush=True)
