//! Moves the cuts in CSV files to the starts of records.
//!
//! No look at the bytes near a cut can always tell whether it is within quotes. So nothing is
//! guessed:
//!
//! 1. For each split before a cut, a task finds the state in which the [grammar](super::syntax)
//!    leaves it, for every state in which it could enter.
//! 2. The driver chains these from the start of the file, which gives the true state at each cut.
//! 3. From that state, a task goes on to the end of the record.
//!
//! Step 1 tries the split's tail first. In a file with quotes all states usually fall together
//! there, and then the rest cannot matter. A file without quotes is passed at the speed of `memchr`.

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::rc::Rc;

use firesteel_base::{Result, Site};
use firesteel_engine::{Driver, Task, Work};
use firesteel_storage::Split;
use serde::{Deserialize, Serialize};

use super::Options;
use super::syntax::{State, Syntax};
use crate::jobs::run_near;
use crate::text::BOM;

const TAIL: u64 = 64 << 10;

/// The state after some bytes, for each state before them.
type Passage = [State; State::ALL.len()];

/// Makes each of the splits in `tasks`, which tile their files, hold whole records.
pub fn align(
    driver: &Driver,
    site: Site,
    options: &Options,
    tasks: &mut [Vec<Split>],
) -> Result<()> {
    let is_cut = |split: &Split| split.len < split.file.len && split.file.codec().is_none();
    if !options.can_be_cut() {
        return Ok(());
    }
    let mut splits = Vec::from_iter(tasks.iter_mut().flatten().filter(|split| is_cut(split)));
    // A file that is named twice is there twice, and may be cut in two ways.
    splits.sort_by_key(|split| split.start);
    let before_cuts = splits.iter().filter(|split| split.end() < split.file.len);
    let before_cuts = Vec::from_iter(before_cuts.map(|split| Split::clone(split)));
    let near = Vec::from_iter(before_cuts.iter().map(|split| vec![split.clone()]));
    let site = ("find CSV records", site);

    let pass = Pass { options: options.clone(), splits: before_cuts.clone() };
    let passages = run_near(driver, site, near.clone(), pass)?;
    let mut states = HashMap::new();
    let mut cuts = Vec::new();
    for (split, passage) in before_cuts.iter().zip(passages) {
        let entry = *states.get(&(&split.file.path, split.start)).unwrap_or(&State::Line);
        states.insert((&split.file.path, split.end()), passage[entry as usize]);
        cuts.push((Split::new(split.file.clone(), split.end(), 0), passage[entry as usize]));
    }

    let moved = run_near(driver, site, near, Finish { options: options.clone(), cuts })?;
    let cuts = before_cuts.iter().map(|split| (&split.file.path, split.end()));
    let moved: HashMap<_, _> = cuts.zip(moved).collect();
    for split in splits {
        let [start, end] = [split.start, split.end()]
            .map(|offset| *moved.get(&(&split.file.path, offset)).unwrap_or(&offset));
        (split.start, split.len, split.exact) = (start, end - start, true);
    }
    Ok(())
}

#[derive(Serialize, Deserialize)]
struct Pass {
    options: Options,
    splits: Vec<Split>,
}

impl Work for Pass {
    type Output = Passage;

    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<Passage> {
        let (syntax, split) = (Syntax::new(&self.options)?, &self.splits[partition as usize]);
        let start = past_mark(split)?.min(split.end());
        let pass = |start: u64| -> Result<Passage> {
            let range = Split::new(split.file.clone(), start, split.end() - start);
            let (mut text, mut passage) = (Split { exact: true, ..range }.bytes()?, State::ALL);
            while let bytes @ [_, ..] = text.fill_buf()? {
                advance(&syntax, &mut passage, bytes);
                let len = bytes.len();
                text.consume(len);
                task.tick(len as u64)?;
            }
            Ok(passage)
        };
        task.expect(split.len);
        let tail_start = split.end().saturating_sub(TAIL).max(start);
        let tail = pass(tail_start)?;
        if tail_start == start || tail == [tail[0]; _] { Ok(tail) } else { pass(start) }
    }
}

/// The start of `split`, or the end of the byte-order mark if that is later.
fn past_mark(split: &Split) -> Result<u64> {
    let mut head = Vec::new();
    if split.start < BOM.len() as u64 {
        split.file.stored_bytes(0)?.take(BOM.len() as u64).read_to_end(&mut head)?;
    }
    Ok(if head == BOM { BOM.len() as u64 } else { split.start })
}

fn advance(syntax: &Syntax, passage: &mut Passage, mut bytes: &[u8]) {
    let mut feed = |bytes: &[u8]| {
        for &byte in bytes {
            let class = syntax.class(byte);
            passage.iter_mut().for_each(|state| *state = syntax.step(*state, class));
        }
    };
    while let [first, rest @ ..] = bytes {
        feed(&[*first]);
        // Up to the next quote or escape, no state can enter or leave quotes after its first byte.
        // And where a line end leads depends on nothing else, so only the last line matters.
        let special = |quote| memchr::memchr2(quote, syntax.escape.unwrap_or(quote), rest);
        let (plain, after) = rest.split_at(syntax.quote.and_then(special).unwrap_or(rest.len()));
        feed(&plain[memchr::memrchr2(b'\n', b'\r', plain).unwrap_or(0)..]);
        bytes = after;
    }
}

#[derive(Serialize, Deserialize)]
struct Finish {
    options: Options,
    cuts: Vec<(Split, State)>,
}

impl Work for Finish {
    /// The offset after the first line end, from the cut on, that ends a record.
    type Output = u64;

    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<u64> {
        let (syntax, (cut, state)) = (Syntax::new(&self.options)?, &self.cuts[partition as usize]);
        let (mut state, mut offset) = (*state, past_mark(cut)?);
        for byte in Split::new(cut.file.clone(), offset, 0).bytes()?.bytes() {
            offset += 1;
            state = syntax.step(state, syntax.class(byte?));
            if state == State::Line {
                break;
            }
            task.tick(1)?;
        }
        Ok(offset)
    }
}
