//! What a SequenceFile says about itself.

use std::collections::BTreeMap;

use firesteel_base::{Result, vint};
use serde::{Deserialize, Serialize};

use super::{SYNC_ESCAPE, SyncMark};
use crate::input::window::Window;
use crate::{Codec, Writable, WritableType};

const MAGIC: &[u8] = b"SEQ";
const VERSION: u8 = 6;
const MAX_LEN: u64 = 16 << 20;

/// The header of a SequenceFile.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SequenceHeader {
    /// The Java class of the keys.
    pub key_class: String,
    /// The Java class of the values.
    pub value_class: String,
    /// What is compressed, and how.
    pub compression: SequenceCompression,
    /// Names and values of the writer's choice.
    pub metadata: BTreeMap<String, String>,
}

/// What is compressed in a SequenceFile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SequenceCompression {
    /// Nothing.
    None,
    /// Each value alone.
    Record(Codec),
    /// The keys and values of about a megabyte of records together.
    Block(Codec),
}

impl SequenceCompression {
    /// The codec, if there is one.
    pub fn codec(self) -> Option<Codec> {
        match self {
            Self::None => None,
            Self::Record(codec) | Self::Block(codec) => Some(codec),
        }
    }
}

impl SequenceHeader {
    /// A header without metadata.
    pub fn new(key: WritableType, value: WritableType, compression: SequenceCompression) -> Self {
        let (key_class, value_class) = (key.class_name().into(), value.class_name().into());
        Self { key_class, value_class, compression, metadata: BTreeMap::new() }
    }

    /// The types of the keys and of the values, where they are understood.
    pub fn types(&self) -> [Option<WritableType>; 2] {
        [&self.key_class, &self.value_class].map(|class| WritableType::for_class(class))
    }

    pub(super) fn encode(&self, sync: &SyncMark) -> Vec<u8> {
        let text = |text: &str, out: &mut _| Writable::Text(text.as_bytes()).encode(out);
        let mut out = [MAGIC, &[VERSION]].concat();
        text(&self.key_class, &mut out);
        text(&self.value_class, &mut out);
        out.push(self.compression.codec().is_some().into());
        out.push(matches!(self.compression, SequenceCompression::Block(_)).into());
        if let Some(codec) = self.compression.codec() {
            text(&codec.class_name(), &mut out);
        }
        out.extend((self.metadata.len() as u32).to_be_bytes());
        for (name, value) in &self.metadata {
            text(name, &mut out);
            text(value, &mut out);
        }
        out.extend(&sync[SYNC_ESCAPE.len()..]);
        out
    }

    /// Reads the header from `window`, which is at the start of a file.
    pub(super) fn read(window: &mut Window) -> Result<(Self, SyncMark)> {
        if !window.fill_to(MAGIC.len())? || window.take(MAGIC.len()) != MAGIC {
            return Err(window.file().error("it is not a SequenceFile"));
        }
        let [version] = window.read_array()?;
        if version != VERSION {
            let cause = format!("it is a SequenceFile of version {version}, and only 6 is read");
            return Err(window.file().error(cause));
        }
        let (key_class, value_class) = (read_text(window)?, read_text(window)?);
        let compression = match window.read_array()? {
            [0, 0] => SequenceCompression::None,
            [1, 0] => SequenceCompression::Record(read_codec(window)?),
            [1, 1] => SequenceCompression::Block(read_codec(window)?),
            _ => return Err(window.malformed("header")),
        };
        let mut metadata = BTreeMap::new();
        for _ in 0..u32::from_be_bytes(window.read_array()?) {
            metadata.insert(read_text(window)?, read_text(window)?);
        }
        let mut sync = [0xff; _];
        sync[SYNC_ESCAPE.len()..].copy_from_slice(&window.read_array::<16>()?);
        Ok((Self { key_class, value_class, compression, metadata }, sync))
    }
}

/// Reads a variable-length integer that is not negative.
pub(super) fn read_count(window: &mut Window) -> Result<usize> {
    window.fill_to(vint::MAX_LEN)?;
    let (count, len) = vint::read(window.rest()).ok_or_else(|| window.cut_short())?;
    window.take(len);
    usize::try_from(count).map_err(|_| window.malformed("length"))
}

fn read_text(window: &mut Window) -> Result<String> {
    let len = read_count(window)?;
    if window.offset() + len as u64 > MAX_LEN {
        return Err(window.malformed("header"));
    }
    Ok(String::from_utf8_lossy(window.read(len)?).into_owned())
}

fn read_codec(window: &mut Window) -> Result<Codec> {
    read_text(window)?.parse().map_err(|error| window.file().error(error))
}
