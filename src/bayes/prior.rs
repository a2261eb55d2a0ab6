//! The priors that can be put on a parameter.

use std::fmt;
use std::str::FromStr;

use crate::diagnostic::{Error, quoted};

/// A Cauchy is Student's t with one degree of freedom. Scales, rates and `df` are above zero.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Distribution {
    Normal { location: f64, scale: f64 },
    StudentT { df: f64, location: f64, scale: f64 },
    Exponential { rate: f64 },
}

/// `NAME=DIST`, where the name `*` is every coefficient of the mean.
#[derive(Debug, Clone, PartialEq)]
pub struct Prior {
    pub name: String,
    pub distribution: Distribution,
}

impl Distribution {
    /// The log density up to a constant, and its derivative.
    pub fn log_density(self, value: f64) -> (f64, f64) {
        match self {
            Self::Normal { location, scale } => {
                (-0.5 * ((value - location) / scale).powi(2), (location - value) * self.precision(value))
            }
            Self::StudentT { df, location, scale } => (
                -0.5 * (df + 1.0) * (((value - location) / scale).powi(2) / df).ln_1p(),
                (location - value) * self.precision(value),
            ),
            Self::Exponential { rate } => (-rate * value, -rate),
        }
    }

    /// The centre, or for an exponential the mean.
    pub fn typical(self) -> f64 {
        match self {
            Self::Normal { location, .. } | Self::StudentT { location, .. } => location,
            Self::Exponential { rate } => rate.recip(),
        }
    }

    /// That of the normal with the same centre and the same slope at `value`; never negative.
    pub fn precision(self, value: f64) -> f64 {
        match self {
            Self::Normal { scale, .. } => scale.powi(-2),
            Self::StudentT { df, location, scale } => (df + 1.0) / (df * scale * scale + (value - location).powi(2)),
            Self::Exponential { .. } => 0.0,
        }
    }
}

impl FromStr for Prior {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = || {
            Error::usage(format!("{} is not a prior", quoted(text)))
                .help("write NAME=normal(m,s), student_t(df,m,s), cauchy(m,s) or exponential(rate), with s, df and rate above zero")
        };
        let (name, call) = text.rsplit_once(['=', '~']).ok_or_else(refuse)?;
        let (family, arguments) =
            call.trim().strip_suffix(')').and_then(|call| call.split_once('(')).ok_or_else(refuse)?;
        let number = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
        let numbers: Vec<_> = arguments.split(',').map(number).collect::<Option<_>>().ok_or_else(refuse)?;
        let distribution = match (family.trim().to_ascii_lowercase().as_str(), &numbers[..]) {
            ("normal", &[location, scale]) if scale > 0.0 => Distribution::Normal { location, scale },
            ("student_t", &[df, location, scale]) if df > 0.0 && scale > 0.0 => {
                Distribution::StudentT { df, location, scale }
            }
            ("cauchy", &[location, scale]) if scale > 0.0 => Distribution::StudentT { df: 1.0, location, scale },
            ("exponential", &[rate]) if rate > 0.0 => Distribution::Exponential { rate },
            _ => return Err(refuse()),
        };
        Ok(Self { name: name.trim().to_owned(), distribution })
    }
}

impl fmt::Display for Prior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ~ ", self.name)?;
        match self.distribution {
            Distribution::Normal { location, scale } => write!(f, "normal({location}, {scale})"),
            Distribution::StudentT { df: 1.0, location, scale } => write!(f, "cauchy({location}, {scale})"),
            Distribution::StudentT { df, location, scale } => write!(f, "student_t({df}, {location}, {scale})"),
            Distribution::Exponential { rate } => write!(f, "exponential({rate})"),
        }
    }
}
