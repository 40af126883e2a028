//! Times storage on one thread, with inputs in the page cache. Each figure is the best of 5 runs.

use std::hint::black_box;
use std::io::Write;
use std::path::Path;
use std::time::Instant;
use std::{fs, iter};

use firesteel_base::Result;
use firesteel_storage::{
    Codec, DEFAULT_MAX_RECORD, JobOutput, LineOptions, LineReader, ListOptions,
    SequenceCompression, SequenceHeader, SequenceReader, SequenceWriter, Split, Writable,
    WritableType, cut, list,
};

const TEXT_LEN: usize = 256 << 20;
const PAIRS: u32 = 20_000;

fn main() -> Result<()> {
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let both = |codec| [SequenceCompression::Record(codec), SequenceCompression::Block(codec)];
    for compression in
        iter::once(SequenceCompression::None).chain(Codec::ALL.into_iter().flat_map(both))
    {
        sequence_file(&dir.path().join("pairs"), compression)?;
    }
    for (mean_len, end) in [(10, "\n"), (100, "\n"), (100, "\r\n")] {
        read_lines(&dir.path().join("text"), mean_len, end)?;
    }

    let mut outputs = (0..).map(|run| dir.path().join(format!("out-{run}")));
    for (what, lines) in [("one line", 1), ("1 GB", 10_000_000)] {
        let seconds = best(|| write_lines(&outputs.next().unwrap_or_default(), lines))?;
        println!("write and commit {what}: {:.1} ms", seconds * 1e3);
    }

    let many = dir.path().join("many");
    fs::create_dir(&many)?;
    (0..100_000).try_for_each(|n| fs::write(many.join(n.to_string()), ""))?;
    let seconds = best(|| list(&many, &ListOptions::default()).map(drop))?;
    println!("list 100,000 files: {:.0} ms", seconds * 1e3);
    Ok(())
}

fn best(mut run: impl FnMut() -> Result<()>) -> Result<f64> {
    (0..5).try_fold(f64::MAX, |best, _| {
        let start = Instant::now();
        run().map(|()| best.min(start.elapsed().as_secs_f64()))
    })
}

fn read_lines(path: &Path, mean_len: usize, end: &str) -> Result<()> {
    let (mut rng, mut text, mut count) = (fastrand::Rng::with_seed(1), Vec::new(), 0);
    while text.len() < TEXT_LEN {
        let len = rng.usize(mean_len / 2..=mean_len * 3 / 2) - end.len();
        text.extend(iter::repeat_n(b'x', len).chain(end.bytes()));
        count += 1;
    }
    fs::write(path, text)?;
    let file = list(path, &ListOptions::default())?.remove(0);
    let seconds = best(|| {
        for split in cut(file.clone(), 32 << 20) {
            let mut lines = LineReader::open(&split, &LineOptions::default())?;
            while let Some((_, line)) = lines.next_line()? {
                black_box(line);
            }
        }
        Ok(())
    })?;
    let (each, rate) = (seconds * 1e9 / f64::from(count), file.len as f64 / seconds / 1e9);
    println!("read lines of about {mean_len} bytes, {end:?}: {each:.1} ns each, {rate:.1} GB/s");
    Ok(fs::remove_file(path)?)
}

fn sequence_file(path: &Path, compression: SequenceCompression) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let values = Vec::from_iter((0..PAIRS).map(|_| [(); 100].map(|()| rng.u8(b'a'..b'i'))));
    let header = SequenceHeader::new(WritableType::Long, WritableType::Text, compression);
    let mut bytes = Vec::new();
    let writing = best(|| {
        bytes.clear();
        let mut writer = SequenceWriter::create(&mut bytes, &header)?;
        for (key, value) in (0..).zip(&values) {
            writer.append(Writable::Long(key), Writable::Text(value))?;
        }
        writer.finish().map(drop)
    })?;
    fs::write(path, bytes)?;
    let whole = Split::whole(list(path, &ListOptions::default())?.remove(0));
    let reading = best(|| {
        let mut reader = SequenceReader::open(&whole, DEFAULT_MAX_RECORD)?;
        while black_box(reader.next_writables()?).is_some() {}
        Ok(())
    })?;
    let [write, read] = [writing, reading].map(|seconds| seconds * 1e9 / f64::from(PAIRS));
    println!("SequenceFile, {compression:?}: write {write:.0} ns a record, read {read:.0} ns");
    Ok(fs::remove_file(path)?)
}

fn write_lines(dir: &Path, count: usize) -> Result<()> {
    let mut job = JobOutput::set_up(dir)?;
    let attempt = job.staging().attempt(0);
    let mut part = attempt.create("part-00000")?;
    (0..count).try_for_each(|_| part.write_all(black_box(&[b'x'; 100][..])))?;
    part.finish()?;
    job.commit_attempt(attempt.finish()?)?;
    job.commit()
}
