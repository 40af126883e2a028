//! Reading a map output that may be Hadoop's, compressed or damaged. See [`ifile`] for the layout.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use firesteel::{Error, Result};
use firesteel_base::vint;
use firesteel_shuffle::ifile::{self, CHECKSUM_LEN, END_MARK, Frame, IndexEntry};
use firesteel_storage::{Codec, InputFile};

pub fn index_path(data: &Path) -> PathBuf {
    data.with_added_extension("index")
}

/// A `file.out` whose index and checksums are right.
pub struct MapOutput {
    name: PathBuf,
    file: File,
    index: Vec<IndexEntry>,
    codec: Option<Codec>,
}

impl MapOutput {
    /// Gives `None` unless `named` has an index, or is one.
    pub fn open(named: &InputFile) -> Result<Option<Self>> {
        let is_index = named.path.extension().is_some_and(|extension| extension == "index");
        let data = |path: &PathBuf| if is_index { path.with_extension("") } else { path.clone() };
        let (path, name) = (data(&named.path), data(&named.name));
        if !index_path(&path).is_file() {
            return Ok(None);
        }
        let bad_index = |cause: &dyn Display| Error::input(&index_path(&name), cause);
        let index = fs::read(index_path(&path)).map_err(|error| bad_index(&error))?;
        let index = ifile::decode_index(&index)
            .ok_or_else(|| bad_index(&"it is cut short, or its checksum is wrong"))?;
        let file = File::open(&path).map_err(|error| Error::input(&name, error))?;

        let mut output = Self { name, file, index, codec: None };
        output.check_extent().map_err(|error| Error::input(&output.name, error))?;
        for partition in 0..output.partitions() {
            output.check_sum(partition).map_err(|error| output.error(partition, error))?;
        }
        output.codec = output.find_codec();
        Ok(Some(output))
    }

    pub fn name(&self) -> &Path {
        &self.name
    }

    pub fn partitions(&self) -> usize {
        self.index.len()
    }

    pub fn codec(&self) -> Option<Codec> {
        self.codec
    }

    /// Gives each key and value of a partition to `visit`, and counts them.
    pub fn read(
        &self,
        partition: usize,
        max_record: usize,
        mut visit: impl FnMut([&[u8]; 2]) -> Result<()>,
    ) -> Result<u64> {
        let failed = |error| self.error(partition, error);
        let body = self.body(partition, self.codec).map_err(failed)?;
        let mut body = BufReader::new(body).take(self.index[partition].raw_len);
        let (mut record, mut count) = (Vec::new(), 0);
        while let Some(frame) = next_record(&mut body, &mut record, max_record).map_err(failed)? {
            visit(frame.split(&record).into())?;
            count += 1;
        }
        if body.limit() > 0 || !body.into_inner().fill_buf().map_err(failed)?.is_empty() {
            return Err(self.error(partition, "its length is not the one in the index"));
        }
        Ok(count)
    }

    /// The segments must tile the file, so that no byte goes unchecked.
    fn check_extent(&self) -> io::Result<()> {
        let end = self.index.iter().try_fold(0, |end: u64, entry| {
            let follows = entry.start == end && entry.stored_len >= CHECKSUM_LEN as u64;
            end.checked_add(entry.stored_len).filter(|_| follows)
        });
        match (end, self.file.metadata()?.len()) {
            (None, _) => Err(io::Error::other("the segments in its index do not join up")),
            (Some(end), len) if end == len => Ok(()),
            (Some(end), len) => {
                Err(io::Error::other(format!("it has {len} bytes, and its index says {end}")))
            }
        }
    }

    fn check_sum(&self, partition: usize) -> io::Result<()> {
        let (mut stored, mut sum) = (self.stored(partition)?, crc32fast::Hasher::new());
        while let chunk @ [_, ..] = stored.fill_buf()? {
            let len = chunk.len();
            sum.update(chunk);
            stored.consume(len);
        }
        let mut expected = [0; CHECKSUM_LEN];
        (&self.file).read_exact(&mut expected)?;
        if sum.finalize().to_be_bytes() != expected {
            return Err(io::Error::other("its checksum is wrong"));
        }
        Ok(())
    }

    /// Only the job's settings name the codec. It is the one, if any, that gives the smallest
    /// segment the length that the index has for it.
    fn find_codec(&self) -> Option<Codec> {
        let (smallest, entry) = self.index.iter().enumerate().min_by_key(|(_, e)| e.raw_len)?;
        Codec::ALL.into_iter().find(|&codec| {
            let decoded = self.body(smallest, Some(codec)).and_then(|body| {
                io::copy(&mut body.take(entry.raw_len.saturating_add(1)), &mut io::sink())
            });
            decoded.is_ok_and(|len| len == entry.raw_len)
        })
    }

    /// A segment without its checksum.
    fn stored(&self, partition: usize) -> io::Result<impl BufRead + Send> {
        let IndexEntry { start, stored_len, .. } = self.index[partition];
        (&self.file).seek(SeekFrom::Start(start))?;
        Ok(BufReader::new((&self.file).take(stored_len - CHECKSUM_LEN as u64)))
    }

    fn body(&self, partition: usize, codec: Option<Codec>) -> io::Result<Box<dyn Read + '_>> {
        let stored = self.stored(partition)?;
        Ok(match codec {
            Some(codec) => codec.decoder(stored)?,
            None => Box::new(stored),
        })
    }

    fn error(&self, partition: usize, cause: impl Display) -> Error {
        Error::input(&self.name, format_args!("in partition {partition}, {cause}"))
    }
}

/// Reads one framed record into `record`. Gives `None` at the end mark.
fn next_record(
    body: &mut impl Read,
    record: &mut Vec<u8>,
    max_record: usize,
) -> io::Result<Option<Frame>> {
    record.clear();
    for _ in ["key length", "value length"] {
        append(body, 1, record)?;
        append(body, vint::len_from_first(record[record.len() - 1]) - 1, record)?;
    }
    if *record == END_MARK {
        return Ok(None);
    }
    let frame = Frame::parse(record).ok_or_else(|| io::Error::other("a length is malformed"))?;
    if frame.key + frame.value > max_record {
        return Err(io::Error::other(format!(
            "a record is longer than {max_record} bytes, the limit that --max-record sets"
        )));
    }
    append(body, frame.key + frame.value, record)?;
    Ok(Some(frame))
}

/// `bytes` grows only as they arrive, so a forged length cannot make it large.
fn append(body: &mut impl Read, len: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
    if body.take(len as u64).read_to_end(bytes)? < len {
        return Err(io::Error::other("the records are cut short"));
    }
    Ok(())
}
