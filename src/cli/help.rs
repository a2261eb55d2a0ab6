//! The text around the options in `--help`. The tests run every example, in `testdata/`.

/// The commands in groups, which clap cannot make.
pub const OVERVIEW: &str = "\
{about}

{usage-heading} {usage}

Fit a mean:
  ols        Ordinary least squares, with robust or clustered errors and absorbed effects
  iv         Instrumental variables
  bayes      The posterior, sampled by NUTS

Unequal variance, skew and outliers:
  bptest     Test for unequal variance
  wls        Weight by variances that you know
  fwls       Estimate the variance, then weight by it
  compare    Set those side by side
  quantreg   The median, or any other quantile
  rlm        Down-weight outliers

Other outcomes:
  logit      Yes or no
  probit     The same with the probit link
  poisson    Counts and rates
  glm        Any of those, or positive amounts

Before and after a fit:
  columns    How a file is read, and what each column holds
  predict    Predictions and intervals from a saved model
  table      One table from the --json of several fits

About csvreg:
  completions, man, schema, help

Options:
{options}{after-help}";

pub const MAIN: &str = "\
Exit status: 0 a result; 1 the data or model cannot give one; 2 a wrong command line.

Examples:
  csvreg columns homes.csv
  csvreg ols 'price ~ size + district' homes.csv
  csvreg fwls 'price ~ size + district' homes.csv --save model.json
  csvreg predict model.json --at 'size=120,district=centre'";

macro_rules! with_formulas {
    ($examples:literal) => {
        concat!(
            "\
Formulas:
  y ~ a + b      two terms and an intercept; - 1 removes the intercept
  y ~ . - id     every other column but id
  y ~ a * b      a, b and their interaction a:b
  y ~ x + x^2    a square; also poly(x, 3), the spline ns(x, 4), log(x), scale(x), I(a / b)
  y ~ C(year)    numbers as categories; C(g, ref=\"b\") sets the reference level
  y ~ x | a + b  an intercept for each level of a and of b, absorbed
  y ~ lag(x)     a lag, with --time and --panel; also lag(x, 0:3), diff(x) and month(date)
  `unit price`   a name with spaces or signs

Examples:
",
            $examples
        )
    };
}

pub const OLS: &str = with_formulas!(
    "  csvreg ols 'price ~ size + district' homes.csv
  csvreg ols 'log(price) ~ log(size) + age' homes.csv --cov hc3 --explain
  csvreg ols 'price ~ size' homes.csv --where 'age < 40' --by district --format csv
  cat homes.csv | csvreg ols 'price ~ size + age' --hypothesis 'age = 0' --json
  csvreg ols 'price ~ size + district' homes.csv --anova --means district
  csvreg ols 'price ~ size' homes.csv --and '. ~ ns(size, 3)' --and '. ~ . + age' --cv 10
  csvreg ols 'log(wage) ~ tenure | worker + year' wages.csv --cluster worker"
);

pub const WLS: &str = with_formulas!(
    "  csvreg wls 'price ~ size' homes.csv --weights '1 / size^2'
  csvreg wls 'price ~ size' homes.csv --sd '0.4 * size' --fixed-scale"
);

pub const FWLS: &str = with_formulas!(
    "  csvreg fwls 'price ~ size + district' homes.csv --plot -
  csvreg fwls 'price ~ size' homes.csv --variance 'log(size)' --save model.json
  csvreg fwls 'price ~ size' homes.csv --method groups --variance district"
);

pub const RLM: &str = with_formulas!(
    "  csvreg rlm 'price ~ size + age' homes.csv
  csvreg rlm 'price ~ size' homes.csv --norm bisquare --augment rows.csv"
);

pub const QUANTREG: &str = with_formulas!(
    "  csvreg quantreg 'price ~ size + district' homes.csv
  csvreg quantreg 'price ~ size' homes.csv --quantile 0.1,0.5,0.9 --plot fan.svg --save model.json"
);

pub const IV: &str = with_formulas!(
    "  csvreg iv 'log(wage) ~ tenure | hours ~ overtime' wages.csv
  csvreg iv 'log(wage) ~ tenure | worker + year | hours ~ overtime' wages.csv --cluster worker"
);

pub const LOGIT: &str = with_formulas!(
    "  csvreg logit 'promoted ~ tenure + trained' wages.csv --cluster worker --effects
  csvreg logit 'absences ~ tenure' wages.csv --trials 40"
);

pub const PROBIT: &str = with_formulas!("  csvreg probit 'promoted ~ tenure + trained' wages.csv --explain");

pub const POISSON: &str = with_formulas!(
    "  csvreg poisson 'absences ~ tenure + offset(log(hours))' wages.csv
  csvreg poisson 'absences ~ tenure | worker + year' wages.csv --cluster worker"
);

pub const GLM: &str = with_formulas!(
    "  csvreg glm 'price ~ log(size) + district' homes.csv --family gamma
  csvreg glm 'promoted ~ tenure' wages.csv --family binomial --link probit"
);

pub const BAYES: &str = with_formulas!(
    "  csvreg bayes 'price ~ size' homes.csv --variance 'log(size)'
  csvreg bayes 'price ~ size' homes.csv --prior 'size=normal(3,1)' --save-draws draws.csv"
);

pub const BPTEST: &str = with_formulas!(
    "  csvreg bptest 'price ~ size + age' homes.csv
  csvreg bptest 'price ~ size + age' homes.csv --test white
  csvreg bptest 'price ~ size' homes.csv --sd size"
);

pub const COMPARE: &str = with_formulas!(
    "  csvreg compare 'price ~ size + age' homes.csv
  csvreg compare 'price ~ size' homes.csv --sd size --plot lines.svg"
);

pub const PREDICT: &str = "\
Examples:
  csvreg fwls 'price ~ size + district' homes.csv --save model.json
  csvreg predict model.json homes.csv
  csvreg predict model.json --at 'size=60,district=centre' --at 'size=200,district=hills' --json
  csvreg ols 'log(price) ~ size' homes.csv --save - | csvreg predict - --at size=90 --original-scale";

pub const TABLE: &str = "\
Examples:
  csvreg ols 'promoted ~ tenure + trained' wages.csv --cov hc1 --json > line.json
  csvreg logit 'promoted ~ tenure + trained' wages.csv --json > logit.json
  csvreg table line.json logit.json --drop Intercept --format latex";

pub const COLUMNS: &str = "\
Examples:
  csvreg columns homes.csv
  csvreg columns homes.csv --json";

pub const COMPLETIONS: &str = "\
Examples:
  csvreg completions bash > csvreg.bash";

pub const MAN: &str = "\
Examples:
  csvreg man > csvreg.1";

pub const SCHEMA: &str = "\
Examples:
  csvreg schema fit > fit.schema.json";
