//! Reports as JSON.

use anyhow::Context;

use crate::diagnostic::Result;
use crate::report::Entry;

/// One indented object, or with `--by` an object on a line for each group.
pub fn objects(entries: &[Entry]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for entry in entries {
        let written = if entry.group.is_empty() {
            serde_json::to_writer_pretty(&mut out, entry)
        } else {
            serde_json::to_writer(&mut out, entry)
        };
        written.context("cannot write JSON")?;
        out.push(b'\n');
    }
    Ok(out)
}
