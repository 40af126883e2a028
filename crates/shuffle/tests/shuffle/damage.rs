//! A run file that is gone, cut or changed is an error before any bad byte is handed out.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use firesteel_base::{BlockId, ErrorKind};
use firesteel_shuffle::{ByBytes, Merger, Run, RunCursor, RunWriter};

use crate::*;

const LOST: ErrorKind = ErrorKind::Lost(BlockId::MapOutput { shuffle: 3, map: 4 });
/// How far apart a run's checks lie.
const INTERVAL: usize = 16 << 10;

fn write_run(segments: &[Vec<Pair>], workspace: &Workspace) -> Arc<Run> {
    let mut run = RunWriter::new(Home::Disk, 0, workspace);
    for segment in segments {
        segment.iter().for_each(|(key, value)| run.append(key, value).unwrap());
        run.end_segment().unwrap();
    }
    Arc::new(run.finish().unwrap())
}

/// Reads each segment, and gives how many failed. What comes out before an error must be right.
fn failures(run: &Arc<Run>, segments: &[Vec<Pair>], workspace: &Workspace) -> usize {
    let fails = |(partition, segment): &(u32, &Vec<Pair>)| {
        let slices = vec![run.partition(*partition).on_damage(LOST)];
        let (mut records, mut expected) =
            (Merger::open(ByBytes, slices, workspace).unwrap(), segment.iter());
        loop {
            match records.advance() {
                Ok(true) => {
                    let (key, value) = expected.next().unwrap();
                    assert!(records.record() == (key, value), "a wrong record came out");
                }
                Ok(false) => break assert_eq!(expected.len(), 0, "records went missing"),
                Err(error) => {
                    assert_eq!(error.kind(), LOST);
                    assert!(error.cause().contains(run.path().unwrap().to_str().unwrap()));
                    return true;
                }
            }
        }
        false
    };
    (0..).zip(segments).filter(fails).count()
}

fn any_segments(rng: &mut Rng) -> Vec<Vec<Pair>> {
    let segment = |_| {
        let (count, largest) = pick(rng, [(1, 10), (400, 300), (8, 50_000)]);
        let pair = |n: u32| (n.to_be_bytes().into(), vec![rng.u8(..); rng.usize(..largest)]);
        (0..count).map(pair).collect()
    };
    (0..3).map(segment).collect()
}

#[test]
fn any_damage_is_found() {
    for_seeds(60, |rng| {
        // The smaller budget reads in the smallest steps.
        in_workspace(pick(rng, [0, 64 << 20]), 0, |workspace| {
            let segments = any_segments(rng);
            let run = write_run(&segments, workspace);
            let path = run.path().unwrap();
            let (bytes, file) = (fs::read(path).unwrap(), File::options().write(true).open(path));
            let (file, failures) = (file.unwrap(), || failures(&run, &segments, workspace));

            for at in [0, rng.usize(..bytes.len()), rng.usize(..bytes.len())] {
                file.write_all_at(&[bytes[at] ^ 1 << rng.u8(..8)], at as u64).unwrap();
                assert_eq!(failures(), 1, "a bit of byte {at} was flipped");
                file.write_all_at(&[bytes[at]], at as u64).unwrap();
            }
            assert_eq!(failures(), 0);
            file.set_len(rng.u64(..bytes.len() as u64 - 6)).unwrap();
            assert!(failures() > 0);
            fs::remove_file(path).unwrap();
            assert_eq!(failures(), 3);
        });
    });
}

#[test]
fn a_segment_may_end_anywhere_around_a_check() {
    in_workspace(0, 0, |workspace| {
        for len in [INTERVAL, 2 * INTERVAL].into_iter().flat_map(|end| end - 24..end + 4) {
            let small = vec![(vec![1], vec![2])];
            let segments = [vec![(vec![], vec![7; len])], vec![], small.clone(), small];
            assert_eq!(failures(&write_run(&segments, workspace), &segments, workspace), 0);
        }
    });
}

#[test]
fn a_tasks_own_run_is_damaged_rather_than_lost() {
    in_workspace(0, 0, |workspace| {
        let run = write_run(&[vec![Pair::default()]], workspace);
        fs::remove_file(run.path().unwrap()).unwrap();
        let error = RunCursor::new(run.partition(0)).advance().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Damaged);
    });
}
