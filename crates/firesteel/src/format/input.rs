//! How files become records.

use std::path::{Path, PathBuf};

use firesteel_base::Site;
use firesteel_engine::Driver;
use serde::{Deserialize, Serialize};

use super::{Codec, InputFile, Split};
use crate::{Data, Result};

/// A way to read files. The value holds the settings, and its `Reader` the state of one split.
///
/// This format reads big-endian numbers of eight bytes, and lets tasks share a file:
///
/// ```
/// use firesteel::format::{Cuts, FixedReader, InputFile, InputFormat, Split};
/// use firesteel::{Context, Result};
///
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Numbers;
///
/// impl InputFormat for Numbers {
///     type Record = u64;
///     type Reader = FixedReader;
///
///     fn cuts(&self, _: &InputFile, _: usize) -> Result<Cuts> {
///         Ok(Cuts::Anywhere)
///     }
///
///     fn open(&self, split: &Split, max_record: usize) -> Result<FixedReader> {
///         FixedReader::open(split, 8, max_record)
///     }
///
///     fn next(&self, reader: &mut FixedReader) -> Result<Option<(u64, u64)>> {
///         let number = |bytes: &[u8]| u64::from_be_bytes(bytes.try_into().unwrap());
///         Ok(reader.next_record()?.map(|(offset, bytes)| (offset, number(bytes))))
///     }
/// }
///
/// # let scratch = tempfile::tempdir()?;
/// # let file = scratch.path().join("numbers");
/// std::fs::write(&file, [3u64, 500].map(u64::to_be_bytes).concat())?;
/// assert_eq!(Context::new()?.read(&file, Numbers).collect()?, [3, 500]);
/// # Ok::<(), firesteel::Error>(())
/// ```
///
/// [`LineReader`](super::LineReader) does the same for text, and [`Split::bytes`] gives plain
/// bytes. All three decompress. An error of yours is reported with the file's name.
pub trait InputFormat: Data {
    /// What is read.
    type Record: 'static;
    /// An open split.
    type Reader: 'static;

    /// Opens `split`. A record of more than `max_record` bytes should be an error.
    fn open(&self, split: &Split, max_record: usize) -> Result<Self::Reader>;

    /// The split's next record, after its offset in the file.
    fn next(&self, reader: &mut Self::Reader) -> Result<Option<(u64, Self::Record)>>;

    /// Where `file` may be cut into splits. By default it is read whole.
    #[allow(unused_variables)]
    fn cuts(&self, file: &InputFile, max_record: usize) -> Result<Cuts> {
        Ok(Cuts::Nowhere)
    }

    /// Moves the cuts between the splits of `tasks`, for a format that must run a job to place them.
    #[doc(hidden)]
    #[allow(unused_variables)]
    fn align(&self, driver: &Driver, site: Site, tasks: &mut [Vec<Split>]) -> Result<()> {
        Ok(())
    }

    /// The codec whose cost a byte of `file` has, by which tasks get equal work.
    fn codec(&self, file: &InputFile) -> Option<Codec> {
        file.codec()
    }

    /// The same format, with each record after its offset, as Hadoop's mappers get lines.
    fn with_offsets(self) -> WithOffsets<Self> {
        WithOffsets(self)
    }
}

/// Where a file may be cut. Splits that tile it must give each record exactly once.
#[derive(Clone, Debug)]
pub enum Cuts {
    /// One task reads all of it.
    Nowhere,
    /// At any byte, unless its suffix names a codec.
    Anywhere,
    /// Wherever a [`LineReader`](super::LineReader) can start: anywhere, in bzip2 files too.
    AsText,
    /// Into these splits, each of which is a partition.
    Into(Vec<Split>),
}

/// See [`InputFormat::with_offsets`]. In a compressed file, offsets count decoded bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WithOffsets<F>(F);

impl<F: InputFormat> InputFormat for WithOffsets<F> {
    type Record = (u64, F::Record);
    type Reader = F::Reader;

    fn open(&self, split: &Split, max_record: usize) -> Result<F::Reader> {
        self.0.open(split, max_record)
    }

    #[inline(always)]
    fn next(&self, reader: &mut F::Reader) -> Result<Option<(u64, Self::Record)>> {
        Ok(self.0.next(reader)?.map(|(offset, record)| (offset, (offset, record))))
    }

    fn cuts(&self, file: &InputFile, max_record: usize) -> Result<Cuts> {
        Ok(match self.0.cuts(file, max_record)? {
            // In the middle of a bzip2 file, nobody knows how many bytes came before.
            Cuts::AsText => Cuts::Anywhere,
            cuts => cuts,
        })
    }

    fn align(&self, driver: &Driver, site: Site, tasks: &mut [Vec<Split>]) -> Result<()> {
        self.0.align(driver, site, tasks)
    }

    fn codec(&self, file: &InputFile) -> Option<Codec> {
        self.0.codec(file)
    }
}

/// One input or a list of them: a string, a path, or an array, slice or vector of those.
pub trait Paths {
    /// The inputs, in their order.
    fn to_paths(&self) -> Vec<PathBuf>;
}

macro_rules! one_path {
    ($($type:ty),*) => {$(
        impl Paths for $type {
            fn to_paths(&self) -> Vec<PathBuf> {
                vec![self.into()]
            }
        }
    )*};
}

one_path!(str, String, Path, PathBuf);

impl<P: Paths + ?Sized> Paths for &P {
    fn to_paths(&self) -> Vec<PathBuf> {
        P::to_paths(self)
    }
}

impl<P: Paths> Paths for [P] {
    fn to_paths(&self) -> Vec<PathBuf> {
        self.iter().flat_map(P::to_paths).collect()
    }
}

impl<P: Paths, const N: usize> Paths for [P; N] {
    fn to_paths(&self) -> Vec<PathBuf> {
        self[..].to_paths()
    }
}

impl<P: Paths> Paths for Vec<P> {
    fn to_paths(&self) -> Vec<PathBuf> {
        self[..].to_paths()
    }
}
