//! The words that choose among a module's own enums. Only the command line knows clap.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::fit::{Method, Norm};
use crate::inference::Variant;
use crate::model::ErrorLaw;
use crate::render::Format;
use crate::source::InputFormat;

/// Gives each variant its word and a line of help.
macro_rules! choices {
    ($kind:ty { $($variant:ident $word:literal $help:literal,)* }) => {
        impl ValueEnum for $kind {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),*]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self {
                    $(Self::$variant => PossibleValue::new($word).help($help),)*
                })
            }
        }
    };
}

choices!(Method {
    Ml "ml" "Log variance linear in the terms, by maximum likelihood",
    LogResid "log-resid" "One regression of log squared residuals on the terms",
    AbsResid "abs-resid" "One regression of absolute residuals on the terms",
    Groups "groups" "A variance for each level of one categorical term",
});

choices!(Norm {
    Huber "huber" "Rows beyond 1.345 scales lose weight gradually",
    Bisquare "bisquare" "Rows beyond 4.685 scales lose all their weight",
});

choices!(Variant {
    Koenker "koenker" "Koenker's studentized form, which does not assume normal errors",
    Original "original" "Breusch and Pagan's own form, for normal errors",
    White "white" "Koenker's form with the squares and cross products of the terms added",
});

choices!(ErrorLaw {
    Normal "normal" "Symmetric limits, from Student's t",
    Observed "observed" "Limits from the quantiles of the fit's own standardized residuals",
});

choices!(Format {
    Summary "summary" "The layout of statsmodels",
    R "r" "The layout of R's summary(lm)",
    Json "json" "One object, or with --by one to a line",
    Csv "csv" "The coefficient table",
    Markdown "markdown" "Tables for pasting",
    Latex "latex" "Tables for pasting, with booktabs",
    Html "html" "One self-contained page with the tables, the explanation and the plots",
});

choices!(InputFormat {
    Csv "csv" "Text with any separator",
    Xlsx "xlsx" "An Excel or ODS workbook",
    Parquet "parquet" "Apache Parquet",
    Jsonl "jsonl" "One JSON object to a line",
});

impl Format {
    /// `--json` is short for `--format json`.
    pub(super) fn unless_json(self, is_json: bool) -> Self {
        if is_json { Self::Json } else { self }
    }
}
