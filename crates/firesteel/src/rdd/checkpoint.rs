//! Checkpoints that outlive the process.
//!
//! `docs/jobs.md` has the format, which later releases must go on reading.

use std::any::type_name;
use std::io::{BufRead, BufReader, Read, Write};
use std::marker::PhantomData;
use std::path::Path;

use firesteel_base::{Error, ErrorKind, Result, Site};
use firesteel_engine::{Dependency, Plan, Planned};
use serde::{Deserialize, Serialize};

use super::Rdd;
use crate::data::codec;
use crate::format::{Cuts, InputFile, InputFormat, OutputFormat, PartWriter, Split, SplitBytes};
use crate::{Context, Data, Pipeline};

const MAGIC: &[u8; 4] = b"FSCK";
const VERSION: u8 = 1;
const CHUNK: usize = 64 << 10;

impl<T: Data, P: Pipeline<Item = T>> Rdd<T, P> {
    /// Computes the RDD now into the new folder `dir`, and returns it as read from there, without
    /// its lineage. The folder stays, and a later run can [read it](Context::read_checkpoint).
    #[track_caller]
    pub fn checkpoint(&self, dir: impl AsRef<Path>) -> Result<Rdd<T>> {
        let site = Site::here("checkpoint");
        if self.num_partitions()? == 0 {
            // A folder without parts must mean that they were lost.
            self.context.parallelize_in(Vec::<T>::new(), 1).write_checkpoint(site, dir.as_ref())?;
        } else {
            self.write_checkpoint(site, dir.as_ref())?;
        }
        Ok(self.context.read_checkpoint_at(site, dir.as_ref()).placed(self.placement))
    }

    fn write_checkpoint(&self, site: Site, dir: &Path) -> Result<()> {
        self.save_at(site, dir, Checkpoint::<T>::of(self.node.partitions().clone()))
    }
}

impl Context {
    /// The RDD that [`Rdd::checkpoint`] wrote to `dir`, with the same partitions. `T` must have the
    /// name and the fields that it had then.
    #[track_caller]
    pub fn read_checkpoint<T: Data>(&self, dir: impl AsRef<Path>) -> Rdd<T> {
        self.read_checkpoint_at(Site::here("read_checkpoint"), dir.as_ref())
    }

