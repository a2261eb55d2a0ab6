//! Reads a saved model or report.

use std::io::{self, Read};

use crate::diagnostic::Result;
use crate::source::Input;

/// All its bytes, or only the first if they cannot begin JSON.
pub fn read_json(source: &Input) -> Result<Vec<u8>> {
    read(source).map_err(|error| source.unreadable(error))
}

fn read(source: &Input) -> io::Result<Vec<u8>> {
    let mut reader: Box<dyn Read> =
        if let Input::File(path) = source { Box::new(std::fs::File::open(path)?) } else { Box::new(io::stdin()) };
    let mut bytes = Vec::new();
    reader.by_ref().take(4096).read_to_end(&mut bytes)?;
    // Data named in its place may be huge, and its start is enough to refuse it.
    if bytes.trim_ascii_start().iter().take(4).any(|&byte| b"{[".contains(&byte)) {
        reader.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
