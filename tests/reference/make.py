"""Writes testdata/panel.csv and testdata/reference.jsonl, the values that tests/cli/reference.rs holds csvreg to.

    python3 tests/reference/make.py

Needs statsmodels and arviz, and R with sandwich, lmtest, nlme, car, quantreg, fixest, estimatr and jsonlite.
"""

import json
import subprocess
from pathlib import Path

import arviz
import mpmath
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.stats.diagnostic import het_breuschpagan
from statsmodels.stats.stattools import durbin_watson, jarque_bera, omni_normtest

HERE = Path(__file__).resolve().parent
DATA = HERE.parent.parent / "testdata"
# Small tables are always solved in extended precision. A test in src/design/least_squares.rs checks that this many copies are not.
COPIES = 25


def panel():
    rng, n = np.random.default_rng(3), 600
    store = rng.integers(12, size=n)
    frame = pd.DataFrame({
        "x": rng.uniform(1, 10, n).round(2),
        "z": rng.uniform(200, 260, n).round(1),
        "g": rng.choice(["a", "b", "c"], n),
        "h": rng.choice(["no", "yes"], n),
        "store": [f"s{own:02}" for own in store],
        "chain": [f"c{own // 4}" for own in store],
        "area": 100 + 7 * store**2,
        "week": [f"w{own}" for own in rng.integers(9, size=n)],
        "firm": rng.integers(70, size=n),
    })
    noise = rng.standard_t(6, n) * frame.x**0.8
    return frame.assign(y=(3 + 2 * frame.x + 0.1 * frame.z + store + 2 * (frame.g == "b") + noise).round(3))


def coefficients(fit, order):
    table = zip(fit.params[order], fit.bse[order], fit.pvalues[order], fit.conf_int().loc[order, 0])
    return [dict(zip(["estimate", "std_error", "p_value", "ci_low"], row)) for row in table]


def estimates(fit):
    return [{"estimate": b, "std_error": s} for b, s in zip(fit.params, fit.bse)]


def summary(fit, order):
    e = np.asarray(fit.wresid)
    bera, _, skew, kurtosis = jarque_bera(e)
    figures = dict(zip(["min", "q1", "median", "q3", "max"], np.quantile(e, [0, 0.25, 0.5, 0.75, 1])))
    figures |= {"skew": skew, "kurtosis": kurtosis, "jarque_bera": bera, "omnibus": omni_normtest(e)[0], "durbin_watson": durbin_watson(e)}
    return {
        "coefficients": coefficients(fit, order), "r_squared": fit.rsquared, "adj_r_squared": fit.rsquared_adj, "f": fit.fvalue,
        "f_p_value": fit.f_pvalue, "log_likelihood": fit.llf, "aic": fit.aic, "bic": fit.bic, "condition_number": fit.condition_number,
        "residuals": figures,
    }


def statsmodels_cases(d):
    stores = [f"store[T.s{own:02}]" for own in range(1, 12)]
    for formula, order in [
        ("y ~ x + z", ["Intercept", "x", "z"]),
        ("y ~ 0 + x + z", ["x", "z"]),
        ("y ~ 0 + g + x", ["g[a]", "g[b]", "g[c]", "x"]),
        ("y ~ z + store", ["Intercept", "z", *stores]),
    ]:
        ols, wls = smf.ols(formula, d).fit(), smf.wls(formula, d, weights=1 / d.x**2).fit()
        tested = sm.add_constant(ols.model.exog) if ols.k_constant == 0 else ols.model.exog
        u = np.asarray(wls.wresid) ** 2
        yield ["ols", formula, "panel.csv"], summary(ols, order), 1e-8
        yield ["wls", formula, "panel.csv", "--sd=x"], summary(wls, order) | {
            "breusch_pagan": {"statistic": len(u) * sm.OLS(u, tested).fit().rsquared}}, 1e-8
    ols = smf.ols("y ~ x + z", d).fit()
    yield ["ols", "y ~ x + z", "panel.csv"], {"breusch_pagan": {"statistic": het_breuschpagan(ols.resid, ols.model.exog)[0]}}, 1e-9
    test = smf.ols("y ~ x + z", d).fit(cov_type="HC3", use_t=True).f_test("x = 2, Intercept + 230*z = 30")
    yield ["ols", "y ~ x + z", "panel.csv", "--cov=hc3", "--hypothesis=x = 2, Intercept + 230*z = 30"], {
        "hypothesis": {"f": float(test.fvalue), "p_value": float(test.pvalue)}}, 1e-8


