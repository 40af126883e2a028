//! A format that is written with nothing but the public API.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};

use firesteel::format::{Codec, InputFormat, OutputFormat, PartWriter, Split, SplitBytes};
use firesteel::{Error, Result};
use serde::{Deserialize, Serialize};
use tempfile::tempdir;

use crate::{assert_fails, context, saved};

/// Strings that each follow a byte with their length. A file ends in a zero.
#[derive(Clone, Serialize, Deserialize)]
struct Counted(Option<Codec>);

impl InputFormat for Counted {
    type Record = String;
    type Reader = (BufReader<SplitBytes>, u64);

    fn open(&self, split: &Split, _: usize) -> Result<Self::Reader> {
        Ok((split.bytes()?, 0))
    }

    fn next(&self, (bytes, offset): &mut Self::Reader) -> Result<Option<(u64, String)>> {
        let mut len = [0];
        bytes.read_exact(&mut len)?;
        if len == [0] {
            return if bytes.fill_buf()?.is_empty() { Ok(None) } else { Err(Error::user("junk")) };
        }
        let mut text = vec![0; len[0].into()];
        bytes.read_exact(&mut text)?;
        let start = std::mem::replace(offset, *offset + 1 + text.len() as u64);
        Ok(Some((start, String::from_utf8(text).map_err(Error::user)?)))
    }
}

impl OutputFormat<String> for Counted {
    type Writer = PartWriter;

    fn start(&self, file: PartWriter) -> Result<PartWriter> {
        Ok(file)
    }

    fn write(&self, file: &mut PartWriter, text: &String) -> Result<()> {
        file.write_all(&[u8::try_from(text.len()).map_err(Error::user)?])?;
        Ok(file.write_all(text.as_bytes())?)
    }

    fn finish(&self, mut file: PartWriter) -> Result<PartWriter> {
        file.write_all(&[0])?;
        Ok(file)
    }

    fn codec(&self) -> Option<Codec> {
        self.0
    }
}

#[test]
fn a_users_format_is_written_and_read_whole_compressed_or_not() -> Result<()> {
    let dir = tempdir()?;
    let texts = context().range_in(0..12_000, 1).map(|n| format!("{n:200}\n"));
    for (name, codec) in [("plain", None), ("gzip", Some(Codec::Gzip))] {
        let out = dir.path().join(name);
        texts.save(&out, Counted(codec))?;
        let read = context().read(&out, Counted(None));
        assert_eq!(read.num_partitions()?, 1);
        assert!(read.collect()? == texts.collect()?);
    }
    assert!(dir.path().join("gzip/part-00000.gz").metadata()?.len() < 100_000);
    Ok(())
}

#[test]
fn a_users_error_names_the_file_or_the_operator() {
    let dir = tempdir().unwrap();
    let read = |name, bytes: &[u8]| context().read(saved(&dir, name, bytes), Counted(None));
    assert_fails(read("cut", b"\x01a\x01b\x05c").count(), &["cut\"", "after byte 2"]);
    assert_fails(read("latin", b"\x01\xe9\0").count(), &["latin\"", "utf-8"]);
    assert_fails(read("fake.gz", b"\x01a\0").count(), &["fake.gz", "not gzip"]);
    let numbers = read("numbers", b"\x011\x01x\0").try_map(|text| text.parse::<u8>());
    assert_fails(numbers.count(), &["try_map", "numbers\" at byte 2"]);

    let out = tempdir().unwrap();
    let long = context().parallelize(["x".repeat(300)]);
    assert_fails(long.save(out.path().join("out"), Counted(None)), &["out of range", "save at"]);
    assert_eq!(fs::read_dir(&out).unwrap().count(), 0);
}
