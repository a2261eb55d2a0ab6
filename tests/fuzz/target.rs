//! Feeds each input to the command line, as the part that `FUZZ_TARGET` names. Any panic or hang is a fault.
#![no_main]

const PANEL: &str = "y,x,z,g,day,ok\n1,1,5,a,2024-01-01,true\n3,2,4,b,2024-01-02,false\n2,3,,a,2024-02-01,true\n7,4,9,c,2024-03-01,true\n\
    5,5,1,b,2024-03-09,false\n9,6,2,c,2024-04-01,false\n8,7,7,a,2024-05-01,true\n15,8,0,b,2024-06-01,true\n";

fn csvreg(arguments: &[&str]) {
    csvreg::run(["csvreg"].iter().chain(arguments).chain(&["--threads=1"]));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, bytes)) = bytes.split_first() else { return };
    let testdata = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata");
    match std::env::var("FUZZ_TARGET").as_deref() {
        Ok("formula") => {
            let text = String::from_utf8_lossy(bytes);
            std::fs::write("panel.csv", PANEL).unwrap();
            match choice % 8 {
                0 => csvreg(&["ols", "y ~ x", "panel.csv", &format!("--where={text}")]),
                1 => csvreg(&["wls", "y ~ x", "panel.csv", &format!("--weights={text}"), "--save=-"]),
                2 => csvreg(&["bptest", "y ~ x", "panel.csv", &format!("--variance={text}")]),
                3 => csvreg(&["ols", "y ~ x * g", "panel.csv", &format!("--hypothesis={text}")]),
                4 => csvreg(&["ols", &format!(" {text}"), "panel.csv", "--cov=hc3", "--format=html"]),
                _ => csvreg(&["ols", &format!(" {text}"), "panel.csv"]),
            }
        }
        Ok("reader") => {
            // An input over 64 KiB takes other paths, so now and then its first half is repeated.
            let (start, end) = bytes.split_at(bytes.len() / 2);
            let repeats = if choice >= 248 { 70_000 / start.len().max(1) } else { 1 };
            std::fs::write("input.csv", [&start.repeat(repeats), end].concat()).unwrap();
            match choice % 7 {
                0 => csvreg(&["columns", "input.csv"]),
                1 => csvreg(&["ols", "y ~ .", "input.csv", "--skip-bad-rows", "--augment=-"]),
                2 => csvreg(&["predict", &format!("{testdata}/models/v1-wls.json"), "input.csv"]),
                3 => csvreg(&["ols", "c2 ~ C(c1)", "input.csv", "--no-header", "--skip=1", "--format=r"]),
                4 => csvreg(&["ols", "y ~ .", "input.csv", "--input=jsonl", "--skip-bad-rows", "--augment=-"]),
                5 => csvreg(&["ols", "y ~ x", "input.csv", "--lines=2-4,6-", "--date-format=%F %R%z"]),
                _ => csvreg(&["ols", "y ~ x", "input.csv", "--json"]),
            }
        }
        _ => {
            std::fs::write("model.json", bytes).unwrap();
            csvreg(&["predict", "model.json", &format!("{testdata}/models/rows.csv")]);
        }
    }
});
