//! Files as people really have them: each is read as the clean table, or refused with its cause.

use std::io::Write;

use serde_json::json;

use crate::support::{assert_holds, assert_refused, column, json, note};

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
