//! Walks merged records one key at a time, without holding a key's values in memory.

mod census;

use firesteel_base::{Result, Workspace};

use self::census::Census;
use super::Merger;
use crate::{Home, KeyPolicy, Order, Records, RunCursor, RunWriter, Slice};

/// Merged records, in groups of equal keys. As [`Records`], it gives those of the current group.
pub struct Groups<P> {
    merged: Merger<P>,
    merged_has_record: bool,
    first_key: Vec<u8>,
    position: Position,
    /// Records that share the current group's hash but not its key. They wait for the next group.
    set_aside: Option<RunWriter>,
    /// What the last group set aside, which comes before the merge's next record.
    replay: Option<RunCursor>,
    census: Census,
    workspace: Workspace,
}

#[derive(PartialEq)]
enum Position {
    Before,
    Inside,
    After,
}

impl<P: KeyPolicy> Groups<P> {
    /// Merges `slices`, and stands before the first group.
    pub fn open(policy: P, slices: Vec<Slice>, workspace: &Workspace) -> Result<Self> {
        let mut merged = Merger::open(policy, slices, workspace)?;
        Ok(Self {
            merged_has_record: merged.advance()?,
            merged,
            first_key: Vec::new(),
            position: Position::After,
            set_aside: None,
            replay: None,
            census: Census::default(),
            workspace: workspace.clone(),
        })
    }

    /// Has the task report its groups, and the key with the most records, which `name` prints from
    /// the key and value of one of them.
    #[must_use]
    pub fn naming_keys(
        mut self,
        name: impl Fn((&[u8], &[u8])) -> Result<String> + 'static,
    ) -> Self {
        self.census.namer = Some(Box::new(name));
        self
    }

    /// Moves before the first record of the next group, skipping what is left of this one.
    #[inline]
    pub fn next_group(&mut self) -> Result<bool> {
        while self.position != Position::After && self.advance()? {}
        if self.set_aside.is_some() || self.replay.is_some() {
            self.replay_set_aside()?;
        }
        let key = match &self.replay {
            Some(replay) => replay.key(),
            None if self.merged_has_record => self.merged.record().0,
            None => return Ok(false),
        };
        self.census.start_group();
        self.first_key.clear();
        self.first_key.extend_from_slice(key);
        self.position = Position::Before;
        Ok(true)
    }

    /// The key of the group's first record.
    #[inline]
    pub fn key(&self) -> &[u8] {
        &self.first_key
    }

    #[cold]
    fn replay_set_aside(&mut self) -> Result<()> {
        self.replay = None;
        if let Some(run) = self.set_aside.take() {
            self.replay.insert(RunCursor::new(run.finish_single()?.partition(0))).advance()?;
        }
        Ok(())
    }

    #[inline]
    fn advance_source(&mut self) -> Result<bool> {
        if P::ORDER == Order::Hash
            && let Some(replay) = &mut self.replay
        {
            return replay.advance();
        }
        self.merged_has_record = self.merged.advance()?;
        Ok(self.merged_has_record)
    }

    /// Counts a further record of the current group.
    #[inline(always)]
    fn count_record(&mut self) -> Result<bool> {
        if self.census.takes_the_lead() {
            self.name_leader();
        }
        Ok(true)
    }

    #[cold]
    fn name_leader(&mut self) {
        self.census.lead(self.census.name(self.record()));
    }

    #[cold]
    fn set_record_aside(&mut self) -> Result<()> {
        let mut run = (self.set_aside.take())
            .unwrap_or_else(|| RunWriter::new(Home::MemoryIfRoom, 0, &self.workspace));
        let (key, value) = self.record();
        run.append(key, value)?;
        self.set_aside = Some(run);
        Ok(())
    }
}

impl<P: KeyPolicy> Records for Groups<P> {
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        match self.position {
            Position::After => return Ok(false),
            Position::Before => {
                self.position = Position::Inside;
                return Ok(true);
            }
            Position::Inside => {}
        }
        while self.advance_source()? {
            self.workspace.cancel.check()?;
            if P::ORDER == Order::Bytes && self.merged.tree.repeats {
                return self.count_record();
            }
            let (policy, key, first) = (&self.merged.tree.policy, self.record().0, self.key());
            if P::ORDER == Order::Hash && policy.prefix(key)? != policy.prefix(first)? {
                break;
            } else if key == first || policy.equal(first, key)? {
                return self.count_record();
            } else if P::ORDER != Order::Hash {
                break;
            }
            self.set_record_aside()?;
        }
        self.position = Position::After;
        Ok(false)
    }

    #[inline(always)]
    fn record(&self) -> (&[u8], &[u8]) {
        match &self.replay {
            Some(replay) if P::ORDER == Order::Hash => replay.record(),
            _ => self.merged.record(),
        }
    }
}
