//! Opens an input as a stream of UTF-8.

use std::fs::File;
use std::io::{self, Cursor, IsTerminal, Read};
use std::path::PathBuf;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::InputFormat;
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

impl Opened {
    /// UTF-8 that is already in memory.
    pub fn of_text(text: Vec<u8>) -> Self {
        Self {
            size: Some(text.len() as u64),
            reader: Box::new(Cursor::new(text)),
            is_pipe: false,
            is_transcoded: false,
        }
    }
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

    /// `stated` is what the user said of all inputs.
    pub(super) fn format(&self, stated: Option<InputFormat>) -> InputFormat {
        match self {
            Self::File(path) => stated.unwrap_or_else(|| InputFormat::of(path)),
            Self::Stdin | Self::Text(..) => stated.unwrap_or_default(),
        }
    }

    /// All of it, decompressed but not decoded.
    pub(super) fn read_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_bytes()?.reader.read_to_end(&mut bytes).map_err(|error| self.unreadable(error))?;
        Ok(bytes)
    }

    /// Its path, if it is a file that can be read at any place as it is.
    pub(super) fn seekable_path(&self) -> Result<Option<PathBuf>> {
        match self {
            Self::File(path) if path.is_file() && self.open_bytes()?.size.is_some() => Ok(Some(path.clone())),
            _ => Ok(None),
        }
    }

    /// As text, which is in `encoding` unless a byte-order mark says otherwise.
    pub(super) fn open(&self, encoding: Option<&'static Encoding>) -> Result<Opened> {
        let opened = self.open_bytes()?;
        let (start, bytes) = peek(opened.reader).map_err(|error| self.unreadable(error))?;
        // UTF-8 passes untouched, so that a bad byte can be named by its line.
        let encoding = Encoding::for_bom(&start)
            .map(|found| found.0)
            .or(encoding)
            .filter(|&encoding| encoding != encoding_rs::UTF_8);
        let decoded =
            DecodeReaderBytesBuilder::new().encoding(encoding).utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Opened { reader: Box::new(decoded), is_transcoded: encoding.is_some(), ..opened })
    }

    fn open_bytes(&self) -> Result<Opened> {
        if *self == Self::Stdin && io::stdin().is_terminal() {
            return Err(Error::usage("no file was named, and nothing is piped in")
                .help("add the file after the formula or model"));
        }
        self.try_open().map_err(|error| self.unreadable(error))
    }

    fn try_open(&self) -> io::Result<Opened> {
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
        let reader = if is_compressed { decompress(&magic, raw)? } else { raw };
        Ok(Opened { reader, size: size.filter(|_| !is_compressed), is_pipe: size.is_none(), is_transcoded: false })
    }
}

/// The first few of `bytes`, and all of them again.
fn peek(mut bytes: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut start = Vec::new();
    bytes.by_ref().take(MAGIC_LENGTH as u64).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}
