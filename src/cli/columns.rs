//! Runs `columns`.

use super::arguments::ColumnsArgs;
use super::input_options::inputs;
use super::show::show;
use crate::analysis::describe_columns;
use crate::diagnostic::Result;
use crate::render::Style;
use crate::report::{Entry, Outcome, Report};
use crate::runtime::Progress;

impl ColumnsArgs {
    pub fn run(self) -> Result<()> {
        let runtime = self.machine.runtime(Progress::on_terminal());
        let report = describe_columns(&inputs(&self.files)?, &self.reading.options(), &runtime);
        runtime.progress.finish();
        let entry =
            Entry { group: Vec::new(), outcome: Outcome::Done(Report::Columns(report?)), explanation: Vec::new() };
        let format = self.format.unless_json(self.json);
        let style = Style { format, is_full: true, digits: None, is_quiet: self.machine.quiet };
        show(&[entry], None, &style, &runtime)
    }
}
