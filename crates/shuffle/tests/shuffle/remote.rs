//! Slices on another machine read as they do at home, in few requests, or name what was lost.

use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use firesteel_base::{BlockId, ErrorKind};
use firesteel_shuffle::{
    ByBytes, KeyRange, Merger, Outline, Piece, RangeBounds, Remote, Run, RunCursor, Sample,
};

use crate::collect::run_maps;
use crate::model::{any_records, sorted};
use crate::*;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Gone,
    Garbled,
}

struct Machine {
    runs: Vec<Arc<Run>>,
    room: Pool,
    requests: AtomicUsize,
    fault: Option<(usize, Fault)>,
}

impl Remote for Machine {
    fn read(&self, pieces: &[Piece], out: &mut dyn Write) -> io::Result<()> {
        self.requests.fetch_add(1, Relaxed);
        for Piece { run, span } in
            pieces.iter().take_while(|it| self.fault != Some((it.run, Fault::Gone)))
        {
            let mut bytes = vec![0; (span.end - span.start) as usize];
            self.runs[*run].read_at(&mut bytes, span.start)?;
            bytes[0] ^= u8::from(self.fault == Some((*run, Fault::Garbled)));
            out.write_all(&bytes)?;
        }
        Ok(())
    }

    fn room(&self) -> &Pool {
        &self.room
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the other machine")
    }
}

fn lost(run: usize) -> ErrorKind {
    ErrorKind::Lost(BlockId::MapOutput { shuffle: 0, map: run as u32 })
}

impl Machine {
    fn new(outputs: &[MapOutput], rng: &mut Rng) -> Self {
        let runs = outputs.iter().flat_map(|output| output.runs.clone()).collect();
        Self { runs, room: Pool::new(any_kept(rng)), requests: AtomicUsize::new(0), fault: None }
    }

    fn slices(
        self: &Arc<Self>,
        partition: u32,
        keys: &KeyRange,
        workspace: &Workspace,
    ) -> Vec<Slice> {
        let open = |(number, run): (usize, &Arc<Run>)| {
            let slice = keys.narrow(run.partition(partition)).on_damage(lost(number));
            Outline::sparse(&slice, [usize::MAX, 3][number % 2], number).open(
                self.clone(),
                number,
                workspace,
            )
        };
        self.runs.iter().enumerate().map(open).collect()
    }
}

#[test]
fn a_merge_makes_one_request_and_a_cursor_needs_no_merge() {
    for_seeds(30, |rng| {
        in_any_workspace(rng, |rng, workspace| {
            let records = any_records::<ByBytes>(rng, 3);
            let outputs = run_maps(&ByBytes, &records, rng, |rng| any_options(rng, 3), workspace);
            let (machine, partition) = (Arc::new(Machine::new(&outputs, rng)), rng.u32(..3));
            let slices = machine.slices(partition, &KeyRange::default(), workspace);
            let merged = read_all(&mut Merger::open(ByBytes, slices.clone(), workspace).unwrap());
            assert_same(&merged.unwrap(), &sorted::<ByBytes>(&records, partition));
            assert!(machine.requests.load(Relaxed) <= 1);
            assert_eq!(machine.room.used(), 0);
            for (there, here) in slices.into_iter().zip(fetch(&outputs, partition)) {
                let [there, here] =
                    [there, here].map(|it| read_all(&mut RunCursor::new(it)).unwrap());
                assert_same(&there, &here);
            }
        });
    });
}

#[test]
fn each_range_of_a_sort_takes_one_request() {
    for_seeds(30, |rng| {
        in_any_workspace(rng, |rng, workspace| {
            let records = any_records::<ByBytes>(rng, 1);
            let options = |rng: &mut Rng| CollectorOptions {
                fences: pick(rng, [0, 3, 40]),
                ..any_options(rng, 1)
            };
            let outputs = run_maps(&ByBytes, &records, rng, options, workspace);
            let machine = Arc::new(Machine::new(&outputs, rng));
            let whole = machine.slices(0, &KeyRange::default(), workspace);
            let mut bounds =
                RangeBounds::choose(&ByBytes, Sample::of_runs(&whole, 100), 5).unwrap();
            bounds.equal_goes_left = rng.bool();
            let read = |partition| {
                let near = machine.slices(0, &bounds.keys(&ByBytes, partition), workspace);
                let slices = bounds.cut(&ByBytes, near, partition, workspace).unwrap();
                read_all(&mut Merger::open(ByBytes, slices, workspace).unwrap()).unwrap()
            };
            assert_same(&Vec::from_iter((0..5).flat_map(read)), &sorted::<ByBytes>(&records, 0));
            assert!(machine.requests.load(Relaxed) <= 5);
        });
    });
}

#[test]
fn the_run_that_is_gone_or_garbled_is_the_one_that_counts_as_lost() {
    for_seeds(30, |rng| {
        in_any_workspace(rng, |rng, workspace| {
            let records = any_records::<ByBytes>(rng, 1);
            let outputs = run_maps(&ByBytes, &records, rng, |rng| any_options(rng, 1), workspace);
            let mut machine = Machine::new(&outputs, rng);
            let filled = (0..machine.runs.len()).filter(|run| machine.runs[*run].records() > 0);
            let Some(victim) = rng.choice(Vec::from_iter(filled)) else { return };
            machine.fault = Some((victim, pick(rng, [Fault::Gone, Fault::Garbled])));
            let slices = Arc::new(machine).slices(0, &KeyRange::default(), workspace);
            let merged =
                Merger::open(ByBytes, slices, workspace).and_then(|mut it| read_all(&mut it));
            let error = merged.expect_err("the fault went unnoticed");
            assert_eq!(error.kind(), lost(victim));
            assert!(error.cause().contains("from the other machine"), "{error}");
        });
    });
}
