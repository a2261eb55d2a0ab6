//! Weighted least squares straight from the textbook, on the columns as written, in 400-digit arithmetic.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::{Add, Div, Mul, Sub};

use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed, ToPrimitive};

/// The binary places of a [`Wide`].
const PLACES: u32 = 1400;
/// Half of the places are lost to rounding before a number is taken for zero.
const NEGLIGIBLE_BITS: u64 = PLACES as u64 / 2;

/// A fixed-point number.
#[derive(Clone, Default)]
pub struct Wide(BigInt);

impl From<f64> for Wide {
    fn from(value: f64) -> Self {
        const EXACT: i32 = 200;
        Self(BigInt::from_f64(value * 2_f64.powi(EXACT)).unwrap() << (PLACES - EXACT as u32))
    }
}

impl Wide {
    pub fn rounded(&self) -> f64 {
        const KEPT: i32 = 400;
        (&self.0 >> (PLACES - KEPT as u32)).to_f64().unwrap() / 2_f64.powi(KEPT)
    }

    pub fn is_zero(&self) -> bool {
        self.0.abs().bits() < NEGLIGIBLE_BITS
    }
}

impl Add for &Wide {
    type Output = Wide;
    fn add(self, other: Self) -> Wide {
        Wide(&self.0 + &other.0)
    }
}

impl Sub for &Wide {
    type Output = Wide;
    fn sub(self, other: Self) -> Wide {
        Wide(&self.0 - &other.0)
    }
}

impl Mul for &Wide {
    type Output = Wide;
    fn mul(self, other: Self) -> Wide {
        Wide((&self.0 * &other.0) >> PLACES)
    }
}

impl Div for &Wide {
    type Output = Wide;
    fn div(self, other: Self) -> Wide {
        Wide((&self.0 << PLACES) / &other.0)
    }
}

impl Sum for Wide {
    fn sum<Terms: Iterator<Item = Self>>(terms: Terms) -> Self {
        Self(terms.map(|term| term.0).sum())
    }
}

/// The entries of a vector that are not zero.
pub type Sparse = Vec<(usize, Wide)>;
type Matrix = Vec<Vec<Wide>>;

pub struct Row {
    pub x: Sparse,
    pub y: Wide,
    /// The square root of the weight.
    pub root: Wide,
    pub cluster: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Errors {
    Classical,
    /// HC0 to HC3.
    White(u8),
    NeweyWest(usize),
    Clustered,
}

fn zeros(size: usize) -> Matrix {
    vec![vec![Wide::default(); size]; size]
}

fn scaled(vector: &Sparse, factor: &Wide) -> Sparse {
    vector.iter().map(|(index, value)| (*index, value * factor)).collect()
}

fn dot(sparse: &Sparse, dense: &[Wide]) -> Wide {
    sparse.iter().map(|(index, value)| value * &dense[*index]).sum()
}

fn times(matrix: &Matrix, vector: &Sparse) -> Vec<Wide> {
    matrix.iter().map(|row| dot(vector, row)).collect()
}

fn add_outer(matrix: &mut Matrix, left: &Sparse, right: &Sparse) {
    for (i, a) in left {
        for (j, b) in right {
            matrix[*i][*j].0 += (a * b).0;
        }
    }
}

/// A generalized inverse of a positive semi-definite matrix, and its rank, by the sweep operator.
fn invert(mut matrix: Matrix) -> (Matrix, usize) {
    let size = matrix.len();
    let mut swept = vec![false; size];
    for k in 0..size {
        let pivot = matrix[k][k].clone();
        if pivot.is_zero() {
            continue;
        }
        swept[k] = true;
        matrix[k][k] = 1.0.into();
        let row: Vec<_> = matrix[k].iter().map(|value| value / &pivot).collect();
        for other in matrix.iter_mut().enumerate().filter(|entry| entry.0 != k).map(|entry| entry.1) {
            let factor = std::mem::take(&mut other[k]);
            other.iter_mut().zip(&row).for_each(|(value, above)| value.0 -= (&factor * above).0);
        }
        matrix[k] = row;
    }
    let entry = |i: usize, j: usize| if swept[i] && swept[j] { matrix[i][j].clone() } else { Wide::default() };
    (Vec::from_fn(size, |i| Vec::from_fn(size, |j| entry(i, j))), swept.iter().filter(|&&is_swept| is_swept).count())
}

pub struct Fit {
    /// With x and y times the root of the weight.
    rows: Vec<Row>,
    bread: Matrix,
    pub rank: usize,
    pub estimates: Vec<Wide>,
    residuals: Vec<Wide>,
}

/// The covariance of the estimates, and the rows of leverage 1 that it says nothing about, each times the bread.
pub struct Covariance {
    matrix: Matrix,
    undetermined: Vec<Vec<Wide>>,
}

impl Fit {
    pub fn new(columns: usize, rows: Vec<Row>) -> Self {
        let rows: Vec<_> =
            rows.into_iter().map(|row| Row { x: scaled(&row.x, &row.root), y: &row.y * &row.root, ..row }).collect();
        let mut gram = zeros(columns);
        rows.iter().for_each(|row| add_outer(&mut gram, &row.x, &row.x));
        let (bread, rank) = invert(gram);
        let mut fit = Self { rows, bread, rank, estimates: Vec::new(), residuals: Vec::new() };
        (fit.estimates, fit.residuals) = fit.regress(|row| &row.y);
        fit
    }

