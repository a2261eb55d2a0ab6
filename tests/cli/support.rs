//! Running the program, comparing its answers, and making up data.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_csvreg");
pub const TESTDATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata");

pub fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command
        .args(arguments)
        .current_dir(TESTDATA)
        .env_remove("COLUMNS")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

pub fn finish(mut command: Command, input: impl AsRef<[u8]>) -> Output {
    let (mut child, input) = (command.spawn().unwrap(), input.as_ref());
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // The program may refuse before it has read everything.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    })
}

/// Standard output and standard error of a run that succeeds.
#[track_caller]
pub fn both(arguments: &[&str], input: impl AsRef<[u8]>) -> (String, String) {
    let output = finish(command(arguments), input);
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{arguments:?}: {errors}");
    (out, errors)
}

#[track_caller]
pub fn text(arguments: &[&str], input: impl AsRef<[u8]>) -> String {
    both(arguments, input).0
}

#[track_caller]
pub fn json_lines(arguments: &[&str], input: impl AsRef<[u8]>) -> Vec<Value> {
    let out = text(&[arguments, &["--json"]].concat(), input);
    serde_json::Deserializer::from_str(&out).into_iter().map(Result::unwrap).collect()
}

#[track_caller]
pub fn json(arguments: &[&str], input: impl AsRef<[u8]>) -> Value {
    json_lines(arguments, input).remove(0)
}

/// The model that `arguments` save from `data`, and the folder that holds it.
pub fn saved(arguments: &[&str], data: &str) -> (String, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json").display().to_string();
    text(&[arguments, &["--save", &path]].concat(), data);
    (path, folder)
}

/// Each row as an object, with numbers as numbers and empty cells as null.
pub fn csv_rows(text: &str) -> Vec<Value> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().unwrap().clone();
    let cell = |cell: &str| {
        if cell.is_empty() { Value::Null } else { cell.parse::<f64>().map_or_else(|_| cell.into(), Value::from) }
    };
    reader.records().map(|row| header.iter().zip(row.unwrap().iter().map(cell)).collect()).collect()
}

/// The run exits with `status`, prints nothing, and says each of `words`.
#[track_caller]
pub fn assert_refused(arguments: &[&str], input: impl AsRef<[u8]>, status: i32, words: &[&str]) {
    let output = finish(command(arguments), input);
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(status), 0), "{arguments:?}: {message}");
    assert!(words.iter().all(|word| message.contains(word)), "{arguments:?} should say {words:?}: {message}");
}

/// `found` holds all that `expected` does, with numbers to a relative `tolerance`.
#[track_caller]
pub fn assert_holds(found: &Value, expected: &Value, tolerance: f64, place: &str) {
    match (found, expected) {
        (Value::Object(_), Value::Object(entries)) => {
            for (key, value) in entries {
                assert_holds(
                    found.get(key).unwrap_or_else(|| panic!("{place} has no {key}")),
                    value,
                    tolerance,
                    &format!("{place}.{key}"),
                );
            }
        }
        (Value::Array(own), Value::Array(items)) if own.len() == items.len() => {
            for (index, (own, item)) in own.iter().zip(items).enumerate() {
                assert_holds(own, item, tolerance, &format!("{place}[{index}]"));
            }
        }
        (Value::Number(_), Value::Number(_)) => {
            let (own, wanted) = (number(found), number(expected));
            assert!(
                (own - wanted).abs() <= tolerance * if wanted == 0.0 { 1.0 } else { wanted.abs() },
                "{place}: {own} against {wanted}"
            );
        }
        _ => assert_eq!(found, expected, "{place}"),
    }
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// One figure of each coefficient.
pub fn column(fit: &Value, figure: &str) -> Value {
    fit["coefficients"].as_array().unwrap().iter().map(|coefficient| coefficient[figure].clone()).collect()
}

pub fn note<'a>(report: &'a Value, code: &str) -> Option<&'a str> {
    report["notes"].as_array()?.iter().find(|note| note["code"] == code)?["message"].as_str()
}

pub fn table(header: &str, rows: usize, row: impl FnMut(usize) -> String) -> String {
    [header.to_owned()].into_iter().chain((0..rows).map(row)).map(|line| line + "\n").collect()
}

/// SplitMix64
pub struct Random(pub u64);

impl Random {
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        low + (high - low) * (((mixed ^ mixed >> 31) >> 11) as f64 + 0.5) / (1_u64 << 53) as f64
    }

    /// Exponential, with a mean of 0 and a variance of 1.
    pub fn skewed(&mut self) -> f64 {
        -self.uniform(0.0, 1.0).ln() - 1.0
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform(0.0, 1.0).ln()).sqrt() * self.uniform(0.0, std::f64::consts::TAU).cos()
    }
}
