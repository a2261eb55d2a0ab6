//! Files as people really have them: each is read as the clean table, or refused with its cause.

use std::io::Write;

use serde_json::json;

use crate::support::{assert_holds, assert_refused, column, json, note, table};

const LINE: &str = "x,y\n1,3\n2,5\n3,7\n4,9\n";

#[test]
fn versions_are_labels_and_a_question_mark_is_missing() {
    let fit = json(&["ols", "y ~ C(v)"], "v,y\n1.1,1\n1.10,5\n2.0,3\n2,5\n?,90\n");
    assert_eq!(column(&fit, "term"), json!(["Intercept", "C(v)[T.1.10]", "C(v)[T.2]"]));
    assert!(note(&fit, "similar_levels").unwrap().contains(r#""1.1" and "1.10""#));
    let words = "g,y\na,1\na,3\n?,90\nb,5\n";
    assert_eq!(json(&["ols", "y ~ g"], words)["n_dropped"], 1);
    assert_eq!(json(&["ols", "y ~ g", "--not-na=?"], words)["n"], 4);
}

#[test]
fn a_zone_moves_a_time_and_a_note_says_so() {
    let fit = json(
        &["ols", "y ~ t"],
        "t,y\n2024-01-15T12:00[Asia/Tokyo],0\n2024-01-15T12:00[America/New_York],14\n2024-01-15T04:00Z,1\n",
    );
    assert_holds(&fit["coefficients"][1]["estimate"], &json!(24), 1e-9, "hours in a day");
    assert!(note(&fit, "reinterpreted").unwrap().contains("as UTC in t"));
}

#[test]
fn bytes_that_do_not_decode_merge_no_levels() {
    let data = b"g,y\nM\xfc,1\nM\xf6,5\nM\xfc,3\n";
    for encoding in ["utf-8", "shift_jis"] {
        assert_refused(&["ols", "y ~ g", "--encoding", encoding], data, 1, &["line 2", "--encoding"]);
        assert_eq!(json(&["ols", "y ~ 1", "--encoding", encoding], data)["n"], 3);
    }
    let marked = json(&["ols", "y ~ g", "--encoding=latin1"], "\u{feff}g,y\na,1\nü,2\nü,3\n");
    assert_eq!(marked["coefficients"][1]["term"], "g[T.ü]");
}

#[test]
fn compressed_input_is_read_as_its_own_tools_read_it() {
    let gzip = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let mut long_window = zstd::Encoder::new(Vec::new(), 1).unwrap();
    long_window.window_log(28).unwrap();
    long_window.write_all(LINE.as_bytes()).unwrap();
    long_window.flush().unwrap();
    let zstd = long_window.finish().unwrap();
    let skippable = [0x50, 0x2a, 0x4d, 0x18, 3, 0, 0, 0, 1, 2, 3];
    for whole in [[gzip(&LINE[..9]), gzip(&LINE[9..]), vec![0; 20_000]].concat(), [&skippable[..], &zstd].concat()] {
        assert_eq!(json(&["ols", "y ~ x"], whole)["n"], 4);
    }
    for cut in [[&zstd, &skippable[..9]].concat(), zstd[..zstd.len() - 2].to_vec(), gzip(LINE)[..20].to_vec()] {
        assert_refused(&["ols", "y ~ x"], cut, 1, &["cannot read standard input"]);
    }
}

#[test]
fn a_totals_row_is_left_out_at_any_size_under_any_label() {
    for rows in [30, 30_000] {
        let body = |name: &str| {
            table(&format!("{name}x,y,rate"), rows, |row| {
                format!("{}{},{},0.{}", name.replace("name", "r"), row % 10, 50 - 2 * (row % 10), row % 7)
            })
        };
        let sums = format!("{},{},0.5\n", rows / 10 * 45, rows * 41);
        for label in ["", "Razem", "Total", "9999"] {
            let data = format!("{}{label},{sums}", body("name,"));
            for formula in ["y ~ x", "y ~ rate", "y ~ 1"] {
                let fit = json(&["ols", formula], &data);
                assert_eq!(fit["n"], rows, "{label} {formula}");
                assert!(note(&fit, "totals_row").unwrap().contains(&format!("line {}", rows + 2)));
            }
        }
        // With no column of labels, with a mean below it, and where only a column that is not in use adds up.
        assert_eq!(json(&["ols", "y ~ x"], body("") + &sums)["n"], rows);
        assert_eq!(json(&["ols", "y ~ x"], format!("{}Razem,{sums}Srednia,4.5,41,0.3\n", body("name,")))["n"], rows);
        for label in ["Total", "Razem"] {
            assert_eq!(json(&["ols", "rate ~ 1"], format!("{}{label},{sums}", body("name,")))["n"], rows);
        }
        // A firm called Total is data, even where its running number outweighs the first ones.
        let firms = table("firm,id,y", rows, |row| format!("f,{row},{}", row % 7)) + &format!("Total,{rows},6\n");
        assert_eq!(json(&["ols", "y ~ 1"], firms)["n"], rows + 1);
        assert_eq!(json(&["ols", "y ~ x"], format!("{}Total,{sums}Medel,4.5,41,0.3\n", body("name,")))["n"], rows);
        assert_eq!(json(&["ols", "y ~ x"], body("name,").replacen('\n', &format!("\nWorld,{sums}"), 1))["n"], rows);
        // A row that is merely large is data.
        assert_eq!(
            json(&["ols", "y ~ x"], format!("{}Giant,{},{},0.5\n", body("name,"), rows * 5, rows * 40))["n"],
            rows + 1
        );
    }
}

#[test]
fn aligned_columns_need_no_option() {
    let aligned = "  x \t  y   note\n  1    3   \"a  b\"\n  2    5   c  \n 10   21   d\n";
    assert_holds(&column(&json(&["ols", "y ~ x"], aligned), "estimate"), &json!([1, 2]), 1e-14, "by names");
    assert_eq!(json(&["columns"], aligned)["columns"].as_array().unwrap().len(), 3);
    assert_eq!(json(&["ols", "c2 ~ c1", "--skip=1", "--no-header", "--delimiter=space"], aligned)["n"], 3);
    assert_eq!(json(&["columns"], "full name\nAnn Lee\nBo Li\n")["columns"][0]["name"], "full name");
    assert_refused(&["ols", "y ~ x"], "x  y  z\n1  2  3\n2     4\n", 1, &["line 3"]);
}

#[test]
fn rows_of_units_and_questions_belong_to_the_header() {
    let survey =
        "day,age,likes\nWhen?,How old?,Do you?\nq0,q1,q2\n2024-01-01,21,yes\n2024-01-02,35,no\n2024-01-03,48,yes\n";
    for formula in ["age ~ 1", "I(likes == 'yes') ~ 1"] {
        assert_eq!(json(&["ols", formula], survey)["n"], 3);
    }
    assert_eq!(json(&["ols", "ok ~ C(dose)"], "dose,ok\ncontrol,true\n1,false\n2,true\n1,true\n2,false\n")["n"], 5);
    // A first row that only misses its numbers is data.
    assert_eq!(json(&["ols", "y ~ x"], "name,x,y\nAnn,,\nBo,1,2\nCy,2,3\nDi,3,5\n")["n_dropped"], 1);
}

#[test]
fn a_second_table_is_refused_with_the_lines_of_each() {
    let stacked = format!("{LINE}\nAnnual figures\nx,y\n30,20\n41,25\n");
    for option in ["--json", "--skip-bad-rows"] {
        assert_refused(&["ols", "y ~ x", option], &stacked, 1, &["--lines 1-5 ", "--lines 8- ", "--lines 1-5,9- "]);
    }
    for (lines, rows) in [("1-5", 4), ("8-", 2), ("1-5,9-", 6)] {
        assert_eq!(json(&["ols", "y ~ x", "--lines", lines], &stacked)["n"], rows);
    }
    assert_eq!(json(&["ols", "y ~ x"], LINE.repeat(2))["n"], 8);
    assert_refused(&["ols", "y ~ x", "--lines=1-2,4-"], "x,y\n1,2\nno,no\n2,oops\n", 1, &["line 4"]);
}

#[test]
fn a_broken_table_is_refused_by_line_and_cause() {
    assert_refused(&["ols", "y ~ x"], "id,x,y,z\n1,10,7\n2,14,3\n3,15,9\n", 1, &["line 2"]);
    assert_refused(&["ols", "y ~ x"], "n,x,y\n\"Kim \\\"K\\\", Jr\",1,3\nok,2,5\n", 1, &["line 2", "backslash"]);
    assert_refused(&["columns"], "a,b,c\n1,\"open,3\n2,x,4\n", 1, &["line 2", "quote"]);
    assert_refused(&["columns"], "a,b,c\n1,2,3,4\n1,3,4,5\n", 1, &["line 2"]);
    assert_refused(&["columns"], Vec::from_fn(2000, |at| (at * 37) as u8), 1, &["not a text file", "gzip"]);
}

#[test]
fn a_rating_of_average_is_a_level_even_in_the_last_row() {
    let ratings = "g,y\nAverage,1\nAverage,5\nGood,4\nPoor,2\nGood,5\nPoor,1\nAverage,3\n";
    assert_eq!(json(&["ols", "y ~ g"], ratings)["n"], 7);
}

#[test]
fn a_date_format_claims_cells_that_look_like_numbers_but_not_amounts() {
    for (format, data, slope) in
        [("%s", "d,y\n1700000000,10\n1700086400,20\n", 10), ("%Y.%m", "d,y\n2020.09,0\n2020.10,60\n", 2)]
    {
        let fit = json(&["ols", "y ~ d", "--date-format", format], data);
        assert_holds(&fit["coefficients"][1]["estimate"], &json!(slope), 1e-9, format);
    }
}

#[test]
fn a_blank_cell_and_a_name_with_a_space_do_not_shift_an_aligned_row() {
    let rows = |odd: &str| {
        format!("name       x    y    z\nBo         1   12    5\n{odd}\nCy         3   19    6\nDi 4 21 9\n")
    };
    for odd in ["Ann Lee    2         7", "Ann Lee    2   15", "Zoë Ü          15    7"] {
        assert_refused(&["ols", "z ~ y"], rows(odd), 1, &["line 3", "needs quotes"]);
        assert_eq!(json(&["ols", "z ~ y", "--skip-bad-rows"], rows(odd))["n"], 3);
    }
    for whole in ["Maximilian 2   15    7", "Ann 2   15  7", "\"Ann Lee\"  2   NA    7"] {
        assert_eq!(json(&["ols", "z ~ x"], rows(whole))["n"], 4, "{whole}");
    }
}

#[test]
fn a_few_rows_bear_out_a_total_or_mean_under_any_label() {
    let five = "name,x,y\nAl,1,12\nBo,2,15\nCy,3,19\nDi,4,21\nEd,7,31\n";
    for ending in [
        "Razem,17,98\n",
        "Razem,3.4,98\n",
        "Razem,,98\n",
        "Razem,17,98\nRazem,34,196\n",
        "Total,17,98\nAverage,4,25\n",
        "Medel,3.4,19.6\n",
        "3,17,98\n",
        "Medel,3.4,19.6\nSumma,17,98\nStörst,7,31\n",
    ] {
        let fit = json(&["ols", "y ~ 1"], format!("{five}{ending}"));
        assert_eq!(fit["n"], 5, "{ending}");
        assert!(note(&fit, "totals_row").unwrap().contains("line 7"));
    }
    // Whole numbers this small could be data, so the row is kept, though not in silence.
    let doubtful = json(&["ols", "y ~ x"], "name,x,y\nAl,1,12\nBo,2,15\nCy,3,19\nDi,4,21\nEd,5,28\nMedel,3,19\n");
    assert_eq!(doubtful["n"], 6);
    assert!(note(&doubtful, "possible_totals_row").unwrap().contains("line 7"));
}

#[test]
fn a_series_or_design_whose_rows_add_up_is_data() {
    let doubling = table("x,y", 24, |row| format!("{},{}", 1 << row, 3 << row));
    let counting = table("x,y", 5, |row| format!("{},{}", row + 1, 1234 * (row + 1)));
    let doses = "x,y\n100,3\n200,4\n300,8\n400,9\n1000,11\n";
    let centre_point = "x,z,y\n-1,-1,3.1\n1,-1,5.2\n-1,1,4.4\n1,1,9.3\n0,0,6.1\n";
    for data in [&doubling, &counting, doses, centre_point] {
        assert_eq!(json(&["ols", "y ~ x"], data)["n"], data.lines().count() - 1, "{data}");
    }
}

#[test]
fn a_column_that_is_not_in_use_bears_out_a_total_alike_at_any_size_from_a_file_and_a_pipe() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("towns.csv");
    for rows in [20, 60_000] {
        // The first rows are nothing like the rest, and only the total shows that the comma groups thousands.
        let people = |row: usize| if row < 500 { 1_001 + row } else { 900_000 + row % 997 };
        let grouped = |value: usize| {
            let digits = value.to_string();
            format!(
                "\"{}\"",
                digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect::<Vec<_>>().join(",")
            )
        };
        let body = table("town,people,rate", rows, |row| format!("t,{},{}", grouped(people(row)), row % 7));
        let sum: usize = (0..rows).map(people).sum();
        for (value, left_out) in [(sum, 1), (sum + sum / 20, 0)] {
            let row = format!("Razem,{},5\n", grouped(value));
            for data in [format!("{body}{row}"), body.replacen('\n', &format!("\n{row}"), 1)] {
                std::fs::write(&path, &data).unwrap();
                assert_eq!(json(&["ols", "rate ~ 1", path.to_str().unwrap()], "")["n"], rows + 1 - left_out);
                assert_eq!(json(&["ols", "rate ~ 1"], &data)["n"], rows + 1 - left_out);
            }
        }
    }
}

#[test]
fn subtotals_under_an_unknown_label_are_refused_by_their_total() {
    let data =
        "g,x,y\na,1,12\na,2,15\nRazem,3,27\nb,3,19\nb,4,21\nRazem,7,40\nc,5,28\nc,6,31\nRazem,11,59\nOgółem,21,126\n";
    assert_refused(&["ols", "y ~ x"], data, 1, &["line 11", "subtotals", "--lines"]);
    assert_eq!(json(&["ols", "y ~ x", "--lines=1-3,5-6,8-9"], data)["n"], 6);
}
