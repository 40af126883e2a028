//! The rows of one split.

use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Fields, Schema, TimeUnit};
use firesteel_base::{Error, ErrorKind, Result, catch};
use firesteel_storage::{InputFile, OpenFile, Split};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as Physical;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;
use serde::de::DeserializeOwned;

use super::chunks::Chunks;
use crate::arrow::{Column, fields_of};
use crate::typed::{ColumnCell, Layout};
use crate::{Field, Value};

/// A batch ends at about either of these, and so stays in the processor's cache.
const MOST_ROWS: u64 = 4096;
const MOST_BYTES: u64 = 1 << 20;

/// A file whose footer has been read.
pub struct File {
    file: Arc<OpenFile>,
    footer: ArrowReaderMetadata,
}

impl File {
    pub fn open(file: &Arc<InputFile>) -> Result<Self> {
        let file = Arc::new(file.open()?);
        let footer = guarded(file.file(), || {
            let chunks = Chunks::new(file.clone(), Vec::new());
            let len = file.file().len;
            if len < 12 || !chunks.get_bytes(len - 4, 4)?.starts_with(b"PAR") {
                return Err("it does not end as Parquet files do".into());
            }
            let footer = ArrowReaderMetadata::load(&chunks, ArrowReaderOptions::new())?;
            let mut leaves = footer.parquet_schema().columns().iter().map(|c| c.physical_type());
            let fields = footer.schema().fields().iter().map(|field| as_read(field, &mut leaves));
            let schema = Schema::new(Fields::from_iter(fields));
            let options = ArrowReaderOptions::new().with_schema(schema.into());
            Ok(ArrowReaderMetadata::try_new(footer.metadata().clone(), options)?)
        })?;
        Ok(Self { file, footer })
    }

    pub fn names(&self) -> Vec<String> {
        self.footer.schema().fields().iter().map(|field| field.name().clone()).collect()
    }

    /// The columns at `picks`.
    pub fn fields(&self, picks: impl IntoIterator<Item = usize>) -> Result<Vec<Field>> {
        let all = self.footer.schema().fields();
        let picked = picks.into_iter().map(|at| all[at].clone()).collect();
        fields_of(&picked).map_err(|flaw| Error::input(&self.file.file().name, flaw))
    }

    /// Reads the columns at `picks`, in that order, of the row groups of `split`.
    pub fn read(self, split: &Split, picks: &[usize]) -> Result<Reader> {
        let mut sorted = picks.to_vec();
        sorted.sort_unstable();
        sorted.dedup();
        let order = picks.iter().map(|pick| sorted.partition_point(|at| at < pick)).collect();
        let mask = ProjectionMask::roots(self.footer.parquet_schema(), sorted);
        let (mut groups, mut first_row) = (Vec::new(), 0u64);
        for (index, group) in self.footer.metadata().row_groups().iter().enumerate() {
            let start = group.columns().first().map_or(0, |column| range_of(column).start);
            let len = group.columns().iter().map(|column| column.compressed_size() as u64);
            let middle = start.saturating_add(len.fold(0, u64::saturating_add) / 2);
            if (split.start..split.end()).contains(&middle.min(split.file.len - 1)) {
                groups.push(Group { index, first_row, offset: start });
            }
            first_row = first_row.saturating_add(group.num_rows() as u64);
        }
        groups.reverse();
        let group = Group { index: 0, first_row: 0, offset: split.start };
        let (batches, columns) = (None, Vec::new());
        Ok(Reader { file: self, mask, order, groups, group, batches, columns, row: 0, rows: 0 })
    }
}

