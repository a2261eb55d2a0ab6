//! What is generated from the code: completions, the manual page and JSON Schemas.

use std::io::Write;

use anyhow::Context;
use clap::{CommandFactory, ValueEnum};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::json;

use super::arguments::{Arguments, Output};
use crate::diagnostic::Result;
use crate::model::{SavedModel, prediction_schema};
use crate::report::{BayesReport, ColumnsReport, Comparison, Entry, FitReport, TestReport};

pub fn completions(shell: clap_complete::Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "csvreg", &mut script);
    script
}

/// One page, with a section for each command.
pub fn manual() -> Result<Vec<u8>> {
    let mut command = Arguments::command().disable_help_subcommand(true);
    command.build();
    let write = |page: &mut Vec<u8>| {
        let main = clap_mangen::Man::new(command.clone());
        main.render_title(page)?;
        main.render_name_section(page)?;
        main.render_synopsis_section(page)?;
        section(page, "DESCRIPTION", &command)?;
        command
            .get_subcommands()
            .try_for_each(|own| section(page, &format!("CSVREG {}", own.get_name().to_uppercase()), own))
    };
    let mut page = Vec::new();
    write(&mut page).context("cannot make the manual page")?;
    Ok(page)
}

fn section(page: &mut Vec<u8>, title: &str, command: &clap::Command) -> std::io::Result<()> {
    let (man, mut body) = (clap_mangen::Man::new(command.clone()), Vec::new());
    if !command.has_subcommands() {
        man.render_synopsis_section(&mut body)?;
        man.render_options_section(&mut body)?;
    }
    let literal = |text: String| {
        text.replace('\\', "\\e")
            .replace('-', "\\-")
            .replace('\'', "\\(aq")
            .replace('`', "\\(ga")
            .replace('~', "\\(ti")
            .replace('^', "\\(ha")
    };
    let [about, examples] = [command.get_about(), command.get_after_long_help()]
        .map(|text| literal(text.map(ToString::to_string).unwrap_or_default()));
    write!(
        page,
        ".SH \"{title}\"\n{about}.\n{}.PP\n.nf\n{examples}\n.fi\n",
        String::from_utf8_lossy(&body).replace(".SH ", ".SS ")
    )
}

pub fn schema(output: Output) -> String {
    let mut schema = match output {
        Output::Fit => of_report::<FitReport>(),
        Output::Bptest => of_report::<TestReport>(),
        Output::Compare => of_report::<Comparison>(),
        Output::Bayes => of_report::<BayesReport>(),
        Output::Columns => of_report::<ColumnsReport>(),
        Output::Predict => prediction_schema(),
        Output::Model => schemars::schema_for!(SavedModel),
    };
    schema.insert(
        "title".to_owned(),
        json!(format!(
            "csvreg {}",
            output.to_possible_value().map_or(String::new(), |name| name.get_name().to_owned())
        )),
    );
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
