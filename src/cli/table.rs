//! Runs `table`.

use super::arguments::TableArgs;
use super::input_options::inputs;
use super::json_input::read_json;
use super::lists::{column_name, split_terms};
use super::output::print_remarks;
use super::show::show;
use crate::analysis::read_table;
use crate::diagnostic::Result;
use crate::render::Style;
use crate::report::{Entry, Outcome, Report};
use crate::runtime::{Progress, Runtime};

impl TableArgs {
    pub fn run(self) -> Result<()> {
        let format = self.format.unless_json(self.json);
        let style = Style::new(format, self.full, self.digits, false)?;
        let reports = inputs(&self.files)?.into_iter().map(|input| Ok((input.name(), read_json(&input)?)));
        let terms =
            |lists: &[String]| lists.iter().flat_map(|list| split_terms(list)).map(column_name).collect::<Vec<_>>();
        let (fits, failures) =
            read_table(&reports.collect::<Result<Vec<_>>>()?, &terms(&self.keep), &terms(&self.drop))?;
        print_remarks("warning", failures);
        let entry = Entry { group: Vec::new(), outcome: Outcome::Done(Report::Table(fits)), explanation: Vec::new() };
        show(&[entry], None, &style, &Runtime::new(None, None, Progress::hidden()))
    }
}
