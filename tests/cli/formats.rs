//! Excel, Parquet and JSON Lines: the same rows give the same result as in CSV.

use std::path::Path;
use std::sync::Arc;

use parquet::data_type::{BoolType, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use serde_json::{Value, json};

use crate::support::{
    Random, assert_holds, assert_refused, column, command, csv_rows, finish, json, note, table, text,
};

struct Sale {
    /// Since 1970-01-01.
    day: i32,
    team: Option<&'static str>,
    /// With three decimals, which CSV could take for thousands.
    size: Option<f64>,
    cents: i64,
    is_new: bool,
}

impl Sale {
    fn draw(random: &mut Random) -> Self {
        let teams = [Some("north"), Some("süd, \"inner\""), Some("west"), Some("north"), None];
        Self {
            day: random.uniform(19_000.0, 19_400.0) as i32,
            team: teams[random.uniform(0.0, 4.2) as usize],
            size: Some(random.uniform(1_000.0, 9_000.0).round() / 1_000.0).filter(|size| *size < 8.5),
            cents: (random.normal() * 5_000.0) as i64,
            is_new: random.normal() > 0.0,
        }
    }

    fn date(&self) -> String {
        (jiff::civil::date(1970, 1, 1) + jiff::Span::new().days(self.day)).to_string()
    }

    fn price(&self) -> f64 {
        self.cents as f64 / 100.0
    }
}

fn as_csv(sales: &[Sale]) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["day", "team", "size", "price", "new"]).unwrap();
    sales
        .iter()
        .for_each(|sale| writer.serialize((sale.date(), sale.team, sale.size, sale.price(), sale.is_new)).unwrap());
    writer.into_inner().unwrap()
}

fn as_json_lines(sales: &[Sale]) -> Vec<u8> {
    let line = |sale: &Sale| {
        let mut object = json!({"day": sale.date(), "team": sale.team, "size": sale.size, "price": sale.price(), "new": sale.is_new});
        // A missing value is null in some lines, and absent in others.
        object.as_object_mut().unwrap().retain(|_, value| sale.is_new || !value.is_null());
        format!("{object}\n")
    };
    sales.iter().map(line).collect::<String>().into_bytes()
}

fn as_workbook(sales: &[Sale]) -> Vec<u8> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet().set_name("Sales").unwrap();
    sheet.write_row(1, 0, ["day", "team", "size", "price", "new"]).unwrap();
    let as_date = Format::new().set_num_format("d mmm yy");
    for (row, sale) in (2..).zip(sales) {
        sheet.write_with_format(row, 0, ExcelDateTime::parse_from_str(&sale.date()).unwrap(), &as_date).unwrap();
        sheet.write(row, 1, sale.team).unwrap().write(row, 2, sale.size).unwrap();
        sheet.write(row, 3, sale.price()).unwrap().write(row, 4, sale.is_new).unwrap();
    }
    workbook.add_worksheet().set_name("Other").unwrap().write_column(0, 0, ["y", "1", "oops"]).unwrap();
    workbook.save_to_buffer().unwrap()
}

fn write_column<T: DataType>(
    group: &mut SerializedRowGroupWriter<Vec<u8>>,
    cells: impl Iterator<Item = Option<T::T>> + Clone,
) {
    let levels: Vec<_> = cells.clone().map(|cell| i16::from(cell.is_some())).collect();
    let mut writer = group.next_column().unwrap().unwrap();
    writer.typed::<T>().write_batch(&cells.flatten().collect::<Vec<_>>(), Some(&levels), None).unwrap();
    writer.close().unwrap();
}

