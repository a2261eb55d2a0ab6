//! What is generated from the code: completions, the manual page and JSON Schemas.

use std::io::Write;

use anyhow::Context;
use clap::builder::StyledStr;
use clap::{CommandFactory, ValueEnum};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::json;

use super::arguments::{Arguments, Output};
use crate::diagnostic::Result;
use crate::model::{SavedModel, prediction_schema};
use crate::report::{BayesReport, ColumnsReport, Comparison, Entry, FitReport, Outline, Score, TestReport};

/// The completion script for `shell`.
pub fn completions(shell: clap_complete::Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "csvreg", &mut script);
    script
}

/// One page, with a section for each command.
pub fn manual() -> Result<Vec<u8>> {
    let mut command = Arguments::command().disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    write_manual(&mut page, &command).context("cannot make the manual page")?;
    Ok(page)
}

fn write_manual(page: &mut Vec<u8>, command: &clap::Command) -> std::io::Result<()> {
    let main = clap_mangen::Man::new(command.clone());
    main.render_title(page)?;
    main.render_name_section(page)?;
    main.render_synopsis_section(page)?;
    section(page, "DESCRIPTION", command)?;
    for subcommand in command.get_subcommands() {
        let title = format!("CSVREG {}", subcommand.get_name().to_uppercase());
        section(page, &title, subcommand)?;
    }
    Ok(())
}

fn section(page: &mut Vec<u8>, title: &str, command: &clap::Command) -> std::io::Result<()> {
    let man = clap_mangen::Man::new(command.clone());
    let mut body = Vec::new();
    if !command.has_subcommands() {
        man.render_synopsis_section(&mut body)?;
        man.render_options_section(&mut body)?;
    }
    let about = roff_literal(command.get_about());
    let examples = roff_literal(command.get_after_long_help());
    let subsections = String::from_utf8_lossy(&body).replace(".SH ", ".SS ");
    write!(page, ".SH \"{title}\"\n{about}.\n{subsections}.PP\n.nf\n{examples}\n.fi\n")
}

/// Escapes the characters that roff would otherwise act on or typeset differently.
fn roff_literal(text: Option<&StyledStr>) -> String {
    text.map_or_default(ToString::to_string)
        .replace('\\', "\\e")
        .replace('-', "\\-")
        .replace('\'', "\\(aq")
        .replace('`', "\\(ga")
        .replace('~', "\\(ti")
        .replace('^', "\\(ha")
}

/// The JSON Schema of `output`, as indented text.
pub fn schema(output: Output) -> String {
    let mut schema = match output {
        Output::Fit => of_report::<FitReport>(),
        Output::Bptest => of_report::<TestReport>(),
        Output::Compare => of_report::<Comparison>(),
        Output::Bayes => of_report::<BayesReport>(),
        Output::Score => of_report::<Score>(),
        Output::Columns => of_report::<ColumnsReport>(),
        Output::Table => schemars::schema_for!(Outline),
        Output::Predict => prediction_schema(),
        Output::Model => schemars::schema_for!(SavedModel),
    };
    let name = output.to_possible_value().map_or_default(|value| value.get_name().to_owned());
    schema.insert("title".to_owned(), json!(format!("csvreg {name}")));
    format!("{:#}\n", schema.as_value())
}

fn of_report<T: JsonSchema>() -> Schema {
    let may_be_null = |schema: &mut Schema| {
        if schema.get("type") == Some(&json!("number")) {
            schema.insert("type".to_owned(), json!(["number", "null"]));
        }
    };
    SchemaSettings::draft2020_12()
        .for_serialize()
        .with_transform(RecursiveTransform(may_be_null))
        .into_generator()
        .into_root_schema_for::<Entry<T>>()
}
