//! The command line: arguments to a validated request, and its results to their places.

mod arguments;
mod artifacts;
mod choices;
mod columns;
mod estimators;
mod families;
mod generated;
mod help;
mod input_options;
mod job;
mod json_input;
mod lists;
mod options;
mod output;
mod predicting;
mod request;
mod show;
mod table;
mod tips;
mod typed_rows;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;

use crate::diagnostic::{Cause, Error, Result};
use arguments::{Arguments, Command};

/// Runs csvreg with these arguments, the first of which is the program's name.
///
/// The exit code is 0 for a result, 1 if the data or model cannot give one, and 2 for a wrong command line.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> ExitCode {
    let outcome = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => dispatch(arguments.command),
        Err(help) if !help.use_stderr() => {
            let printed = help.print().and_then(|()| std::io::stdout().flush());
            printed.context("cannot write to standard output").map_err(Error::from)
        }
        Err(error) => {
            let error = tips::improve(error);
            // There is nowhere left to report a failure to print.
            let _ = error.print();
            return ExitCode::from(error.exit_code() as u8);
        }
    };
    match outcome {
        Err(error) if error.cause() != Cause::ClosedPipe => {
            let _ = writeln!(std::io::stderr(), "error: {error}");
            ExitCode::from(if error.cause() == Cause::Usage { 2 } else { 1 })
        }
        _ => ExitCode::SUCCESS,
    }
}

fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Estimate(command) => command.job()?.run(),
        Command::Bayes(arguments) => arguments.job()?.run(),
        Command::Bptest(arguments) => arguments.job()?.run(),
        Command::Compare(arguments) => arguments.job()?.run(),
        Command::Predict(arguments) => arguments.run(),
        Command::Columns(arguments) => arguments.run(),
        Command::Table(arguments) => arguments.run(),
        Command::Completions { shell } => output::print(&generated::completions(shell)),
        Command::Man => output::print(&generated::manual()?),
        Command::Schema { output } => output::print(generated::schema(output).as_bytes()),
    }
}