/// Has text read as views, which copies none of it, and INT96 as the instants that Spark and Hive
/// mean by it, in a unit that reaches beyond the year 2262.
fn as_read(field: &FieldRef, leaves: &mut dyn Iterator<Item = Physical>) -> FieldRef {
    use DataType::*;
    let data_type = match field.data_type() {
        List(item) => List(as_read(item, leaves)),
        LargeList(item) => LargeList(as_read(item, leaves)),
        ListView(item) => ListView(as_read(item, leaves)),
        LargeListView(item) => LargeListView(as_read(item, leaves)),
        FixedSizeList(item, len) => FixedSizeList(as_read(item, leaves), *len),
        Map(entries, sorted) => Map(as_read(entries, leaves), *sorted),
        Struct(parts) => Struct(parts.iter().map(|part| as_read(part, leaves)).collect()),
        leaf => match (leaves.next(), leaf) {
            (Some(Physical::INT96), _) => Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            (_, Utf8 | LargeUtf8) => Utf8View,
            (_, Dictionary(_, values)) if matches!(**values, Utf8 | LargeUtf8) => Utf8View,
            _ => leaf.clone(),
        },
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

fn range_of(column: &ColumnChunkMetaData) -> Range<u64> {
    let dictionary = column.dictionary_page_offset().filter(|&offset| offset > 0);
    let start = dictionary.unwrap_or(column.data_page_offset()) as u64;
    start..start.saturating_add(column.compressed_size() as u64)
}

/// Runs the library's code, which may also panic on a damaged file.
fn guarded<T>(
    file: &InputFile,
    work: impl FnOnce() -> Result<T, Box<dyn std::error::Error>>,
) -> Result<T> {
    let failed = |why: &dyn Display| {
        Error::input(
            &file.name,
            format_args!("it is damaged, or not Parquet that is read here: {why}"),
        )
    };
    let outcome = catch(|| Ok(work())).map_err(|panic| failed(&panic))?;
    outcome.map_err(|error| {
        let mut causes = std::iter::successors(Some(&*error), |error| error.source());
        let ours = causes.find_map(|cause| cause.downcast_ref::<Error>());
        ours.filter(|ours| ours.kind() != ErrorKind::User)
            .cloned()
            .unwrap_or_else(|| failed(&error))
    })
}

#[derive(Clone, Copy)]
struct Group {
    index: usize,
    /// The number in the file of the first row of the current batch.
    first_row: u64,
    offset: u64,
}

pub struct Reader {
    file: File,
    mask: ProjectionMask,
    /// For each column asked for, its place in a batch.
    order: Vec<usize>,
    /// Those still to come, the next one last.
    groups: Vec<Group>,
    group: Group,
    batches: Option<ParquetRecordBatchReader>,
    columns: Vec<Column>,
    /// The current row of the batch, and how many that has.
    row: usize,
    rows: usize,
}

impl Reader {
    /// Moves to the next row. Gives false at the end.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<bool> {
        self.row += 1;
        if self.row < self.rows { Ok(true) } else { self.next_batch() }
    }

    /// The offset of the current row group.
    #[inline(always)]
    pub fn offset(&self) -> u64 {
        self.group.offset
    }

    #[inline(always)]
    pub fn cell(&self, column: usize) -> Value<'_> {
        self.columns[column].get(self.row)
    }

    /// The error that names the file and the current row.
    #[cold]
    pub fn error(&self, why: impl Display) -> Error {
        let row = self.group.first_row + self.row as u64 + 1;
        Error::input(&self.file.file.file().name, format_args!("row {row}: {why}"))
    }

    #[inline(never)]
    fn next_batch(&mut self) -> Result<bool> {
        let file = self.file.file.file().clone();
        guarded(&file, || {
            self.group.first_row += self.rows as u64;
            (self.row, self.rows) = (0, 0);
            while self.rows == 0 {
                if let Some(batch) = self.batches.as_mut().and_then(Iterator::next).transpose()? {
                    let columns = self.order.iter().map(|&at| Column::new(batch.column(at)));
                    (self.columns, self.rows) = (Result::from_iter(columns)?, batch.num_rows());
                } else if let Some(group) = self.groups.pop() {
                    (self.group, self.batches) = (group, Some(self.open_group(group.index)?));
                } else {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }

    fn open_group(&self, index: usize) -> parquet::errors::Result<ParquetRecordBatchReader> {
        let group = self.file.footer.metadata().row_group(index);
        let columns = group.columns().iter().enumerate();
        let columns = columns.filter(|&(leaf, _)| self.mask.leaf_included(leaf)).map(|(_, c)| c);
        let bytes: u64 = columns.clone().map(|column| column.uncompressed_size() as u64).sum();
        let row_bytes = bytes / (group.num_rows() as u64).max(1);
        let chunks = Chunks::new(self.file.file.clone(), columns.map(range_of).collect());
        ParquetRecordBatchReaderBuilder::new_with_metadata(chunks, self.file.footer.clone())
            .with_projection(self.mask.clone())
            .with_row_groups(vec![index])
            .with_batch_size((MOST_BYTES / row_bytes.max(1)).clamp(1, MOST_ROWS) as usize)
            .build()
    }
}

/// Reads the rows of a split as values of `T`, and of the file only the columns that those need.
pub struct TypedReader<T> {
    reader: Reader,
    layout: Layout,
    rows: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> TypedReader<T> {
    /// Opens `split`. With `columns`, a row is just those.
    pub fn open(split: &Split, columns: Option<&[String]>) -> Result<Self> {
        let file = File::open(&split.file)?;
        let layout = Layout::named::<T>(&file.names(), columns)
            .map_err(|flaw| Error::input(&split.file.name, flaw))?;
        file.fields(layout.picks.iter().copied())?;
        Ok(Self { reader: file.read(split, &layout.picks)?, layout, rows: PhantomData })
    }

    /// The next row, after the offset of its row group.
    #[inline(always)]
    pub fn next_row(&mut self) -> Result<Option<(u64, T)>> {
        if !self.reader.advance()? {
            return Ok(None);
        }
        let (columns, row) = (&self.reader.columns, self.reader.row);
        match self.layout.read(|at| ColumnCell { column: &columns[at], row }) {
            Ok(row) => Ok(Some((self.reader.offset(), row))),
            Err(flaw) => Err(self.reader.error(flaw)),
        }
    }
}
