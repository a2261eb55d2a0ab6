//! gzip and zstd, read as their own tools read them.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

pub type Bytes = Box<dyn Read + Send>;

/// How many bytes [`is_compressed`] needs.
pub const MAGIC_LENGTH: usize = 4;
/// The most that `zstd --long` writes. Memory is only taken as the window fills.
const LARGEST_WINDOW_LOG: u32 = 31;

pub fn is_compressed(magic: &[u8]) -> bool {
    is_gzip(magic) || matches!(magic, [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18])
}

fn is_gzip(magic: &[u8]) -> bool {
    magic.starts_with(&[0x1f, 0x8b])
}

/// The content of `compressed`, which starts with `magic`.
pub fn decompress(magic: &[u8], compressed: Bytes) -> io::Result<Bytes> {
    if is_gzip(magic) {
        return Ok(Box::new(GzipMembers(Some(GzDecoder::new(BufReader::new(compressed))))));
    }
    let mut decoder = zstd::Decoder::new(compressed)?;
    decoder.window_log_max(LARGEST_WINDOW_LOG)?;
    Ok(Box::new(decoder))
}

/// flate2 reads several members too, but refuses the zeros that tapes and block devices pad them with.
struct GzipMembers(Option<GzDecoder<BufReader<Bytes>>>);

impl Read for GzipMembers {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let has_more = skip_zeros(member.get_mut())?;
            self.0 = self.0.take().filter(|_| has_more).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// Returns whether anything follows them.
fn skip_zeros(bytes: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let zeros = match bytes.fill_buf()? {
            [] => return Ok(false),
            [1..=255, ..] => return Ok(true),
            available => available.iter().take_while(|&&byte| byte == 0).count(),
        };
        bytes.consume(zeros);
    }
}
