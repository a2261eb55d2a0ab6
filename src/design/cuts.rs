//! Which of some collinear columns are cut from the report. The fit is the same whichever they are.

use super::Matrix;
use super::term::Term;
use super::variable::Form;
use crate::numeric::{Combination, Cut, NullSpace, Parameters, Solution, Weight};

impl Matrix {
    /// The coefficients to report for `solution`, whose response had `response_centre` taken off.
    ///
    /// The later column of a dependency is cut, unless that is a level of a factor. Cutting a level would
    /// give a term such as `treated`, in `treated + C(unit)`, a coefficient that only compares two arbitrary
    /// units. So a whole term that the others span goes first, and then a level that `ref=` names.
    pub fn parameters(&self, solution: &Solution, response_centre: f64) -> Parameters {
        let mut null_space = NullSpace::of(solution, &self.centring);
        if !null_space.is_settled() {
            let is_number =
                |cut: &&Cut| self.term_of(cut.column).is_some_and(|term| term.categories().next().is_none());
            for latest in null_space.clone().finish().iter().rev().filter(is_number) {
                null_space.cut(latest.column);
            }
            for term in self.terms.iter().rev() {
                null_space.cut_all_or_none(term.columns.clone());
            }
            for column in self.columns_at_named_references() {
                null_space.cut(column);
            }
        }
        self.parameters_from(null_space, response_centre)
    }

    /// Coefficients with as many cuts as can be in the first of `terms`, then in the second, and so on.
    /// Those that are left in them are what they add to the span of the other terms.
    pub fn parameters_cutting(&self, terms: &[usize], solution: &Solution, response_centre: f64) -> Parameters {
        let mut null_space = NullSpace::of(solution, &self.centring);
        for column in terms.iter().flat_map(|&term| self.terms[term].columns.clone().rev()) {
            null_space.cut(column);
        }
        self.parameters_from(null_space, response_centre)
    }

    fn parameters_from(&self, null_space: NullSpace, response_centre: f64) -> Parameters {
        let taken_off: Combination =
            self.constant.iter().flat_map(|ones| ones.times(Weight::exact(response_centre))).collect();
        Parameters::new(self.layout.columns(), self.centring.clone(), null_space.finish(), taken_off)
    }

    /// The columns in which a category is at the level that its `ref=` names. Those where more are come first.
    fn columns_at_named_references(&self) -> Vec<usize> {
        let is_named = |variable: usize| matches!(self.variables[variable].form, Form::Category { reference: Some(_) });
        let count = |term: &Term, column| {
            term.places(column).filter(|&(factor, level)| level == 0 && is_named(factor.variable)).count()
        };
        let counted =
            self.terms.iter().flat_map(|term| term.columns.clone().map(move |column| (count(term, column), column)));
        let mut named: Vec<_> = counted.filter(|entry| entry.0 > 0).collect();
        named.sort_unstable();
        named.into_iter().rev().map(|entry| entry.1).collect()
    }
}
