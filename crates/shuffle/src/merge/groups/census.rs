//! Counts the records of each group, to find a key that is far heavier than the others.

use firesteel_base::meter::{self, Count, Largest};
use firesteel_base::{Result, catch};

/// A key with fewer records than this is never worth a name.
const LEAST_NAMED: u64 = 1000;

type Namer = dyn Fn((&[u8], &[u8])) -> Result<String>;

/// Reports to the task's meter when it is dropped, if it has a namer.
pub(super) struct Census {
    pub namer: Option<Box<Namer>>,
    groups: u64,
    /// Records other than the first of their group.
    repeats: u64,
    /// What `repeats` was when the current group started.
    before_group: u64,
    /// What `repeats` will be when the current group becomes the largest.
    lead_at: u64,
    /// The records of the largest group, unless that is the current one.
    most: u64,
    leader: Option<String>,
}

impl Default for Census {
    fn default() -> Self {
        Self {
            namer: None,
            groups: 0,
            repeats: 0,
            before_group: 0,
            lead_at: 0,
            most: LEAST_NAMED - 1,
            leader: None,
        }
    }
}

impl Census {
    #[inline(always)]
    pub fn start_group(&mut self) {
        self.end_group();
        self.groups += 1;
        (self.before_group, self.lead_at) = (self.repeats, self.repeats + self.most);
    }

    #[inline(always)]
    fn end_group(&mut self) {
        self.most = self.most.max(self.repeats - self.before_group + 1);
    }

    /// Counts a record that is not its group's first, and says if it makes that the largest.
    #[inline(always)]
    pub fn takes_the_lead(&mut self) -> bool {
        self.repeats += 1;
        self.repeats == self.lead_at
    }

    /// A key that cannot be printed must not fail its job.
    pub fn name(&self, record: (&[u8], &[u8])) -> Option<String> {
        let namer = self.namer.as_ref()?;
        Some(catch(|| namer(record)).unwrap_or_else(|_| "(unprintable)".into()))
    }

    pub fn lead(&mut self, name: Option<String>) {
        self.leader = name;
    }
}

impl Drop for Census {
    fn drop(&mut self) {
        if self.namer.is_some() {
            self.end_group();
            meter::count(Count::Groups, self.groups);
            meter::count(Count::GroupedRecords, self.groups + self.repeats);
            self.leader
                .take()
                .into_iter()
                .for_each(|key| meter::note(Largest::Key, self.most, key));
        }
    }
}