def estimator_cases(d, copies):
    """rlm and the two-step methods of fwls, on the file named so many times over."""
    d = pd.concat([d] * copies, ignore_index=True)
    formula, order = "y ~ x + z", ["Intercept", "x", "z"]
    files = ["panel.csv"] * copies
    tight = {"tol": 1e-14, "maxiter": 500, "conv": "coefs"}
    huber = smf.rlm(formula, d).fit(**tight)
    bisquare = smf.rlm(formula, d, M=sm.robust.norms.TukeyBiweight()).fit(start_params=huber.params, **tight)
    for norm, fit in [("huber", huber), ("bisquare", bisquare)]:
        yield ["rlm", formula, *files, "--norm", norm], {"coefficients": estimates(fit), "sigma": fit.scale}, 1e-6

    ols = smf.ols(formula, d).fit()
    fitted = sm.add_constant(ols.fittedvalues)
    logs = sm.OLS(np.log(ols.resid**2), fitted).fit()
    sizes = sm.OLS(ols.resid.abs(), fitted).fit()
    variances = ols.resid.groupby(d.g).agg(lambda e: ((e - e.mean()) ** 2).sum() / (len(e) - len(order)))
    for options, weights, variance in [
        (["--method=log-resid"], np.exp(-logs.fittedvalues), estimates(logs)),
        (["--method=abs-resid"], sizes.fittedvalues**-2, estimates(sizes)),
        (["--method=groups", "--variance=g"], 1 / d.g.map(variances), [{"estimate": value} for value in variances]),
    ]:
        expect = summary(smf.wls(formula, d, weights=weights).fit(), order) | {"variance": {"coefficients": variance}}
        yield ["fwls", formula, *files, "--cov=nonrobust", *options], expect, 1e-8


def exact_polynomial(d, degree):
    """Least squares on the exact powers of the very same doubles, in 120 digits."""
    mpmath.mp.dps = 120
    X = mpmath.matrix([[mpmath.mpf(z) ** power for power in range(degree + 1)] for z in d.z])
    estimates = mpmath.lu_solve(X.T * X, X.T * mpmath.matrix(list(d.y)))
    return ["ols", f"y ~ poly(z, {degree})", "panel.csv"], {"coefficients": [{"estimate": float(b)} for b in estimates]}, 1e-10


def convergence():
    """Fixed draws with ArviZ's diagnostics: mixed, sticky with ties, and apart with an odd length."""
    rng = np.random.default_rng(5)
    sticky = np.zeros((4, 120))
    for draw in range(1, 120):
        sticky[:, draw] = 0.85 * sticky[:, draw - 1] + rng.normal(size=4)
    for draws in [rng.standard_t(3, (4, 100)).round(4), sticky.round(1), (rng.normal(size=(3, 75)) * [[1], [1], [3]] + [[0], [1], [0]]).round(4)]:
        figures = [arviz.rhat(draws), arviz.ess(draws, method="bulk"), arviz.ess(draws, method="tail"), arviz.mcse(draws)]
        yield {"draws": draws.tolist(), "figures": [float(np.squeeze(figure)) for figure in figures]}


def tails():
    """F and t tail probabilities by mpmath, far beyond where double-precision libraries hold up."""
    mpmath.mp.dps = 50
    for f, above, below in [(0.3, 1, 1), (4, 1, 5), (900, 1, 48), (3.84, 1, 1e4), (3.84, 1, 1e7), (0.01, 1, 5e9), (60, 1, 5e9), (2.5, 7, 30), (1.1, 300, 1e5), (0.9, 2000, 3e6)]:
        a, b = mpmath.mpf(below) / 2, mpmath.mpf(above) / 2
        y = above * mpmath.mpf(f) / (below + above * mpmath.mpf(f))
        lower = y**b * (1 - y) ** a / (b * mpmath.beta(a, b)) * mpmath.hyp2f1(a + b, 1, b + 1, y, maxterms=10**6)
        yield [f, above, below, float(1 - lower)]


d = panel()
d.to_csv(DATA / "panel.csv", index=False)
from_statsmodels = [*statsmodels_cases(d), *estimator_cases(d, 1), *estimator_cases(d, COPIES)]
cases = [("statsmodels", case) for case in from_statsmodels] + [("mpmath", exact_polynomial(d, 6))]
lines = [json.dumps({"peer": peer, "args": args, "tolerance": tolerance, "expect": expect}) + "\n" for peer, (args, expect, tolerance) in cases]
from_r = subprocess.run(["Rscript", HERE / "make.R", str(COPIES)], cwd=DATA, check=True, stdout=subprocess.PIPE, text=True).stdout
(DATA / "reference.jsonl").write_text("".join(lines) + from_r)
(DATA / "convergence.json").write_text(json.dumps(list(convergence())) + "\n")
(DATA / "tails.json").write_text(json.dumps(list(tails())) + "\n")