    fn read_checkpoint_at<T: Data>(&self, site: Site, dir: &Path) -> Rdd<T> {
        let (found, dir) = (Planned::default(), dir.to_owned());
        let parts = self.read_at(site, vec![dir.clone()], Checkpoint::<T>::of(found.clone()));
        let plan = move |_: &_, parents: &[Dependency]| match parents[0].partitions() {
            0 => Err(Error::input(&dir, "it has no part of a checkpoint")),
            partitions => Ok(Plan::of(*found.set(partitions))),
        };
        parts.derive(site, vec![parts.as_parent()], plan, parts.pipeline.clone()).boxed()
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Checkpoint<T> {
    /// How many files the folder has. Each says how many it should have.
    partitions: Planned<u32>,
    records: PhantomData<T>,
}

impl<T> Checkpoint<T> {
    fn of(partitions: Planned<u32>) -> Self {
        Self { partitions, records: PhantomData }
    }
}

/// The type's name without module paths, which change between programs and compilers.
fn short_name<T>() -> String {
    let is_part_of_path = |c: char| c.is_alphanumeric() || matches!(c, '_' | ':');
    let pieces = type_name::<T>().split_inclusive(|c| !is_part_of_path(c));
    pieces.filter_map(|piece| piece.rsplit("::").next()).collect()
}

fn write_chunk(file: &mut PartWriter, bytes: &[u8]) -> Result<()> {
    let len = u32::try_from(bytes.len()).map_err(|_| Error::invalid("a record is over 4 GiB"))?;
    file.write_all([len, crc32fast::hash(bytes)].map(u32::to_le_bytes).as_flattened())?;
    Ok(file.write_all(bytes)?)
}

struct Writer {
    file: PartWriter,
    chunk: Vec<u8>,
    record: Vec<u8>,
}

impl<T: Data> OutputFormat<T> for Checkpoint<T> {
    type Writer = Writer;

    fn start(&self, mut file: PartWriter) -> Result<Writer> {
        file.write_all(MAGIC)?;
        file.write_all(&[VERSION])?;
        let header = [&self.partitions.get().to_le_bytes(), short_name::<T>().as_bytes()].concat();
        write_chunk(&mut file, &header)?;
        Ok(Writer { file, chunk: Vec::new(), record: Vec::new() })
    }

    fn write(&self, Writer { file, chunk, record }: &mut Writer, value: &T) -> Result<()> {
        record.clear();
        codec::encode(value, record)?;
        codec::encode(&record.len(), chunk)?;
        chunk.extend_from_slice(record);
        if chunk.len() >= CHUNK {
            write_chunk(file, chunk)?;
            chunk.clear();
        }
        Ok(())
    }

    fn finish(&self, Writer { mut file, chunk, .. }: Writer) -> Result<PartWriter> {
        if !chunk.is_empty() {
            write_chunk(&mut file, &chunk)?;
        }
        write_chunk(&mut file, &[]).map(|()| file)
    }
}

struct Reader {
    file: BufReader<SplitBytes>,
    chunk: Vec<u8>,
    taken: usize,
    chunk_offset: u64,
}

/// The reader's caller adds the file's name.
fn damaged(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, why)
}

/// Gives false if the file ends first.
fn fill(file: &mut impl Read, buffer: &mut [u8]) -> Result<bool> {
    match file.read_exact(buffer) {
        Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => Ok(false),
        read => Ok(read.map(|()| true)?),
    }
}

impl Reader {
    fn read_chunk(&mut self) -> Result<()> {
        let mut header = [[0; 4]; 2];
        if !fill(&mut self.file, header.as_flattened_mut())? {
            return Err(damaged("the checkpoint is cut short"));
        }
        let [len, checksum] = header.map(u32::from_le_bytes);
        self.chunk_offset += (size_of_val(&header) + self.chunk.len()) as u64;
        self.chunk.clear();
        self.taken = 0;
        (&mut self.file).take(len.into()).read_to_end(&mut self.chunk)?;
        // Bytes that were zeroed look like the end.
        let ends_early = len == 0 && !self.file.fill_buf()?.is_empty();
        if ends_early
            || self.chunk.len() != len as usize
            || crc32fast::hash(&self.chunk) != checksum
        {
            return Err(damaged("the checkpoint is damaged"));
        }
        Ok(())
    }
}

impl<T: Data> InputFormat for Checkpoint<T> {
    type Record = T;
    type Reader = Reader;

    fn open(&self, split: &Split, _: usize) -> Result<Reader> {
        let (mut file, mut start) = (split.bytes()?, [0; MAGIC.len() + 1]);
        match fill(&mut file, &mut start)?.then(|| start.strip_prefix(MAGIC)).flatten() {
            Some([VERSION]) => {}
            Some(_) => return Err(damaged("the checkpoint is of a later version of Firesteel")),
            None => return Err(damaged("it is not a checkpoint")),
        }
        let mut reader =
            Reader { file, chunk: Vec::new(), taken: 0, chunk_offset: start.len() as u64 };
        reader.read_chunk()?;
        let header = reader.chunk.split_first_chunk();
        let (written, name) = header.ok_or_else(|| damaged("the checkpoint is damaged"))?;
        let (written, present) = (u32::from_le_bytes(*written), *self.partitions.get());
        if written != present {
            return Err(damaged(format_args!(
                "the checkpoint had {written} parts, but {present} are there"
            )));
        }
        let (found, wanted) = (String::from_utf8_lossy(name), short_name::<T>());
        if found != wanted {
            return Err(damaged(format_args!("the checkpoint holds {found:?}, not {wanted:?}")));
        }
        reader.read_chunk().map(|()| reader)
    }

    fn next(&self, reader: &mut Reader) -> Result<Option<(u64, T)>> {
        if reader.chunk.is_empty() {
            return Ok(None);
        }
        let offset = reader.chunk_offset + reader.taken as u64;
        let (record, rest) =
            postcard::take_from_bytes(&reader.chunk[reader.taken..]).map_err(damaged)?;
        let record = codec::decode(record)?;
        reader.taken = reader.chunk.len() - rest.len();
        if rest.is_empty() {
            reader.read_chunk()?;
        }
        Ok(Some((offset, record)))
    }

    fn cuts(&self, file: &InputFile, _: usize) -> Result<Cuts> {
        Ok(Cuts::Into(vec![Split::whole(file.clone())]))
    }
}
