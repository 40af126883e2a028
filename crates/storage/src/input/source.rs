//! The bytes from the start of a split to the end of its file.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use firesteel_base::meter::{self, Count, Largest, Phase};
use firesteel_base::{Error, Result};

use super::file::FileBytes;
use crate::codec::bzip2_split::Bzip2Split;
use crate::{Codec, InputFile, Split};

/// Readers go on past the end of their split to finish a record, so a source does not stop there.
pub trait Source: Read + Send {
    /// How many of this source's bytes are the split's own. `None` means all that it has given.
    fn own_len(&self) -> Option<u64>;
}

/// Opens `split`, and decodes it with `codec`.
pub fn open(split: &Split, codec: Option<Codec>) -> Result<Box<dyn Source>> {
    let (file, _reading) = (&split.file, meter::time(Phase::Read));
    meter::count(Count::SplitBytes, split.len);
    if codec.is_some() && !file.is_splittable() && !split.exact {
        meter::note(Largest::UnsplitFile, file.len, file.name.display().to_string());
    }
    Ok(Box::new(Metered(open_unmetered(split, codec)?)))
}

struct Metered(Box<dyn Source>);

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let _reading = meter::time(Phase::Read);
        self.0.read(buffer).inspect(|&len| meter::count(Count::InputBytes, len as u64))
    }
}

impl Source for Metered {
    fn own_len(&self) -> Option<u64> {
        self.0.own_len()
    }
}

fn open_unmetered(split: &Split, codec: Option<Codec>) -> Result<Box<dyn Source>> {
    let file = &split.file;
    let own_bytes = || file.bytes_expecting(split.start, split.end());
    let Some(codec) = codec.filter(|_| file.len > 0) else {
        let bytes = own_bytes()?;
        return Ok(match split.exact {
            true => Box::new(Bytes(bytes.take(split.len), None)),
            false => Box::new(Bytes(bytes, Some(split.len))),
        });
    };
    let decode_all = || -> Result<_> {
        let capacity = file.len.min(64 << 10) as usize;
        Ok(codec.decoder(BufReader::with_capacity(capacity, file.stored_bytes(0)?))?)
    };
    Ok(if split.exact {
        let mut bytes = decode_all()?;
        io::copy(&mut (&mut bytes).take(split.start), &mut io::sink())
            .map_err(|error| file.decoding_error(error, codec))?;
        Box::new(Bytes(bytes.take(split.len), None))
    } else if codec == Codec::Bzip2 && split.len < file.len {
        Box::new(Bzip2Split::new(own_bytes()?, split.start..split.end()))
    } else if split.start == 0 {
        Box::new(Bytes(decode_all()?, None))
    } else {
        Box::new(Bytes(io::empty(), None))
    })
}

/// What [`Split::bytes`] reads. Its errors name the file.
pub struct SplitBytes {
    source: Box<dyn Source>,
    file: Arc<InputFile>,
}

impl SplitBytes {
    pub(super) fn open(split: &Split) -> Result<Self> {
        let codec = split.file.codec();
        if codec.is_some() && !split.exact && split.len < split.file.len {
            return Err(Error::input(&split.file.name, "it is compressed, and was split"));
        }
        Ok(Self { source: open(split, codec)?, file: split.file.clone() })
    }
}

impl Read for SplitBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.source.read(buffer), self.file.codec()) {
            (Ok(0), _) => Ok(self.file.check_unchanged().map(|()| 0)?),
            (Err(error), Some(codec)) => Err(self.file.decoding_error(error, codec).into()),
            (read, _) => read,
        }
    }
}

struct Bytes<R>(R, Option<u64>);

impl<R: Read> Read for Bytes<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl<R: Read + Send> Source for Bytes<R> {
    fn own_len(&self) -> Option<u64> {
        self.1
    }
}

impl Source for Bzip2Split<FileBytes> {
    fn own_len(&self) -> Option<u64> {
        self.own_len()
    }
}
