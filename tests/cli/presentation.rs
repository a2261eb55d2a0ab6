//! Layout, pictures and words. Users' text stays text in all of them.

use unicode_width::UnicodeWidthStr;

use crate::support::{Random, both, command, finish, json, table, text};

const HOSTILE: &str = "x,y,g\n0,0,=1+1\n1,1,<script>a&b\n2,4,z_1%|\u{1b}[31m\n3,2,=1+1\n4,2,<script>a&b\n5,7,z_1%|\u{1b}[31m\n6,1,=1+1\n7,3,<script>a&b\n8,2,z_1%|\u{1b}[31m\n";

fn svg(arguments: &[&str], input: &str) -> String {
    let svg = text(&[arguments, &["--plot=/dev/stdout"]].concat(), input);
    resvg::usvg::roxmltree::Document::parse(&svg).unwrap();
    svg
}

#[test]
fn the_summary_is_aligned_with_long_and_wide_names() {
    let data =
        table("房价,面积 in square metres as measured by the surveyor", 9, |row| format!("{},{row}", row * row));
    let summary = text(&["ols", "房价 ~ ."], data);
    let widths: Vec<_> =
        summary.lines().skip(1).take_while(|line| !line.is_empty()).map(UnicodeWidthStr::width).collect();
    assert!(widths.len() > 15 && widths.iter().all(|width| *width == widths[0]), "{summary}");
}

#[test]
fn a_long_factor_is_cut_short_for_people_only() {
    let data = table("y,g", 400, |row| format!("{},g{}", row * row % 17, row % 100));
    let lines = |options: &[&str]| {
        text(&[&["ols", "y ~ g"], options].concat(), &data).lines().filter(|line| line.starts_with("g[T.")).count()
    };
    assert_eq!([lines(&[]), lines(&["--format=r"]), lines(&["--full"]), lines(&["--format=csv"])], [10, 10, 99, 99]);
}

#[test]
fn names_never_become_markup() {
    for by in [&["y ~ x + g"][..], &["y ~ x", "--by=g"]] {
        let written = |format: &str| {
            let (out, aside) = both(&[&["ols", "--explain", "--plot=-", "--format", format], by].concat(), HOSTILE);
            assert!(!(out.contains('\u{1b}') || aside.contains('\u{1b}')), "{format}");
            out
        };
        assert!(
            written("summary").contains("\\u{1b}[31m")
                && written("r").contains("z_1%|")
                && written("json").contains("\\u001b")
        );
        assert!(!written("csv").lines().any(|line| line.starts_with('=')));
        assert!(written("markdown").contains("z\\_1%\\|") && !written("markdown").contains(" <script"));
        assert!(written("latex").contains("z\\_1\\%$|$\\textbackslash{}"));
        let page = written("html");
        assert!(
            page.contains("<svg")
                && page.contains("&lt;script&gt;a&amp;b")
                && !page.contains("<script")
                && !page.contains("http")
        );
    }
}

#[test]
fn each_picture_has_its_panels() {
    for (arguments, titles) in [
        (
            &["ols", "y ~ x"][..],
            &["prediction bands", "Residuals against fitted", "Scale-location", "Normal Q-Q", "line "][..],
        ),
        (&["fwls", "y ~ x + z"], &["before weighting", "after weighting"]),
        (&["compare", "y ~ x", "--sd=x"], &["OLS", "WLS", "FWLS", "prediction bands"]),
        (&["compare", "y ~ x + z"], &["HC3", "Intercept"]),
        (&["bayes", "y ~ x"], &["Trace of sigma", "Density of x", "chain 4"]),
        (&["ols", "y ~ x", "--by=g"], &["Estimates and 95% intervals"]),
    ] {
        let svg = svg(&[arguments, &["panel.csv"]].concat(), "");
        assert!(titles.iter().all(|title| svg.contains(title)), "{arguments:?}");
    }
}

#[test]
fn many_rows_make_a_small_picture_that_keeps_the_outlier() {
    let mut random = Random(1);
    for rows in [4000, 200_000] {
        let data = table("x,y", rows, |_| format!("{:.4},{:.4}", random.uniform(1.0, 2.0), random.uniform(0.0, 1.0)))
            + "2,1.3\n";
        let svg = svg(&["wls", "y ~ x", "--weights=x"], &data);
        assert!(svg.len() < 1_000_000 && svg.contains(&format!("line {}", rows + 2)), "{} bytes", svg.len());
    }
}

#[test]
fn the_terminal_picture_fits_the_window() {
    for width in [40, 80, 160] {
        let mut narrow = command(&["fwls", "y ~ x", "panel.csv", "--format=csv", "--plot=-"]);
        narrow.env("COLUMNS", width.to_string());
        let picture = String::from_utf8(finish(narrow, "").stderr).unwrap();
        let widest =
            picture.lines().filter(|line| !line.starts_with("note:")).map(UnicodeWidthStr::width).max().unwrap();
        assert!((width - 3..=width).contains(&widest), "{widest} in {width}");
    }
}

#[test]
fn a_png_has_ink_in_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("plot.png");
    text(&["ols", "y ~ x", "ten.csv", "--plot", path.to_str().unwrap()], "");
    let image = resvg::tiny_skia::Pixmap::decode_png(&std::fs::read(path).unwrap()).unwrap();
    let title = &image.pixels()[..50 * image.width() as usize];
    assert!(title.iter().filter(|pixel| pixel.red() < 100).count() > 50, "the title is drawn with the embedded font");
}

#[test]
fn an_explanation_uses_the_numbers_and_names_of_its_fit() {
    let data = "wage,school,sex\n10,1,f\n20,2,f\n40,3,f\n30,1,m\n90,2,m\n270,3,m\n";
    let report = json(&["ols", "log(wage) ~ school * sex", "--explain"], data);
    let words: String =
        report["explanation"].as_array().unwrap().iter().map(|passage| passage["text"].as_str().unwrap()).collect();
    for sentence in [
        "One more unit of school goes with a typical (geometric mean) wage that is 100% higher, where sex is f",
        "Rows where sex is m have a typical (geometric mean) wage that is 100% higher than rows where it is f, where school is 0",
        "Going from where sex is f to where sex is m, the ratio in wage that goes with one more unit of school is multiplied by 1.5",
    ] {
        assert!(words.contains(sentence), "{sentence}: {words}");
    }
}

#[test]
fn every_key_of_an_output_is_in_its_schema() {
    for (name, arguments) in [
        ("fit", &["fwls", "y ~ x", "--hypothesis=x = 1", "--by=h", "--explain"][..]),
        ("fit", &["rlm", "y ~ x", "--sd=x"]),
        ("bptest", &["bptest", "y ~ x"]),
        ("compare", &["compare", "y ~ x"]),
        ("bayes", &["bayes", "y ~ x"]),
        ("columns", &["columns"]),
    ] {
        let (schema, output) = (text(&["schema", name], ""), json(&[arguments, &["panel.csv"]].concat(), ""));
        assert!(output.as_object().unwrap().keys().all(|key| schema.contains(&format!("\"{key}\": {{"))), "{name}");
    }
}
