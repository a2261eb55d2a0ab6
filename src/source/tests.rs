//! What is read must not depend on where pieces are cut, or on how many threads read them.

use proptest::prelude::*;

use super::*;
use crate::runtime::{Progress, Runtime};
use crate::table::{Batch, Mode, Pass};

/// Every cell of the columns x and y with its line, and the notes; or the error.
fn read(text: &str, piece_size: usize, threads: usize) -> String {
    let inputs = [Input::Text("test".to_owned(), text.as_bytes().to_vec())];
    let options = ReadOptions { piece_size: Some(piece_size), ..ReadOptions::default() };
    let request =
        |name: &str| Request { name: name.to_owned(), mode: Mode::Detect, most_labels: 100, is_tolerant: false };
    let runtime = Runtime::new(Some(threads), None, Progress::hidden());
    let wanted = Wanted { columns: ["x", "y"].map(request).into(), ..Wanted::default() };
    let loaded = Inputs::open(&inputs, &options, &["x", "y"]).and_then(|inputs| inputs.load(&wanted, &runtime));
    let described = loaded.and_then(|loaded| {
        let add = |cells: &mut String, (): &mut (), batch: &Batch| {
            *cells += &format!(
                "{:?}",
                (0..batch.rows()).map(|row| [0, 1, 2].map(|column| batch.column(column)[row])).collect::<Vec<_>>()
            );
            Ok(())
        };
        let cells = loaded.table.reduce(Pass::named("test"), String::new, add, |all, some| *all += &some)?;
        Ok(format!("{cells} {:?} {:?}", loaded.table.schema.columns[0].labels, loaded.notes))
    });
    described.unwrap_or_else(|error| error.to_string())
}

fn rows() -> impl Strategy<Value = String> {
    let column = |cell: &str| {
        prop::collection::vec(
            proptest::string::string_regex(&format!(r#"({cell});[0-9];(n|"a\n1;2")(\n|\r\n|\n\n)"#)).unwrap(),
            1..25,
        )
    };
    let kinds = prop_oneof![
        column(r"[1-9]\.[0-9]{3}|[0-9]|-[1-9],[0-9]{3}|[0-9],5|\?|"),
        column(r"[1-9]\.[0-9]{3}|[0-9]{1,18}|0\.25|NA| 7 |1e-3"),
        column(r"0[1-9]/0[1-9]/2024|01/1[0-5]/2024|"),
        column(r#"a|b|"a"| b|None|NA|\?"#),
        column(r"[0-9]|[0-9]|[0-9]|[0-9]|[0-9]|[0-9]|oops|1;2"),
    ];
    (kinds, "(Source: none\n|Total;;\n|x;y;note\n)?").prop_map(|(rows, ending)| rows.concat() + &ending)
}

proptest! {
    #![proptest_config(crate::testing::seeded(400))]
    #[test]
    fn pieces_can_be_cut_anywhere(rows in rows(), piece_size in 1_usize..60) {
        let text = format!("x;y;note\n{rows}");
        prop_assert_eq!(read(&text, piece_size, 1), read(&text, 1 << 20, 1));
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(40))]
    #[test]
    fn late_evidence_is_weighed_alike_by_any_threads(rows in rows(), piece_size in 50_usize..5000) {
        // Only past the first 64 KiB, which are read at once, do pieces go to several threads.
        let text = format!("x;y;note\n{}{rows}", format!(";1;{}\n", "n".repeat(200)).repeat(400));
        prop_assert_eq!(read(&text, piece_size, 3), read(&text, 1 << 20, 1));
    }
}