    fn regress(&self, response: impl Fn(&Row) -> &Wide) -> (Vec<Wide>, Vec<Wide>) {
        let mut products = vec![Wide::default(); self.bread.len()];
        for row in &self.rows {
            row.x.iter().for_each(|(column, value)| products[*column].0 += (value * response(row)).0);
        }
        let estimates = times(&self.bread, &products.into_iter().enumerate().collect());
        let residuals = self.rows.iter().map(|row| response(row) - &dot(&row.x, &estimates)).collect();
        (estimates, residuals)
    }

    fn variance(&self) -> Wide {
        &self.residuals.iter().map(|e| e * e).sum::<Wide>() / &((self.rows.len() - self.rank) as f64).into()
    }

    pub fn sigma(&self) -> f64 {
        self.variance().rounded().sqrt()
    }

    /// That all coefficients are zero, but for those that make a constant.
    pub fn overall_restrictions(&self) -> Vec<Sparse> {
        let (constant, misses) = self.regress(|row| &row.root);
        let columns = 0..self.bread.len();
        let pivot =
            columns.clone().find(|&column| !constant[column].is_zero()).filter(|_| misses.iter().all(Wide::is_zero));
        let restriction = |column: usize| {
            let share = pivot.map(|pivot| (pivot, &Wide::default() - &(&constant[column] / &constant[pivot])));
            [(column, 1.0.into())].into_iter().chain(share).collect()
        };
        columns.filter(|&column| Some(column) != pivot).map(restriction).collect()
    }

    pub fn covariance(&self, errors: Errors) -> Covariance {
        let size = self.bread.len();
        let n = self.rows.len() as f64;
        let df = n - self.rank as f64;
        let scores: Vec<_> = self.rows.iter().zip(&self.residuals).map(|(row, e)| scaled(&row.x, e)).collect();
        let mut meat = zeros(size);
        let mut undetermined = Vec::new();
        let mut factor = 1.0;
        match errors {
            Errors::Classical => {
                let variance = self.variance();
                self.rows.iter().for_each(|row| add_outer(&mut meat, &scaled(&row.x, &variance), &row.x));
            }
            Errors::White(kind @ (0 | 1)) => {
                scores.iter().for_each(|score| add_outer(&mut meat, score, score));
                factor = if kind == 1 { n / df } else { 1.0 };
            }
            Errors::White(kind) => {
                for (row, score) in self.rows.iter().zip(&scores) {
                    let leverage = row.x.iter().map(|(column, value)| value * &dot(&row.x, &self.bread[*column])).sum();
                    let slack = &Wide::from(1.0) - &leverage;
                    if slack.is_zero() {
                        undetermined.push(times(&self.bread, &row.x));
                        continue;
                    }
                    let divisor = if kind == 2 { slack } else { &slack * &slack };
                    add_outer(&mut meat, &scaled(score, &(&Wide::from(1.0) / &divisor)), score);
                }
            }
            Errors::NeweyWest(lags) => {
                for (i, score) in scores.iter().enumerate() {
                    for (j, other) in scores.iter().enumerate().take(i + lags + 1).skip(i.saturating_sub(lags)) {
                        add_outer(&mut meat, &scaled(score, &((lags + 1 - i.abs_diff(j)) as f64).into()), other);
                    }
                }
                factor = n / df / (lags + 1) as f64;
            }
            Errors::Clustered => {
                let mut sums = BTreeMap::<usize, BTreeMap<usize, Wide>>::new();
                for (row, score) in self.rows.iter().zip(scores) {
                    score.into_iter().for_each(|(column, value)| {
                        sums.entry(row.cluster).or_default().entry(column).or_default().0 += value.0
                    });
                }
                let clusters = sums.len() as f64;
                sums.into_values().map(Vec::from_iter).for_each(|sum| add_outer(&mut meat, &sum, &sum));
                factor = clusters / (clusters - 1.0) * (n - 1.0) / df;
            }
        }
        let bread_rows: Vec<Sparse> = self.bread.iter().map(|row| row.iter().cloned().enumerate().collect()).collect();
        let row = |left: &Sparse| {
            times(&self.bread, &scaled(&times(&meat, left).into_iter().enumerate().collect(), &factor.into()))
        };
        Covariance { matrix: bread_rows.iter().map(row).collect(), undetermined }
    }

    /// The Wald test that each of `restrictions` is zero, over their number; `None` if their covariance is singular.
    pub fn f(&self, covariance: &Covariance, restrictions: &[Sparse]) -> Option<f64> {
        if restrictions.iter().any(|restriction| covariance.is_undetermined(restriction)) {
            return None;
        }
        let row = |left: &Sparse| {
            let product = times(&covariance.matrix, left);
            restrictions.iter().map(|right| dot(right, &product)).collect()
        };
        let (inverse, rank) = invert(restrictions.iter().map(row).collect());
        let gaps: Sparse =
            restrictions.iter().map(|restriction| dot(restriction, &self.estimates)).enumerate().collect();
        (rank == restrictions.len() && rank > 0).then(|| dot(&gaps, &times(&inverse, &gaps)).rounded() / rank as f64)
    }
}

impl Covariance {
    fn is_undetermined(&self, restriction: &Sparse) -> bool {
        self.undetermined.iter().any(|row| !dot(restriction, row).is_zero())
    }

    /// `None` if it is zero, or depends on a row of leverage 1.
    pub fn standard_error(&self, column: usize) -> Option<f64> {
        let variance = &self.matrix[column][column];
        (!variance.is_zero() && !self.is_undetermined(&vec![(column, 1.0.into())])).then(|| variance.rounded().sqrt())
    }
}
