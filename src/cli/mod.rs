//! The command line: arguments to a validated request, and its results to their places.

mod arguments;
mod fitting;
mod generated;
mod help;
mod options;
mod output;
mod predicting;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser};

use crate::diagnostic::{Cause, Result, some_of};
use arguments::{Arguments, Command};

/// Runs csvreg with these arguments, the first of which is the program's name.
///
/// The exit code is 0 for a result, 1 if the data or model cannot give one, and 2 for a wrong command line.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> ExitCode {
    let outcome = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => dispatch(arguments.command),
        Err(error) => {
            let error = with_owners(error);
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
        Command::Ols(arguments) => arguments.job()?.run(),
        Command::Wls(arguments) => arguments.job()?.run(),
        Command::Fwls(arguments) => arguments.job()?.run(),
        Command::Rlm(arguments) => arguments.job()?.run(),
        Command::Bayes(arguments) => arguments.job()?.run(),
        Command::Bptest(arguments) => arguments.job()?.run(),
        Command::Compare(arguments) => arguments.job()?.run(),
        Command::Predict(arguments) => arguments.run(),
        Command::Columns(arguments) => arguments.run(),
        Command::Completions { shell } => output::print(&generated::completions(shell)),
        Command::Man => output::print(&generated::manual()?),
        Command::Schema { output } => output::print(generated::schema(output).as_bytes()),
    }
}

/// Says which commands have an option that was given to one that does not.
fn with_owners(mut error: clap::Error) -> clap::Error {
    if let (ErrorKind::UnknownArgument, Some(ContextValue::String(given))) =
        (error.kind(), error.get(ContextKind::InvalidArg).cloned())
    {
        let mut command = Arguments::command();
        command.build();
        let owners = command.get_subcommands().filter(|own| {
            own.get_arguments()
                .any(|option| option.get_long().is_some_and(|long| given.strip_prefix("--") == Some(long)))
        });
        let owners = some_of(owners.map(|own| own.get_name()), 10);
        if !owners.is_empty() {
            error.remove(ContextKind::SuggestedArg);
            error.insert(
                ContextKind::Suggested,
                ContextValue::StyledStrs(vec![format!("{given} belongs after one of these commands: {owners}").into()]),
            );
        }
    }
    error
}
