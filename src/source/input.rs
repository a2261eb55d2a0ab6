//! Opens an input as a stream of UTF-8.

use std::fs::File;
use std::io::{self, Cursor, IsTerminal, Read};
use std::path::PathBuf;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::decompress::{Bytes, MAGIC_LENGTH, decompress, is_compressed};
use crate::diagnostic::{Error, Result};

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    Stdin,
    File(PathBuf),
    /// CSV text that is already in memory, and what to call it.
    Text(String, Vec<u8>),
}

pub(super) struct Opened {
    pub reader: Bytes,
    /// The number of bytes that `reader` will give, if that is known.
    pub size: Option<u64>,
    /// Whether bytes may arrive slowly.
    pub is_pipe: bool,
    /// Whether the text is decoded from something other than UTF-8.
    pub is_transcoded: bool,
}

impl Input {
    pub fn name(&self) -> String {
        match self {
            Self::Stdin => "standard input".to_owned(),
            Self::File(path) => path.display().to_string(),
            Self::Text(name, _) => name.clone(),
        }
    }

    /// A file that does not exist counts, so that trying it reports that.
    pub fn can_be_reopened(&self) -> bool {
        matches!(self, Self::File(path) if path.is_file() || !path.exists())
    }

    /// Fails if this is a file that is not there.
    pub fn check_exists(&self) -> Result<()> {
        match self {
            Self::File(path) => path.metadata().map(drop).map_err(|error| self.unreadable(error)),
            _ => Ok(()),
        }
    }

    pub fn unreadable(&self, error: io::Error) -> Error {
        anyhow::Error::new(error).context(format!("cannot read {}", self.name())).into()
    }

    pub(super) fn open(&self, encoding: Option<&'static Encoding>) -> Result<Opened> {
        if *self == Self::Stdin && io::stdin().is_terminal() {
            return Err(Error::usage("no file was named, and nothing is piped in")
                .help("add the file after the formula or model"));
        }
        self.try_open(encoding).map_err(|error| self.unreadable(error))
    }

    fn try_open(&self, encoding: Option<&'static Encoding>) -> io::Result<Opened> {
        let (raw, size): (Bytes, _) = match self {
            Self::Text(_, bytes) => (Box::new(Cursor::new(bytes.clone())), Some(bytes.len() as u64)),
            Self::File(path) => {
                let file = File::open(path)?;
                let metadata = file.metadata()?;
                (Box::new(file), metadata.is_file().then_some(metadata.len()))
            }
            Self::Stdin => {
                // A wider pipe means fewer turns with the writer. It fails harmlessly on anything else.
                #[cfg(target_os = "linux")]
                let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), 1 << 20);
                (Box::new(io::stdin()), None)
            }
        };
        let (magic, raw) = peek(raw)?;
        let is_compressed = is_compressed(&magic);
        let (start, plain) = if is_compressed { peek(decompress(&magic, raw)?)? } else { (magic, raw) };
        // A byte-order mark wins over the option. UTF-8 passes untouched, so that a bad byte can be named by its line.
        let encoding = Encoding::for_bom(&start)
            .map(|found| found.0)
            .or(encoding)
            .filter(|&encoding| encoding != encoding_rs::UTF_8);
        let decoded =
            DecodeReaderBytesBuilder::new().encoding(encoding).utf8_passthru(true).strip_bom(true).build(plain);
        Ok(Opened {
            reader: Box::new(decoded),
            size: size.filter(|_| !is_compressed),
            is_pipe: size.is_none(),
            is_transcoded: encoding.is_some(),
        })
    }
}

/// The first few of `bytes`, and all of them again.
fn peek(mut bytes: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut start = Vec::new();
    bytes.by_ref().take(MAGIC_LENGTH as u64).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}
