//! The text around the options in `--help`. The tests run every example, in `testdata/`.

pub const SHORT: &str = "--help lists every option, with examples.";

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
  y ~ x + x^2    a square; also poly(x, 3) for plain powers, log(x), sqrt(x), scale(x), I(a / b)
  y ~ C(year)    numbers as categories; C(g, ref=\"b\") sets the reference level
  y ~ x | a + b  an intercept for each level of a and of b, absorbed
  `unit price`   a name with spaces or signs

Examples:
",
            $examples
        )
    };
}

pub(super) use with_formulas;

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
