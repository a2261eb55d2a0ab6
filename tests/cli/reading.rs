//! Files as people save them give the clean file's result, or name the cause.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{assert_holds, assert_refused, column, json, note, table};

const FIT: [&str; 2] = ["ols", "pay ~ hours + team + day"];
const CLEAN: &str = "\
name,day,team,hours,pay
Ann,2024-01-15,süd,1.5,1248.5
Bob,2024-02-03,nord,2.25,2078
Cem,2024-03-20,süd,-3,3072.25
Dia,2024-04-11,nord,4.5,3970
Eli,2024-05-08,süd,5,5166
Fay,2024-06-02,nord,6.5,6092
";

/// `CLEAN` with each data cell of one column changed.
fn respelled(place: usize, change: impl Fn(&str) -> String) -> String {
    let row = |line: &str| {
        line.split(',')
            .enumerate()
            .map(|(own, cell)| if own == place { change(cell) } else { cell.to_owned() })
            .collect::<Vec<_>>()
            .join(",")
    };
    table(CLEAN.lines().next().unwrap(), 6, |index| row(CLEAN.lines().nth(index + 1).unwrap()))
}

fn result(fit: &Value) -> Value {
    json!([fit["n"], fit["n_dropped"], column(fit, "term"), column(fit, "estimate")])
}