fn as_parquet(sales: &[Sale]) -> Vec<u8> {
    let schema = "message sales { optional int32 day (DATE); optional binary team (UTF8); optional double size;
        optional int64 price (DECIMAL(12, 2)); optional boolean new; }";
    let mut writer =
        SerializedFileWriter::new(Vec::new(), Arc::new(parse_message_type(schema).unwrap()), Arc::default()).unwrap();
    for some in sales.chunks(9_020) {
        let mut group = writer.next_row_group().unwrap();
        write_column::<Int32Type>(&mut group, some.iter().map(|sale| Some(sale.day)));
        write_column::<ByteArrayType>(&mut group, some.iter().map(|sale| sale.team.map(Into::into)));
        write_column::<DoubleType>(&mut group, some.iter().map(|sale| sale.size));
        write_column::<Int64Type>(&mut group, some.iter().map(|sale| Some(sale.cents)));
        write_column::<BoolType>(&mut group, some.iter().map(|sale| Some(sale.is_new)));
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

fn sales(seed: u64, rows: usize) -> Vec<Sale> {
    let mut random = Random(seed);
    Vec::from_fn(rows, |_| Sale::draw(&mut random))
}

fn in_each_format(sales: &[Sale]) -> [(&'static str, Vec<u8>); 4] {
    [
        ("csv", as_csv(sales)),
        ("xlsx", as_workbook(sales)),
        ("parquet", as_parquet(sales)),
        ("jsonl", as_json_lines(sales)),
    ]
}

fn saved(folder: &Path, ending: &str, bytes: &[u8]) -> String {
    let path = folder.join("sales").with_extension(ending);
    std::fs::write(&path, bytes).unwrap();
    path.display().to_string()
}

#[test]
fn the_same_rows_give_the_same_bits_in_every_format_from_a_file_and_from_a_pipe() {
    let folder = tempfile::tempdir().unwrap();
    let figures = |fit: Value| json!([fit["n"], fit["n_dropped"], fit["coefficients"], fit["residuals"]]);
    for (seed, rows) in [(1, 30), (2, 45), (3, 200), (4, 11_000)] {
        let formats = in_each_format(&sales(seed, rows));
        let fit = ["ols", "price ~ size + day + team + new"];
        let expected = figures(json(&fit, &formats[0].1));
        for (format, bytes) in &formats {
            let path = saved(folder.path(), format, bytes);
            assert_eq!(
                figures(json(&[&fit[..], &[&path, "--memory=0"]].concat(), "")),
                expected,
                "{format} file, seed {seed}"
            );
            assert_eq!(
                figures(json(&[&fit[..], &["--input", format]].concat(), bytes)),
                expected,
                "{format} pipe, seed {seed}"
            );
        }
    }
}

#[test]
fn rows_inside_a_large_table_give_what_they_give_alone() {
    let mut all = sales(5, 11_000);
    all[9_000..9_040].iter_mut().for_each(|sale| sale.day += 1_000);
    let alone = column(&json(&["ols", "price ~ size + team"], as_csv(&all[9_000..9_040])), "estimate");
    for (format, bytes) in in_each_format(&all) {
        let within = json(&["ols", "price ~ size + team", "--where=day > 19500", "--input", format], bytes);
        assert_eq!(column(&within, "estimate"), alone, "{format}");
    }
}

#[test]
fn predictions_and_added_columns_line_up_with_rows_of_any_format() {
    let folder = tempfile::tempdir().unwrap();
    let formats = in_each_format(&sales(6, 60));
    let model = text(&["ols", "price ~ size + team", "--save=-"], &formats[0].1);
    let outputs = |format: &str, bytes: &[u8]| {
        let path = saved(folder.path(), format, bytes);
        let predicted = csv_rows(&text(&["predict", "-", &path], &model));
        let augmented = csv_rows(&text(&["ols", "price ~ size", &path, "--augment=-"], ""));
        let cells = |rows: Vec<Value>, added: &str| {
            rows.iter().map(|row| json!([row["day"], row["team"], row[added]])).collect::<Vec<_>>()
        };
        (cells(predicted, "fit"), cells(augmented, "fitted"))
    };
    let expected = outputs("csv", &formats[0].1);
    assert_eq!(expected.0.len(), 60);
    formats.iter().for_each(|(format, bytes)| assert_eq!(outputs(format, bytes), expected, "{format}"));
}

#[test]
fn a_sheet_is_named_and_can_be_picked() {
    let workbook = as_workbook(&sales(7, 20));
    assert!(note(&json(&["ols", "price ~ 1", "--input=xlsx"], &workbook), "sheet").unwrap().contains("\"Sales\""));
    assert_refused(&["ols", "y ~ 1", "--input=xlsx", "--sheet=other"], &workbook, 1, &["line 3", "column y", "oops"]);
    assert_refused(&["ols", "y ~ 1", "--input=xlsx", "--sheet=None"], &workbook, 1, &["\"Sales\", \"Other\""]);
}

#[test]
fn json_keys_may_be_nested_or_come_late() {
    let lines = table(r#"{"y": 0, "at": {"x": 0}}"#, 9_000, |row| {
        let late = if row > 8_995 { format!(r#", "z": {}"#, row % 3) } else { String::new() };
        format!(r#"{{"at": {{"x": {row}}}, "y": {}{late}}}"#, row % 7)
    });
    let early = json(&["ols", "y ~ at.x", "--input=jsonl"], &lines);
    assert_eq!(early["n"], 9_001);
    assert!(note(&early, "late_keys").unwrap().contains("\"z\""));
    assert_eq!(json(&["ols", "y ~ z", "--input=jsonl"], &lines)["n"], 4);
    assert_refused(&["ols", "y ~ w", "--input=jsonl"], &lines, 1, &["no column named w"]);
}

#[test]
fn a_damaged_file_is_refused_by_name() {
    for (format, bytes) in &in_each_format(&sales(8, 50))[1..] {
        assert_refused(&["ols", "price ~ size", "--input", format], &bytes[..bytes.len() - 30], 1, &["standard input"]);
    }
    // Whatever byte is wrong, the result is a fit or an error, and never a crash.
    let parquet = as_parquet(&sales(8, 12));
    for place in 0..parquet.len() {
        let mut damaged = parquet.clone();
        damaged[place] ^= 0x21;
        let output = finish(command(&["columns", "--input=parquet"]), damaged);
        assert!(
            matches!(output.status.code(), Some(0 | 1)),
            "byte {place}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    let broken = "{\"x\":1,\"y\":2}\n{\"x\":2,\n{\"x\":3,\"y\":5}\n[4]\n{\"x\":4,\"y\":5}\n";
    assert_refused(&["ols", "y ~ x", "--input=jsonl"], broken, 1, &["line 2", "not a JSON object"]);
    assert_eq!(json(&["ols", "y ~ x", "--input=jsonl", "--skip-bad-rows"], broken)["n"], 3);
}

#[test]
fn a_json_key_that_is_in_use_must_not_be_repeated() {
    let lines = "{\"x\":1,\"y\":2}\n{\"x\":2,\"y\":3,\"x\":9}\n{\"x\":3,\"y\":5}\n";
    assert_refused(&["ols", "y ~ x", "--input=jsonl"], lines, 1, &["line 2", "\"x\" more than once"]);
    assert_eq!(json(&["ols", "y ~ x", "--input=jsonl", "--skip-bad-rows"], lines)["n"], 2);
    assert_eq!(csv_rows(&text(&["ols", "y ~ 1", "--input=jsonl", "--augment=-"], lines)).len(), 3);
}

#[test]
fn a_date_format_is_for_text_and_not_for_stored_dates() {
    let sales = sales(9, 60);
    let estimates =
        |options: &[&str], bytes: &[u8]| column(&json(&[&["ols", "price ~ day"], options].concat(), bytes), "estimate");
    let expected = estimates(&[], &as_csv(&sales));
    assert_eq!(estimates(&["--input=xlsx", "--date-format=%Y-%d-%m"], &as_workbook(&sales)), expected);
    assert_eq!(estimates(&["--input=parquet", "--date-format=%Y-%d-%m"], &as_parquet(&sales)), expected);

    let mut typed = Workbook::new();
    let sheet = typed.add_worksheet();
    sheet.write_column(0, 0, ["day", "2024-01-02", "2024-03-02"]).unwrap();
    sheet.write(0, 1, "price").unwrap().write_column(1, 1, [1, 5]).unwrap();
    let slope = &estimates(&["--input=xlsx", "--date-format=%Y-%d-%m"], &typed.save_to_buffer().unwrap())[1];
    assert_holds(slope, &json!(2), 1e-9, "two days apart");
}

#[test]
fn json_numbers_mean_the_same_beside_lines_that_are_not_plain() {
    let line = |row: usize| {
        let x =
            ["-0.0", "0.30000000000000004", "1.5e-7", "9007199254740993", "123456789012345678901234", "null", "2.5"]
                [row % 7];
        format!(r#"{{"y": {}, "g": "{}", "x": {x}}}"#, row % 11, row % 3)
    };
    let plain = table(&line(1), 9_000, line);
    let fit = |lines: &str| json(&["ols", "y ~ log(1 + x) + C(g)", "--input=jsonl"], lines)["coefficients"].clone();
    assert_eq!(fit(&plain.replace('\n', "\n\n")), fit(&plain));
    assert_eq!(fit(&format!("{plain}{{\"x\": \"n/a\", \"y\": 1}}\n")), fit(&plain));
    for (odd, cause) in [(r#"{"x": "3 kg", "y": 1}"#, "unit"), (r#"{"x": 1, "y": 1, "x": 2}"#, "more than once")] {
        assert_refused(&["ols", "y ~ x", "--input=jsonl"], format!("{plain}{odd}\n"), 1, &[cause]);
    }
}
