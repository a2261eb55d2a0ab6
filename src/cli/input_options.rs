//! The options that say how files are read, and with how much of the machine.

use std::path::PathBuf;

use clap::Args;
use encoding_rs::Encoding;

use crate::diagnostic::{Error, Result};
use crate::runtime::{Progress, Runtime};
use crate::source::{Input, InputFormat, LineRanges, ReadOptions};
use crate::table::Mark;

#[derive(Args)]
#[command(next_help_heading = "Reading (only for what the file cannot settle)")]
pub struct ReadingArgs {
    /// csv, xlsx, parquet or jsonl [default: by the ending of each name]
    #[arg(long, value_name = "FORMAT", hide_possible_values = true, hide_short_help = true)]
    input: Option<InputFormat>,
    /// The sheet of a workbook [default: the first]
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    sheet: Option<String>,
    /// The separator: one character, tab, or space for runs of spaces and tabs
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter, hide_short_help = true)]
    delimiter: Option<u8>,
    /// The decimal mark: . or ,
    #[arg(long, value_name = "CHAR", value_parser = parse_mark, hide_short_help = true)]
    decimal: Option<Mark>,
    /// How dates are written, such as %d/%m/%Y
    #[arg(long, value_name = "FORMAT", value_parser = parse_date_format, hide_short_help = true)]
    date_format: Option<String>,
    /// The encoding, if it is not UTF-8 and has no byte-order mark: windows-1252, shift_jis, ...
    #[arg(long, value_name = "NAME", value_parser = parse_encoding, hide_short_help = true)]
    encoding: Option<&'static Encoding>,
    /// Pass over the first N lines
    #[arg(long, value_name = "N", hide_short_help = true)]
    skip: Option<u64>,
    /// Read only these lines of each file, such as 1-6,10-
    #[arg(long, value_name = "RANGES", hide_short_help = true)]
    lines: Option<LineRanges>,
    /// There is no header; the columns are c1, c2, ...
    #[arg(long, hide_short_help = true)]
    no_header: bool,
    /// Also read TEXT as missing; a number matches by value. May be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, hide_short_help = true)]
    na: Vec<String>,
    /// Never read TEXT as missing, such as NA for Namibia. May be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, hide_short_help = true)]
    not_na: Vec<String>,
    /// Leave out rows with too many or too few cells, a stray quote, or # before them
    #[arg(long, hide_short_help = true)]
    skip_bad_rows: bool,
    /// Keep rows that look like totals
    #[arg(long, hide_short_help = true)]
    keep_totals: bool,
    /// Read rows that start with # as data
    #[arg(long, hide_short_help = true)]
    no_comments: bool,
}

impl ReadingArgs {
    pub fn options(self) -> ReadOptions {
        ReadOptions {
            format: self.input,
            sheet: self.sheet,
            delimiter: self.delimiter,
            decimal: self.decimal,
            date_format: self.date_format,
            encoding: self.encoding,
            skip: self.skip.unwrap_or(0),
            lines: self.lines,
            no_header: self.no_header,
            na: self.na,
            not_na: self.not_na,
            skip_bad_rows: self.skip_bad_rows,
            keep_totals: self.keep_totals,
            no_comments: self.no_comments,
            ..ReadOptions::default()
        }
    }
}

fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] if !matches!(byte, b'"' | b'\n' | b'\r') => Ok(byte),
        _ => Err("the separator is one ASCII character other than a quote or a line end, or the word tab or space"),
    }
}

fn parse_mark(text: &str) -> Result<Mark, &'static str> {
    [Mark::Point, Mark::Comma]
        .into_iter()
        .find(|mark| text.as_bytes() == [mark.byte()])
        .ok_or("the decimal mark is . or ,")
}

fn parse_date_format(text: &str) -> Result<String, &'static str> {
    let example = jiff::civil::date(2024, 1, 31).at(0, 0, 0, 0).to_zoned_datetime(jiff::tz::TimeZone::UTC).ok();
    let written = example.and_then(|example| jiff::fmt::strtime::format(text, &example).ok());
    let is_readable = written.is_some_and(|written| crate::source::Date::parse_as(text, &written).is_some());
    is_readable
        .then(|| text.to_owned())
        .ok_or("a date format is written as for strftime, and includes the year: %d/%m/%Y, %Y%m%d or '%m/%d/%y %H:%M'")
}

fn parse_encoding(text: &str) -> Result<&'static Encoding, &'static str> {
    let known = Encoding::for_label_no_replacement(text.as_bytes())
        .or_else(|| Encoding::for_label_no_replacement(text.replace('-', "").as_bytes()));
    known.ok_or("not a known encoding; try utf-8, utf-16le, windows-1252, latin1, shift_jis or gbk")
}

#[derive(Args)]
#[command(next_help_heading = "Machine")]
pub struct MachineArgs {
    /// Threads to use; the result is the same for any number [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), hide_short_help = true)]
    threads: Option<u16>,
    /// Spill rows to a temporary file past this much, such as 256M [default: half of what is allowed]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, hide_short_help = true)]
    memory: Option<u64>,
    /// Keep notes and progress off standard error; failures are still reported
    #[arg(long, hide_short_help = true, help_heading = "Output")]
    pub quiet: bool,
}

impl MachineArgs {
    pub fn runtime(&self, progress: Progress) -> Runtime {
        Runtime::new(self.threads.map(usize::from), self.memory, if self.quiet { Progress::hidden() } else { progress })
    }
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    // A bare K, M or G is a power of 1024, as it is for other Unix tools.
    let text =
        if text.ends_with(['K', 'M', 'G', 'T', 'k', 'm', 'g', 't']) { format!("{text}iB") } else { text.to_owned() };
    text.parse::<bytesize::ByteSize>().map(|size| size.as_u64()).map_err(|_| "a size is written like 512M or 4G")
}

pub fn inputs(files: &[PathBuf]) -> Result<Vec<Input>> {
    let inputs: Vec<_> = files
        .iter()
        .map(|path| if path.as_os_str() == "-" { Input::Stdin } else { Input::File(path.clone()) })
        .collect();
    match inputs.iter().filter(|input| **input == Input::Stdin).count() {
        _ if inputs.is_empty() => Ok(vec![Input::Stdin]),
        0 | 1 => Ok(inputs),
        _ => Err(Error::usage("standard input can only be read once, but - is named twice")),
    }
}