#[test]
fn resavings_give_the_same_bits() {
    let grouped = |cell: &str| format!("{},{}", &cell[..1], &cell[1..]);
    let utf16 =
        "\u{feff}".encode_utf16().chain(CLEAN.replace(',', "\t").encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    let zstd = |part: &[u8]| zstd::encode_all(part, 1).unwrap();
    let texts = [
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\r\n"),
        CLEAN.trim_end().replace(',', " , "),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace("süd", "su\u{308}d ").replace("hours", "Hours"),
        format!("sep=|\n{}", CLEAN.replace(',', "|")),
        format!("Wages, 2024,,,\n\n# hours, pay\n{CLEAN},,,,\nSource: payroll, 2024\n"),
        format!("{CLEAN}Total,,,16.75,21626.75\nAverage,,,2.79,3604.46\nMedian,,,3.375,3521.125\n"),
        CLEAN.replace("Ann,", ",,,h,EUR\nAnn,").replace("Dia,", "name,day,team,hours,pay\nDia,"),
        CLEAN
            .replacen("name,", "", 1)
            .replace("\n", "\n\"")
            .replace(",2024", "\",2024")
            .trim_end_matches('"')
            .to_owned(),
        respelled(0, |name| format!("\"{name} \"\"x\"\",\n1,2\"")),
        respelled(0, |name| format!("{name} 5\" tall")),
        respelled(1, |day| format!("{}.{}.{}", &day[8..], &day[5..7], &day[..4])),
        respelled(1, |day| format!("{}/{}/{} 0:00", &day[5..7], &day[8..], &day[2..4])),
        respelled(3, |hours| format!("{} h", hours.replace('-', "−"))),
        respelled(3, |hours| hours.strip_prefix('-').map_or(format!("${hours}"), |size| format!("(${size})"))),
        respelled(4, |pay| format!("\"{}\"", grouped(pay))),
        respelled(4, |pay| grouped(pay).replace(',', "\u{a0}")),
        respelled(4, |pay| pay.replace('2', "２")),
    ];
    let packed =
        [utf16, gzip.finish().unwrap(), [zstd(&CLEAN.as_bytes()[..50]), zstd(&CLEAN.as_bytes()[50..])].concat()];
    let expected = result(&json(&FIT, CLEAN));
    for bytes in texts.map(String::into_bytes).into_iter().chain(packed) {
        assert_eq!(result(&json(&FIT, &bytes)), expected, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn what_is_ambiguous_or_broken_names_its_line() {
    for (text, words) in [
        (CLEAN.replace("2.25", "about 2"), &["line 3", "hours", "\"about 2\"", "C(hours)"][..]),
        (CLEAN.replace("2.25", "2,25"), &["line 3", "6 cells", "--skip-bad-rows"]),
        (CLEAN.replace("Bob,", "Bob"), &["line 3", "4 cells"]),
        (CLEAN.replace("Bob", "\"Bob").replace("Eli", "\"Eli\""), &["line 3", "quote"]),
        (CLEAN.replace("4.5", "4.5 min"), &["line 5", "unit"]),
        (CLEAN.replace("4.5", "\"4,5\""), &["line 5", "decimal mark"]),
        (CLEAN.replace("Fay,2024-06-02,nord,6.5,6092", "Fay"), &["line 7", "1 cell"]),
        (CLEAN.replace("name", "pay"), &["more than one column named pay"]),
        (respelled(1, |day| format!("01/{}/2024", &day[5..7])), &["--date-format"]),
    ] {
        assert_refused(&FIT, text, 1, words);
    }
    assert_refused(&FIT, CLEAN.chars().map(|c| c as u8).collect::<Vec<_>>(), 1, &["line 2", "--encoding"]);
    assert_refused(&FIT, b"PK\x03\x04\x14\0\0\0\x08\0xl/workbook", 1, &["not a text file", "--input"]);
}

#[test]
fn flags_settle_what_the_file_cannot() {
    let expected = result(&json(&FIT, CLEAN));
    for (flags, bytes) in [
        (&["--encoding=latin1"][..], CLEAN.chars().map(|c| c as u8).collect()),
        (&["--delimiter=:"], CLEAN.replace(',', ":").into_bytes()),
        (&["--date-format=%Y%m%d"], respelled(1, |day| day.replace('-', "")).into_bytes()),
        (&["--skip=2"], format!("day,team,hours,pay\r\n1,1,1,1\r\n{CLEAN}").into_bytes()),
        (&["--skip-bad-rows"], CLEAN.replace("Bob", "\"lost,1\n1,2\n1,2,3,4,5,6\nBob").into_bytes()),
    ] {
        assert_eq!(result(&json(&[&FIT, flags].concat(), bytes)), expected, "{flags:?}");
    }
    assert_holds(
        &json(&["ols", "c2 ~ c1", "--no-header", "--na=-99"], "1,2\n2,-99.0\n3,7\n4,8\n"),
        &json!({"n": 3, "n_dropped": 1}),
        0.0,
        "na",
    );
}

#[test]
fn evidence_on_the_last_line_settles_the_first() {
    const ROWS: usize = 120_000;
    let slope = |formula: &str, header: &str, row: &dyn Fn(usize) -> String, last: &str| {
        json(&["ols", formula], table(header, ROWS, row) + last)["coefficients"].as_array().unwrap().last().unwrap()["estimate"].clone()
    };
    let thousands = |row: usize| format!("{};1.{:03}", 1000 + row % 1000, row % 1000);
    assert_holds(&slope("y ~ x", "x;y", &thousands, "0,5;0,5\n"), &json!(1), 1e-9, "decimal comma");
    assert_holds(&slope("y ~ x", "x;y", &thousands, "500;0.5\n"), &json!(0.001), 1e-9, "decimal point");
    assert_holds(
        &slope("y ~ d", "d,y", &|row| format!("01/{:02}/2024,{}", 1 + row % 12, 1 + row % 12), "01/13/2024,13\n"),
        &json!(1),
        1e-9,
        "month first",
    );
    assert_holds(&slope("y ~ g", "g,y", &|_| "-,1".to_owned(), "b,3\n"), &json!(2), 1e-9, "late level");
    assert_holds(&slope("y ~ x", "x,y", &|_| ",1".to_owned(), "1,1\n2,3\n3,5\n"), &json!(2), 1e-9, "late numbers");
}

#[test]
fn a_label_alone_does_not_make_a_totals_row() {
    let firms = "firm,x,y\nShell,1,5\nTotal,2,4\nEni,3,9\nBP,4,7\n";
    assert_eq!(json(&["ols", "y ~ x"], firms)["n"], 4);
    let rates = "state,people,rate,pay\nA,10,1,5\nB,20,2,4\nC,30,3,9\nD,90,4,7\nTotal,150,3.3,6.9\n";
    assert!(note(&json(&["ols", "pay ~ rate"], rates), "totals_row").unwrap().contains("line 6"));
    assert_eq!(json(&["ols", "pay ~ rate", "--keep-totals"], rates)["n"], 5);
}

#[test]
fn line_ends_of_several_kinds_lose_no_row() {
    for rows in [5, 20_000] {
        let line = |row: usize| format!("r{row},{row},{}{}", row % 7, ["\n", "\r\n", "\r", "\r", "\r"][row % 5]);
        let body: String = (0..rows).map(line).collect();
        let sums = [|row| row, |row| row % 7].map(|value: fn(usize) -> usize| (0..rows).map(value).sum::<usize>());
        let total = format!("Total,{},{}\n", sums[0], sums[1]);
        assert_eq!(json(&["ols", "y ~ x"], format!("name,x,y\n{body}{total}"))["n"], rows);
        assert_refused(&["ols", "y ~ x"], format!("name,x,y\n{body}a,b,1\n"), 1, &[&format!("line {}", rows + 2)]);
    }
    assert_refused(&["ols", "y ~ x"], "x,y\n1,2\n2,4\n3,5\nSum,6\rSum,7\r4,4\n", 1, &["Sum"]);
}

#[test]
fn labels_and_booleans_are_read_as_written() {
    let data = "id,flag,y\n007,TRUE,1\n7,false,2\n7.0,True,4\n10,FALSE,3\n007,false,8\n10,true,5\n";
    assert_eq!(
        column(&json(&["ols", "y ~ C(id) + flag"], data), "term"),
        json!(["Intercept", "C(id)[T.7]", "C(id)[T.10]", "flag[T.true]"])
    );
    assert_holds(&column(&json(&["ols", "flag ~ 1"], data), "estimate"), &json!([0.5]), 1e-15, "response");
}

#[test]
fn limits_are_refused_by_name() {
    assert_refused(&["ols", "y ~ x"], format!("x,y\n1,2\n2,{}\n", "9".repeat(65 << 20)), 1, &["line 3", "64 MiB"]);
    assert_refused(&["ols", "y ~ ."], table("y,id", 150_000, |row| format!("1,k{row}")), 1, &["id", "10,000", "- id"]);
    let names: String = (0..100_000).map(|column| format!(",x{column}")).collect();
    let wide = table(&format!("y{names}"), 2, |row| format!("{row}{}", ",1".repeat(100_000)));
    assert_refused(&["ols", "y ~ ."], wide, 1, &["more than 10,000 model columns"]);
    assert_refused(
        &["ols", "y ~ ."],
        table("y,x,id", 20, |row| format!("1,{row},k{row}")),
        1,
        &["21 columns", "20 usable rows", "id"],
    );
}

#[test]
fn columns_says_how_the_file_was_read() {
    let report = json(
        &["columns"],
        "Survey\nunit price;when;ok;mixed\n1,5 €;2024-01-02;true;1\n?;2024-01-01;false;two\n3 €;;true;3\n",
    );
    let columns = json!([
        {"formula_name": "`unit price`", "type": "number", "missing": 1, "min": 1.5, "max": 3, "unit": "€"},
        {"type": "date", "missing": 1, "min": 19723},
        {"type": "boolean", "levels": [{"level": "true", "count": 2}, {"level": "false", "count": 1}]},
        {"type": "text", "missing": 0},
    ]);
    assert_holds(
        &report,
        &json!({"n": 3, "files": [{"separator": ";", "header_line": 2, "decimal": ","}], "columns": columns}),
        0.0,
        "report",
    );
    assert!(report["columns"][3]["problem"].as_str().unwrap().contains("line 4"));
}

#[test]
fn a_totals_row_is_found_among_labels_that_look_like_one() {
    let states = "state,x,y\nAL,1,12\nCA,2,15\nSD,3,19\nTX,4,21\nMax,5,28\n";
    for (ending, rows) in [
        ("", 5),
        ("Total,15,95\n", 5),
        ("Σύνολο,15,95\n", 5),
        (",15,95\n", 5),
        ("Grand Mean,3,19\nStd Dev,1.58,6.12\n", 5),
        ("Other,15,94\n", 6),
    ] {
        assert_eq!(json(&["ols", "y ~ x"], format!("{states}{ending}"))["n"], rows, "{ending}");
    }
    let sections =
        "g,x,y\na,1,12\na Total,1,12\nb,2,15\nb,3,19\nb Total,5,34\nc,4,21\nc,5,20\nc Total,9,41\nGrand Total,15,87\n";
    assert_eq!(json(&["ols", "y ~ x"], sections)["n"], 5);
    let long =
        table("g,x,y", 20_000, |row| format!("{},1,{}", ["SD", "TX", "AL"][row % 3], row % 2)) + "Total,20000,10000\n";
    assert_eq!(json(&["ols", "y ~ 0 + x"], long)["n"], 20_000);
}

#[test]
fn footnotes_are_left_out_but_rows_with_gaps_are_counted() {
    for footnote in
        ["Source: ONS, 2020", "(4 rows)", "1. Provisional data,", "\nNotes:\n1. foo\n2. bar", "\u{1a}", "```"]
    {
        assert_holds(
            &json(&["ols", "y ~ x"], format!("x,y\n1,12\n2,15\n3,19\n4,21\n{footnote}")),
            &json!({"n": 4, "n_dropped": 0}),
            0.0,
            footnote,
        );
    }
    assert_holds(
        &json(&["ols", "y ~ x"], "g,x,y\na,1,12\nb,2,#WERT!\na,3,19\nb,4,21\nNew York,,\n"),
        &json!({"n": 3, "n_dropped": 2}),
        0.0,
        "gaps",
    );
}

#[test]
fn days_and_lists_in_other_columns_do_not_settle_a_decimal_mark() {
    assert_refused(&["ols", "y ~ x"], "day;x;y\n15.01;1;1,012\n16.01;2;1,500\n17.01;3;2,100\n", 1, &["--decimal"]);
    assert_refused(
        &["ols", "y ~ x"],
        "picks,x,y\n\"1,2\",1,\"1,012\"\n\"2,3\",2,\"1,500\"\n\"1,3\",3,950\n",
        1,
        &["--decimal"],
    );
}

#[test]
fn a_date_that_cannot_be_read_never_becomes_a_category() {
    for dates in
        [["13/01/65", "13/01/72"], ["21-01-13", "21-01-14"], ["Wed Jan 13 01:00:00 2021", "Thu Jan 14 01:00:00 2021"]]
    {
        assert_refused(
            &["ols", "y ~ d"],
            table("d,y", 4, |row| format!("{},{row}", dates[row % 2])),
            1,
            &["--date-format", "C(d)"],
        );
    }
}

#[test]
fn stray_quotes_that_pair_up_are_refused_but_cells_of_several_lines_are_read() {
    let ditto = "g,x,y\na,1,12\n\",2,15\n\",3,19\nb,4,21\nc,5,28\nd,6,30\n";
    assert_refused(&["ols", "y ~ x"], ditto, 1, &["line 3", "stray quote"]);
    assert_refused(&["ols", "y ~ x"], ditto.replace('\n', "\r"), 1, &["line 3", "stray quote"]);
    assert_eq!(json(&["ols", "y ~ x", "--skip-bad-rows"], ditto)["n"], 4);
    assert_eq!(json(&["ols", "y ~ 1"], "address,y\n\"12,\nHigh St\",3\n\"Mill Lane,\nYork\",4\n")["n"], 2);
}

#[test]
fn a_row_that_may_be_commented_out_is_never_fitted_unasked() {
    for (header, rows, marked) in
        [("g", ["a", "b", "c"], "# d"), ("g", ["a", "b", "c"], "##d"), ("id", ["1", "2", "3"], "#4")]
    {
        let [a, b, c] = rows;
        let data = format!("{header},x,y\n{a},1,12\n{marked},99,99\n{b},2,15\n{c},3,19\n");
        assert_refused(&["ols", "y ~ x"], &data, 1, &["line 3", "--no-comments", "--skip-bad-rows"]);
        assert_eq!(json(&["ols", "y ~ x", "--skip-bad-rows"], &data)["n"], 3);
        assert_eq!(json(&["ols", "y ~ x", "--no-comments"], &data)["n"], 4);
    }
    assert_eq!(
        json(&["ols", "y ~ x"], "g,x,y\na,1,12\n#1,2,15\n#ff0000,3,19\n#N/A,4,21\n\"# of cars\",5,28\n")["n"],
        5
    );
    assert_eq!(json(&["ols", "y ~ x"], "rank,x,y\n# 1,1,12\n# 2,2,15\n# 3,3,19\n")["n"], 3);
}

#[test]
fn seasons_are_not_taken_for_months() {
    let seasons = table("season,y", 6, |row| format!("{}-{:02},{row}", 2008 + row % 3, 9 + row % 3));
    assert_refused(&["ols", "y ~ season"], &seasons, 1, &["line 2", "2008-09", "C(season)", "--date-format %Y-%m"]);
    assert_eq!(json(&["ols", "y ~ C(season)"], &seasons)["df_model"], 2);
    assert_eq!(json(&["ols", "y ~ season", "--date-format=%Y-%m"], &seasons)["df_model"], 1);
    assert_eq!(json(&["ols", "y ~ season"], seasons + "2010-12,7\n")["df_model"], 1);
}
