//! Every example in the manual and in `--help` runs, in a copy of `testdata/`, and prints what the manual shows.
//! `UPDATE_MANUAL=1 cargo test examples` writes the present output into the manual.
#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::{BINARY, TESTDATA, text};

const COMMANDS: [&str; 19] = [
    "ols",
    "wls",
    "fwls",
    "rlm",
    "quantreg",
    "iv",
    "logit",
    "probit",
    "poisson",
    "glm",
    "bayes",
    "bptest",
    "compare",
    "predict",
    "table",
    "columns",
    "completions",
    "man",
    "schema",
];

struct Shell(tempfile::TempDir);

impl Shell {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(".", folder.path().join("testdata")).unwrap();
        for path in files(Path::new(TESTDATA), "csv") {
            fs::copy(&path, folder.path().join(path.file_name().unwrap())).unwrap();
        }
        Self(folder)
    }

    /// Both streams, and whether it succeeded.
    fn run(&self, line: &str) -> (String, bool) {
        let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        let output = shell
            .args(["-c", &format!("exec 2>&1; {line}")])
            .current_dir(&self.0)
            .env("PATH", path)
            .env_remove("COLUMNS")
            .stdin(Stdio::null())
            .output()
            .unwrap();
        (String::from_utf8(output.stdout).unwrap(), output.status.success())
    }
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|own| own == extension))
        .collect()
}

/// The same words, and the same numbers but for the last digits, in which machines differ. Draws differ altogether.
fn agrees(shown: &str, printed: &str, is_sampled: bool) -> bool {
    let [shown, printed] = [shown, printed].map(|text| {
        text.split([' ', '\n', ',']).filter(|word| !word.trim_matches(['-', '=']).is_empty()).collect::<Vec<_>>()
    });
    let is_same = |(a, b): (&&str, &&str)| {
        a == b
            || matches!((a.parse::<f64>(), b.parse::<f64>()), (Ok(a), Ok(b)) if is_sampled || (a - b).abs() < 1e-6 * a.abs())
    };
    shown.len() == printed.len() && shown.iter().zip(&printed).all(is_same)
}

#[test]
fn the_manual_shows_what_is_printed() {
    let (root, mut examples) = (Path::new(env!("CARGO_MANIFEST_DIR")), 0);
    for page in files(&root.join("docs"), "md").into_iter().chain([root.join("README.md")]) {
        let (shell, original) = (Shell::new(), fs::read_to_string(&page).unwrap());
        let mut updated = original.clone();
        for block in original.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            let mut fresh = String::new();
            for example in format!("\n{block}").split("\n$ ").skip(1) {
                let (line, shown) = example.split_once('\n').unwrap_or((example, ""));
                let (printed, succeeded) = shell.run(line);
                assert_eq!(succeeded, !printed.starts_with("error:"), "{}: {line}\n{printed}", page.display());
                let is_updating = std::env::var_os("UPDATE_MANUAL").is_some();
                assert!(
                    is_updating || agrees(shown, &printed, line.contains("bayes")),
                    "{}: {line}\n{printed}",
                    page.display()
                );
                fresh += &format!("$ {line}\n{printed}");
                examples += 1;
            }
            updated = updated.replace(&format!("```console\n{block}```"), &format!("```console\n{fresh}```"));
        }
        // Commands that are shown without their output.
        for line in original
            .split('`')
            .chain(original.lines())
            .filter(|text| text.starts_with("csvreg ") && text.contains(".csv") && !text.contains('\n'))
        {
            let (printed, succeeded) = shell.run(&line.replace("\\|", "|"));
            assert!(succeeded, "{}: {line}\n{printed}", page.display());
        }
        if std::env::var_os("UPDATE_MANUAL").is_some() {
            fs::write(&page, updated).unwrap();
        }
    }
    assert!(examples > 15);
}

#[test]
fn help_ends_with_examples_that_run() {
    for arguments in COMMANDS.iter().map(|command| vec![*command, "--help"]).chain([vec!["--help"]]) {
        let (shell, help) = (Shell::new(), text(&arguments, ""));
        for line in help.split_once("Examples:\n").unwrap().1.lines() {
            let (printed, succeeded) = shell.run(line);
            assert!(succeeded, "{line}\n{printed}");
        }
    }
}

#[test]
fn short_help_fits_a_screen_and_the_manual_page_has_every_command() {
    let page = text(&["man"], "");
    let overview = text(&["-h"], "");
    assert!(overview.lines().count() <= 40 && page.matches(".SH \"CSVREG ").count() == COMMANDS.len());
    for command in COMMANDS {
        let help = text(&[command, "-h"], "");
        assert!(help.lines().count() <= 40 && help.lines().all(|line| line.chars().count() <= 100), "{help}");
        assert!(overview.split([' ', ',']).any(|word| word == command), "{command}");
        assert!(page.contains(&format!(".SH \"CSVREG {}\"", command.to_uppercase())));
    }
}
