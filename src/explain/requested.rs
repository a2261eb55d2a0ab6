//! The outputs that accompany an explanation.

/// What the user has asked for already, and so is not advised to.
#[derive(Clone, Copy)]
pub struct Requested {
    pub plot: bool,
    /// With `--by`, the plot shows the groups' intervals and no residuals.
    pub is_grouped: bool,
    pub model: bool,
    pub rows: bool,
}

impl Requested {
    /// The start of a sentence that sends the reader to the plots of `what`.
    pub(super) fn look_at(self, what: &str) -> String {
        match (self.plot, self.is_grouped) {
            (true, false) => format!("Look at the plots of {what}"),
            (true, true) => format!("Pick one group with --where, and look at the plots of {what}"),
            (false, false) => format!("Look at {what} with --plot"),
            (false, true) => format!("Pick one group with --where, and look at {what} with --plot"),
        }
    }
}
