//! Opens an input as a stream of UTF-8.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, IsTerminal, Read};
use std::path::PathBuf;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::diagnostic::{Error, Result};

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    Stdin,
    File(PathBuf),
    /// CSV text that is already in memory, and what to call it.
    Text(String, Vec<u8>),
}

pub(super) struct Opened {
    pub reader: Box<dyn Read + Send>,
    /// The number of bytes that `reader` will give, if that is known.
    pub size: Option<u64>,
    /// Whether bytes may arrive slowly.
    pub is_pipe: bool,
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
        let (mut raw, size): (Box<dyn Read + Send>, _) = match self {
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
        let mut magic = Vec::new();
        raw.by_ref().take(4).read_to_end(&mut magic)?;
        let whole = Cursor::new(magic.clone()).chain(raw);
        let (plain, plain_size): (Box<dyn Read + Send>, _) = match magic[..] {
            [0x1f, 0x8b, ..] => (Box::new(flate2::read::MultiGzDecoder::new(whole)), None),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
                (Box::new(ZstdFrames { source: BufReader::new(whole), decoder: FrameDecoder::new() }), None)
            }
            _ => (Box::new(whole), size),
        };
        let decoded =
            DecodeReaderBytesBuilder::new().encoding(encoding).utf8_passthru(true).strip_bom(true).build(plain);
        Ok(Opened { reader: Box::new(decoded), size: plain_size, is_pipe: size.is_none() })
    }
}

/// ruzstd's own streaming decoder stops after one frame, which would silently lose the later rows.
struct ZstdFrames<R> {
    source: R,
    decoder: FrameDecoder,
}

impl<R: BufRead> Read for ZstdFrames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoder.can_collect() == 0 {
            if !self.decoder.is_finished() {
                self.decoder
                    .decode_blocks(&mut self.source, BlockDecodingStrategy::UptoBlocks(1))
                    .map_err(io::Error::other)?;
                continue;
            }
            if self
                .decoder
                .get_checksum_from_data()
                .is_some_and(|stated| Some(stated) != self.decoder.get_calculated_checksum())
            {
                return Err(io::Error::other("the zstd checksum does not match"));
            }
            if self.source.fill_buf()?.is_empty() {
                return Ok(0);
            }
            match self.decoder.reset(&mut self.source) {
                Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame { length, .. })) => {
                    io::copy(&mut self.source.by_ref().take(length.into()), &mut io::sink())?;
                }
                outcome => outcome.map_err(io::Error::other)?,
            }
        }
        self.decoder.read(buffer)
    }
}
