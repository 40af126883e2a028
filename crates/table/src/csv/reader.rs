//! The rows of one split.

use std::fmt::Display;
use std::io::{self, BufRead, Read};
use std::marker::PhantomData;
use std::sync::Arc;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use firesteel_base::{Error, Result};
use firesteel_storage::{InputFile, Split};
use serde::de::DeserializeOwned;

use super::Options;
use super::head::Head;
use super::records::Records;
use crate::Flaw;
use crate::text::{self, utf8};
use crate::typed::{Layout, TextCell};

pub struct Reader {
    pub records: Records,
    /// The file's header, if it is to have one and is not empty.
    pub names: Option<Vec<String>>,
    /// How many fields the file's first record has.
    pub width: usize,
    file: Arc<InputFile>,
    options: Options,
}

impl Reader {
    /// Opens `split`. A file whose splits are not [aligned](super::align) is all in its first.
    pub fn open(split: &Split, options: &Options, one_column: bool, max: usize) -> Result<Self> {
        let file = &split.file;
        let (text, is_decoded) = open_text(file, options)?;
        let mut records = Records::new(text, 0, options, max)?;
        let head = Head::read(&mut records)?;
        let (offset, fields) = head.first().map_or((0, &[][..]), |l| (l.offset, &l.fields[..]));
        let refuse = |why: &dyn Display| error_at(file, options, offset, why);
        if let Some(why) = head.objection(options, one_column) {
            return Err(refuse(&why));
        }
        let names = (options.header && !fields.is_empty())
            .then(|| fields.iter().map(|name| utf8(name).map(String::from)).collect())
            .transpose()
            .map_err(|flaw| refuse(&flaw))?;

        if split.exact && !is_decoded {
            records = Records::new(Box::new(split.bytes()?), split.start, options, max)?;
        } else if split.start > 0 {
            records = Records::new(Box::new(io::empty()), 0, options, max)?;
        } else if records.gave_up || !records.rewind() {
            records = Records::new(open_text(file, options)?.0, 0, options, max)?;
        }
        if options.header && split.start <= offset {
            records.advance()?;
        }
        let (file, options) = (file.clone(), options.clone());
        Ok(Self { records, names, width: fields.len(), file, options })
    }

    /// What is wrong with the latest record, which should have `width` fields.
    #[inline(always)]
    pub fn check(&self, width: usize) -> Result<(), Flaw> {
        if self.records.flaw.is_none() && self.records.record().len() == width {
            return Ok(());
        }
        Err(self.describe(width))
    }

    #[cold]
    fn describe(&self, width: usize) -> Flaw {
        self.records.flaw.clone().unwrap_or_else(|| {
            let len = self.records.record().len();
            let is_narrow = width == 1 || width == 2 && len > 2;
            let hint = if is_narrow { "; is the first line a title?" } else { "" };
            let plural = if len == 1 { "" } else { "s" };
            Flaw::new(format_args!("it has {len} field{plural} instead of {width}{hint}"))
        })
    }

    /// The error that names the file and line of the latest record.
    #[cold]
    pub fn error(&self, why: impl Display) -> Error {
        error_at(&self.file, &self.options, self.records.offset(), &why)
    }
}

fn error_at(file: &Arc<InputFile>, options: &Options, offset: u64, why: &dyn Display) -> Error {
    text::error_at(file, open_text(file, options).map(|(text, _)| text), offset, why)
}

/// All of `file` as UTF-8, and whether it is stored in another encoding.
fn open_text(file: &Arc<InputFile>, options: &Options) -> Result<(Box<dyn Read>, bool)> {
    let mut bytes = Split::whole(file.clone()).bytes()?;
    let named = options.encoding.as_ref().map(|name| {
        Encoding::for_label_no_replacement(name.as_bytes())
            .ok_or_else(|| Error::invalid(format_args!("the encoding {name:?} is not known")))
    });
    let marked = Encoding::for_bom(bytes.fill_buf()?).map(|(encoding, _)| encoding);
    Ok(match marked.or(named.transpose()?).filter(|&encoding| encoding != encoding_rs::UTF_8) {
        None => (Box::new(bytes), false),
        other => (Box::new(DecodeReaderBytesBuilder::new().encoding(other).build(bytes)), true),
    })
}

/// Reads the rows of a split as values of `T`.
pub struct TypedReader<T> {
    reader: Reader,
    layout: Layout,
    rows: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> TypedReader<T> {
    /// Opens `split`, which has been [aligned](super::align). With `columns`, a row is just those.
    pub fn open(
        split: &Split,
        options: &Options,
        columns: Option<&[String]>,
        max_record: usize,
    ) -> Result<Self> {
        let one_column = !options.header && Layout::is_one_column::<T>();
        let reader = Reader::open(split, options, one_column, max_record)?;
        let layout = match (&reader.names, columns) {
            (Some(names), _) => Layout::named::<T>(names, columns)
                .map_err(|flaw| Error::input(&split.file.name, flaw))?,
            (None, Some(_)) if !options.header => {
                return Err(Error::invalid("columns can be chosen by name only with a header"));
            }
            (None, _) => Layout::unnamed(reader.width),
        };
        Ok(Self { reader, layout, rows: PhantomData })
    }

    /// The next row, after its offset.
    #[inline(always)]
    pub fn next_row(&mut self) -> Result<Option<(u64, T)>> {
        if !self.reader.records.advance()? {
            return Ok(None);
        }
        let Self { reader, layout, .. } = &*self;
        let (record, null) = (reader.records.record(), reader.options.null.as_bytes());
        let cell = |at: usize| TextCell { text: record.field(layout.picks[at]), null };
        match reader.check(reader.width).and_then(|()| layout.read(cell)) {
            Ok(row) => Ok(Some((reader.records.offset(), row))),
            Err(flaw) if record.fields().all(<[u8]>::is_empty) => {
                Err(reader.error(format_args!("the row is blank but for its separators: {flaw}")))
            }
            Err(flaw) => Err(reader.error(flaw)),
        }
    }
}
