//! Hadoop's compression codecs.

use std::io::{self, BufRead, Read, Write};
use std::path::Path;
use std::str::FromStr;

use firesteel_base::{Error, Result};
use flate2::bufread::ZlibDecoder;
use serde::{Deserialize, Serialize};

mod blocks;
pub mod bzip2_split;

use blocks::{BlockDecoder, BlockEncoder, Chunks};

const JAVA_PACKAGE: &str = "org.apache.hadoop.io.compress.";

/// A compression format. Streams that were joined end to end are read as one.
///
/// It parses from a short name, a suffix or Hadoop's class name, in any letter case:
///
/// ```
/// use firesteel_storage::Codec;
///
/// for name in ["gzip", "gz", "GzipCodec", "org.apache.hadoop.io.compress.GzipCodec"] {
///     assert_eq!(name.parse::<Codec>()?, Codec::Gzip);
/// }
/// # Ok::<(), firesteel_base::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Codec {
    /// zlib, which is Hadoop's `DefaultCodec`.
    Deflate,
    /// gzip.
    Gzip,
    /// Zstandard.
    Zstd,
    /// bzip2, the one codec whose text files can be split.
    Bzip2,
    /// Snappy in Hadoop's block framing.
    Snappy,
    /// LZ4 in Hadoop's block framing.
    Lz4,
}

impl Codec {
    /// Every codec.
    pub const ALL: [Self; 6] =
        [Self::Deflate, Self::Gzip, Self::Zstd, Self::Bzip2, Self::Snappy, Self::Lz4];

    /// The short name, the suffix, and the Java class without its package and its `Codec`.
    fn names(self) -> [&'static str; 3] {
        match self {
            Self::Deflate => ["deflate", ".deflate", "Default"],
            Self::Gzip => ["gzip", ".gz", "Gzip"],
            Self::Zstd => ["zstd", ".zst", "ZStandard"],
            Self::Bzip2 => ["bzip2", ".bz2", "BZip2"],
            Self::Snappy => ["snappy", ".snappy", "Snappy"],
            Self::Lz4 => ["lz4", ".lz4", "Lz4"],
        }
    }

    /// The short name, such as `gzip`.
    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// The suffix of files, such as `.gz`.
    pub fn suffix(self) -> &'static str {
        self.names()[1]
    }

    /// The full name of Hadoop's class.
    pub fn class_name(self) -> String {
        format!("{JAVA_PACKAGE}{}Codec", self.names()[2])
    }

    /// The codec that the suffix of `path` names, in any letter case.
    pub fn for_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        let found =
            Self::ALL.into_iter().find(|c| extension.eq_ignore_ascii_case(&c.suffix()[1..]));
        found.or(extension.eq_ignore_ascii_case("zstd").then_some(Self::Zstd))
    }

    /// Decodes the streams that `input` holds.
    pub fn decoder<'a>(
        self,
        input: impl BufRead + Send + 'a,
    ) -> io::Result<Box<dyn Read + Send + 'a>> {
        Ok(match self {
            Self::Deflate => Box::new(MultiZlibDecoder(Some(ZlibDecoder::new(input)))),
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Self::Snappy => Box::new(BlockDecoder::new(Chunks::Snappy, input)),
            Self::Lz4 => Box::new(BlockDecoder::new(Chunks::Lz4, input)),
        })
    }

    /// Starts a stream on `output`, at the level that Hadoop uses by default.
    pub fn encoder<W: Write>(self, output: W) -> io::Result<Encoder<W>> {
        use flate2::write::{GzEncoder, ZlibEncoder};
        let level = flate2::Compression::default();
        Ok(Encoder(match self {
            Self::Deflate => Stream::Deflate(ZlibEncoder::new(output, level)),
            Self::Gzip => Stream::Gzip(GzEncoder::new(output, level)),
            Self::Zstd => {
                let mut stream = zstd::Encoder::new(output, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                stream.include_checksum(true)?;
                Stream::Zstd(stream)
            }
            Self::Bzip2 => {
                Stream::Bzip2(bzip2::write::BzEncoder::new(output, bzip2::Compression::best()))
            }
            Self::Snappy => Stream::Blocks(BlockEncoder::new(Chunks::Snappy, output)),
            Self::Lz4 => Stream::Blocks(BlockEncoder::new(Chunks::Lz4, output)),
        }))
    }

    /// Appends `bytes` to `output` as one whole stream.
    pub fn compress(self, bytes: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
        let mut encoder = self.encoder(output)?;
        if let Stream::Zstd(stream) = &mut encoder.0 {
            // Otherwise it clears tables fit for megabytes, however short the value.
            stream.set_pledged_src_size(Some(bytes.len() as u64))?;
        }
        encoder.write_all(bytes)?;
        encoder.finish().map(drop)
    }
}

impl FromStr for Codec {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let lower = name.trim().to_ascii_lowercase();
        let short = lower.strip_prefix(JAVA_PACKAGE).unwrap_or(&lower);
        let short = short.strip_suffix("codec").unwrap_or(short);
        let is_name = |known: &&str| known.trim_start_matches('.').eq_ignore_ascii_case(short);
        Self::ALL.into_iter().find(|codec| codec.names().iter().any(is_name)).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            Error::invalid(format_args!("the codec {name:?} is not supported; these are: {known}"))
        })
    }
}

/// A compressed stream that is being written.
pub struct Encoder<W: Write>(Stream<W>);

enum Stream<W: Write> {
    Plain(W),
    Deflate(flate2::write::ZlibEncoder<W>),
    Gzip(flate2::write::GzEncoder<W>),
    Zstd(zstd::Encoder<'static, W>),
    Bzip2(bzip2::write::BzEncoder<W>),
    Blocks(BlockEncoder<W>),
}

impl<W: Write> Encoder<W> {
    /// Passes bytes on as they are.
    pub(crate) fn plain(output: W) -> Self {
        Self(Stream::Plain(output))
    }

    /// Ends the stream, and gives the output back.
    pub fn finish(self) -> io::Result<W> {
        match self.0 {
            Stream::Plain(output) => Ok(output),
            Stream::Deflate(stream) => stream.finish(),
            Stream::Gzip(stream) => stream.finish(),
            Stream::Zstd(stream) => stream.finish(),
            Stream::Bzip2(stream) => stream.finish(),
            Stream::Blocks(stream) => stream.finish(),
        }
    }

    fn stream(&mut self) -> &mut dyn Write {
        match &mut self.0 {
            Stream::Plain(output) => output,
            Stream::Deflate(stream) => stream,
            Stream::Gzip(stream) => stream,
            Stream::Zstd(stream) => stream,
            Stream::Bzip2(stream) => stream,
            Stream::Blocks(stream) => stream,
        }
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream().flush()
    }
}

/// `ZlibDecoder` alone would stop without a word after the first of several joined streams.
struct MultiZlibDecoder<R>(Option<ZlibDecoder<R>>);

impl<R: BufRead> Read for MultiZlibDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.0 {
            let len = stream.read(buffer)?;
            if len > 0 || buffer.is_empty() || stream.get_mut().fill_buf()?.is_empty() {
                return Ok(len);
            }
            self.0 = self.0.take().map(|ended| ZlibDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}
