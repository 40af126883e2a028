//! Writes a file in every format and codec, for `tests/hadoop/check` to read with real Hadoop.
//!
//! Beside each `NAME` is `NAME.expected`, which has its records as Hadoop should print them.

use std::io::Write;
use std::path::PathBuf;

use firesteel_base::{Error, Result};
use firesteel_storage::{
    AttemptOutput, Codec, JobOutput, SequenceCompression, SequenceHeader, SequenceWriter, Writable,
};

fn main() -> Result<()> {
    let dir = std::env::args_os().nth(1).ok_or_else(|| Error::invalid("name an output folder"))?;
    let mut job = JobOutput::set_up(&PathBuf::from(dir))?;
    let out = job.staging().attempt(0);

    // Over 2 MB that compress badly, so that every codec and format needs several blocks.
    let mut rng = fastrand::Rng::with_seed(1);
    let mut line = |len| (0..len).map(|_| rng.alphanumeric()).collect::<String>();
    let lines: Vec<String> = (0..2000).map(|n| line(if n == 9 { 600_000 } else { n })).collect();
    let numbered = lines.iter().zip(0..);
    let records: Vec<_> =
        numbered.map(|(line, n)| (Writable::Long(n), Writable::Text(line.as_bytes()))).collect();

    let mut compressions = vec![("none".to_owned(), SequenceCompression::None)];
    for codec in Codec::ALL {
        text(&out, "lines", codec, &(lines.join("\n") + "\n"))?;
        text(&out, "empty", codec, "")?;
        compressions.push((format!("record-{}", codec.name()), SequenceCompression::Record(codec)));
        compressions.push((format!("block-{}", codec.name()), SequenceCompression::Block(codec)));
    }
    let null = (Writable::Text("café 火".as_bytes()), Writable::Null);
    for (name, compression) in compressions {
        sequence(&out, &format!("lines-{name}.seq"), compression, &records)?;
        sequence(&out, &format!("null-{name}.seq"), compression, &[null; 3])?;
    }
    for values in every_type() {
        let name = format!("{:?}.seq", values[0].kind());
        let records: Vec<_> = values.into_iter().map(|value| (value, value)).collect();
        sequence(&out, &name, SequenceCompression::None, &records)?;
    }
    job.commit_attempt(out.finish()?)?;
    job.commit()
}

fn every_type() -> [Vec<Writable<'static>>; 10] {
    let ints = [0, -112, -113, 127, 128, i32::MIN, i32::MAX];
    let longs = [0, -1, 1 << 40, i64::MIN, i64::MAX];
    let floats = [0.0, -0.0, 0.1, 1e-3, 1e-4, 9_999_999.0, 1e7, 5e-324, f64::MAX, f64::NAN];
    [
        [&b""[..], b"\x00\x7f\xff"].map(Writable::Bytes).into(),
        [true, false].map(Writable::Boolean).into(),
        [i8::MIN, i8::MAX].map(Writable::Byte).into(),
        [i16::MIN, i16::MAX].map(Writable::Short).into(),
        ints.map(Writable::Int).into(),
        ints.map(Writable::VInt).into(),
        longs.map(Writable::Long).into(),
        longs.map(Writable::VLong).into(),
        floats.map(|number| Writable::Float(number as f32)).into(),
        floats.map(Writable::Double).into(),
    ]
}

fn write(out: &AttemptOutput, name: &str, codec: Option<Codec>, bytes: &[u8]) -> Result<()> {
    let mut part = out.create_with(name, codec)?;
    part.write_all(bytes)?;
    part.finish().map(drop)
}

fn text(out: &AttemptOutput, stem: &str, codec: Codec, text: &str) -> Result<()> {
    write(out, stem, Some(codec), text.as_bytes())?;
    write(out, &format!("{stem}{}.expected", codec.suffix()), None, text.as_bytes())
}

fn sequence(
    out: &AttemptOutput,
    name: &str,
    compression: SequenceCompression,
    records: &[(Writable, Writable)],
) -> Result<()> {
    let mut header = SequenceHeader::new(records[0].0.kind(), records[0].1.kind(), compression);
    header.metadata.insert("name".into(), name.into());
    let mut writer = SequenceWriter::create(out.create(name)?, &header)?;
    let mut expected = format!("name={name}\n").into_bytes();
    for &(key, value) in records {
        writer.append(key, value)?;
        for (field, end) in [(key, b'\t'), (value, b'\n')] {
            field.print(&mut expected);
            expected.push(end);
        }
    }
    writer.finish()?.finish()?;
    write(out, &format!("{name}.expected"), None, &expected)
}
