//! A file appears whole or not at all, and never replaces an input.
#![cfg(unix)]

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use crate::support::{BINARY, assert_refused, command, finish, table, text};

fn place(folder: &tempfile::TempDir, name: &str) -> String {
    folder.path().join(name).display().to_string()
}

fn names(folder: &tempfile::TempDir) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn an_input_is_never_replaced_under_any_name() {
    let folder = tempfile::tempdir().unwrap();
    let [data, soft, hard] = ["data.csv", "soft", "hard"].map(|name| place(&folder, name));
    fs::write(&data, "x,y\n1,1\n2,3\n3,4\n").unwrap();
    symlink(&data, &soft).and_then(|()| fs::hard_link(&data, &hard)).unwrap();
    for target in [&data, &soft, &hard] {
        assert_refused(&["ols", "y ~ x", &data, "--augment", target], "", 2, &["is an input"]);
    }
    let redirected =
        command(&["ols", "y ~ x", "--save", &data]).stdin(fs::File::open(&data).unwrap()).output().unwrap();
    assert_eq!((redirected.status.code(), fs::read_to_string(&data).unwrap().lines().count()), (Some(2), 4));
}

#[test]
fn a_failed_or_killed_run_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let model = place(&folder, "model.json");
    fs::write(&model, "old").unwrap();
    assert_refused(
        &["ols", "y ~ x", "--save", &model, "--augment=/dev/full"],
        "x,y\n1,1\n2,3\n3,4\n",
        1,
        &["cannot write /dev/full"],
    );
    let mut child =
        command(&["ols", "y ~ x", "--save", &model, "--memory=0"]).env("TMPDIR", folder.path()).spawn().unwrap();
    // More than a pipe holds, so the run has begun to spill by the time this returns.
    child.stdin.as_mut().unwrap().write_all(table("x,y", 400_000, |row| format!("{row},1")).as_bytes()).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(
        (names(&folder), fs::read_to_string(&model).unwrap()),
        (vec!["model.json".to_owned()], "old".to_owned())
    );
}

#[test]
fn an_unwritable_path_is_reported_before_the_input_is_read() {
    let mut child = command(&["ols", "y ~ x", "--save=no/such/folder.json"]).spawn().unwrap();
    let _held_open = child.stdin.take();
    assert!(
        String::from_utf8(child.wait_with_output().unwrap().stderr)
            .unwrap()
            .contains("cannot write no/such/folder.json")
    );
}

#[test]
fn a_replaced_file_keeps_its_link_and_permissions() {
    let folder = tempfile::tempdir().unwrap();
    let [real, link] = ["real", "link"].map(|name| place(&folder, name));
    fs::write(&real, "old")
        .and_then(|()| fs::set_permissions(&real, fs::Permissions::from_mode(0o640)))
        .and_then(|()| symlink(&real, &link))
        .unwrap();
    text(&["ols", "y ~ x", "ten.csv", "--save", &link], "");
    assert!(
        fs::read_to_string(&real).unwrap().contains("format_version")
            && fs::symlink_metadata(&link).unwrap().is_symlink()
    );
    assert_eq!((fs::metadata(&real).unwrap().permissions().mode() & 0o777, names(&folder).len()), (0o640, 2));
}

#[test]
fn pipes_are_targets() {
    let expected = text(&["ols", "y ~ x", "ten.csv", "--augment=-"], "");
    assert_eq!(text(&["ols", "y ~ x", "ten.csv", "--augment=/dev/stdout"], ""), expected);
    assert_eq!(crate::support::both(&["ols", "y ~ x", "ten.csv", "--augment=/dev/stderr"], "").1, expected);
    assert_refused(&["ols", "y ~ x", "ten.csv", "--augment=-", "--save=-"], "", 2, &["same place"]);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let mut child = command(&["ols", "y ~ x", "--augment=-"]).spawn().unwrap();
    child.stdin.take().unwrap().write_all(table("x,y", 50_000, |row| format!("{row},{}", row % 7)).as_bytes()).unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

/// The error of a run that fails under the limits that `script` sets.
fn error_under(script: &str, input: String) -> String {
    let mut limited = Command::new("sh");
    limited.args(["-c", script, BINARY]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let output = finish(limited, input);
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0), "{message}");
    message
}

#[test]
fn a_disk_that_cannot_take_the_spill_is_a_clear_error() {
    let script = "trap '' XFSZ; ulimit -f 64; exec \"$0\" ols 'y ~ x' --memory 0";
    let message = error_under(script, table("x,y", 100_000, |row| format!("{row},1")));
    assert!(message.contains("cannot spill") && message.contains("TMPDIR"), "{message}");
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_memory_is_a_clear_error() {
    // The cross-product of 9,000 columns takes 650 MB.
    let script = "ulimit -v 400000; exec \"$0\" ols 'y ~ g' --cov hac --threads 1";
    let message = error_under(script, table("g,y", 18_000, |row| format!("g{},{row}", row % 9000)));
    assert!(message.starts_with("error: the system refused more memory"), "{message}");
}
