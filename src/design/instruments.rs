//! A model's columns together with its instruments, centred so that none takes on the role of another.

use std::ops::Range;
use std::sync::Arc;

use super::Matrix;
use super::spread::Spread;
use crate::numeric::Combination;

/// The instruments of a sample.
#[derive(Clone)]
pub struct Instruments {
    /// The sample's columns, and after them the instruments'.
    pub matrix: Arc<Matrix>,
    /// The last of the sample's columns.
    pub endogenous: Range<usize>,
}

impl Instruments {
    /// Centres `joint`, whose bases have these `spreads`. Centring adds other columns to a product, and those must
    /// be exogenous or of its own role. The numbers of a product where they are not lose their centres.
    pub(super) fn new(mut joint: Matrix, endogenous: Range<usize>, spreads: &mut [Spread]) -> Self {
        let role = |column: usize| (column >= endogenous.start, column >= endogenous.end);
        let mixes_roles = |(column, parts): &&(usize, Combination)| {
            parts.entries().any(|(part, _)| part >= endogenous.start && role(part) != role(*column))
        };
        while let Some((column, _)) = joint.clone().centre_terms(spreads).iter().find(mixes_roles) {
            for power in joint.product_in(*column).iter().flat_map(|product| &product.powers) {
                spreads[power.base].give_up_centre();
            }
        }
        joint.store(|_, _| false);
        joint.centre_by_form(spreads);
        Self { matrix: Arc::new(joint), endogenous }
    }
}
