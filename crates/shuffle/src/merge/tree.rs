//! A loser tree with offset-value coding.
//!
//! Each inner node holds the loser of the match played there, and the winner rises. When
//! the winner's cursor advances, only the matches on its way to the root are replayed.
//!
//! A contestant is one number, and the smaller number wins:
//!
//! ```text
//! | rank: 32 bits | value: 64 bits | cursor: 32 bits |
//! ```
//!
//! For keys ordered by bytes, the value is the first column in which the key differs from the key
//! that last beat it, and the rank falls as that column lies deeper. All contestants on the
//! winner's way were last beaten by the winner, so their numbers compare as their keys do, and a
//! long common prefix is read once rather than in every match. For other orders the value is the
//! policy's prefix. Keys are looked at only when rank and value tie.

use std::hint::select_unpredictable;

use firesteel_base::Result;

use crate::key::{column, common_prefix};
use crate::{KeyPolicy, Order, Records, RunCursor};

type Contestant = u128;

/// The rank of a key that equals the one that beat it.
const DUPLICATE: u32 = 0;
const FIRST_COLUMN: u32 = u32::MAX - 1;
/// The rank of a cursor with no more records.
const SPENT: u32 = u32::MAX;

#[inline(always)]
fn contestant(rank: u32, value: u64, cursor: usize) -> Contestant {
    u128::from(rank) << 96 | u128::from(value) << 32 | cursor as u128
}

#[inline(always)]
fn rank(contestant: Contestant) -> u32 {
    (contestant >> 96) as u32
}

#[inline(always)]
fn cursor(contestant: Contestant) -> usize {
    contestant as u32 as usize
}

/// Chooses each half by itself. The compiler takes a choice of whole numbers for a minimum, forgets
/// that it is unpredictable, and makes it a branch.
#[inline(always)]
fn in_order(a: Contestant, b: Contestant) -> (Contestant, Contestant) {
    let half = |shift: u32| select_unpredictable(a < b, (a >> shift) as u64, (b >> shift) as u64);
    let low = u128::from(half(64)) << 64 | u128::from(half(0));
    (low, a ^ b ^ low)
}

/// Codes `key` against an earlier key, with which it shares its first `shared` bytes and no more.
#[inline(always)]
fn code(key: &[u8], shared: usize, cursor: usize) -> Contestant {
    if shared == key.len() {
        return contestant(DUPLICATE, 0, cursor);
    }
    let deep = shared / column::WIDTH;
    // Without its count, a full column is the same whether or not more follows.
    let value = column::at(key, deep * column::WIDTH);
    contestant(FIRST_COLUMN - deep as u32, value - u64::from(!column::is_last(value)), cursor)
}

pub(super) struct LoserTree<P> {
    pub policy: P,
    cursors: Vec<RunCursor>,
    /// Empty until the first advance. Cursor `i` enters at node `(cursors + i) / 2`.
    nodes: Vec<Contestant>,
    winner: usize,
    /// The number with which the winner won.
    won: Contestant,
    /// Whether the winner's key is known to equal the one before it.
    pub repeats: bool,
}

impl<P: KeyPolicy> LoserTree<P> {
    pub fn new(policy: P, cursors: Vec<RunCursor>) -> Self {
        Self { policy, cursors, nodes: Vec::new(), winner: 0, won: 0, repeats: false }
    }

    #[cold]
    fn start(&mut self) -> Result<bool> {
        let count = self.cursors.len();
        if count == 0 {
            return Ok(false);
        }
        let mut winners = vec![0; 2 * count];
        for at in 0..count {
            winners[count + at] = self.enter(at, true)?;
        }
        self.nodes = vec![0; count];
        for node in (1..count).rev() {
            (winners[node], self.nodes[node]) =
                self.play(winners[2 * node], winners[2 * node + 1])?;
        }
        (self.winner, self.won) = (cursor(winners[1]), winners[1]);
        Ok(rank(winners[1]) != SPENT)
    }

    /// Advances one cursor, and gives its new key's number.
    #[inline(always)]
    fn enter(&mut self, at: usize, first: bool) -> Result<Contestant> {
        let cursor = &mut self.cursors[at];
        if !cursor.advance()? {
            return Ok(contestant(SPENT, 0, at));
        }
        if P::ORDER != Order::Bytes {
            return Ok(contestant(FIRST_COLUMN, self.policy.prefix(cursor.key())?, at));
        }
        let key = self.policy.ordered_bytes(cursor.key());
        let beaten_by = if first { &[] } else { self.policy.ordered_bytes(cursor.previous_key()) };
        Ok(code(key, common_prefix(beaten_by, key), at))
    }

    /// The winner and the loser.
    #[inline(always)]
    fn play(&self, a: Contestant, b: Contestant) -> Result<(Contestant, Contestant)> {
        let (low, high) = in_order(a, b);
        if matches!(P::ORDER, Order::Bytes | Order::Custom) && (a ^ b) >> 32 == 0 {
            return self.play_by_keys(low, high);
        }
        Ok((low, high))
    }

    fn play_by_keys(
        &self,
        early: Contestant,
        late: Contestant,
    ) -> Result<(Contestant, Contestant)> {
        if matches!(rank(early), DUPLICATE | SPENT) {
            return Ok((early, late));
        }
        let [a, b] = [early, late].map(|contestant| self.cursors[cursor(contestant)].key());
        if P::ORDER == Order::Custom {
            return Ok(if self.policy.compare(a, b)?.is_le() {
                (early, late)
            } else {
                (late, early)
            });
        }
        let [a, b] = [a, b].map(|key| self.policy.ordered_bytes(key));
        let known = (FIRST_COLUMN - rank(early)) as usize * column::WIDTH;
        let shared = known + common_prefix(&a[known..], &b[known..]);
        Ok(if a.get(shared) <= b.get(shared) {
            (early, code(b, shared, cursor(late)))
        } else {
            (late, code(a, shared, cursor(early)))
        })
    }
}

impl<P: KeyPolicy> Records for LoserTree<P> {
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        match self.nodes.len() {
            0 => return self.start(),
            1 => return self.cursors[0].advance(),
            _ => {}
        }
        let mut rising = self.enter(self.winner, false)?;
        // It ties with the key that has just won, and wins every match for the same reason.
        self.repeats = rank(rising) == DUPLICATE;
        if self.repeats {
            return Ok(true);
        }
        // So does a key with the same hash, though it may be another key.
        if P::ORDER == Order::Hash && rising == self.won {
            return Ok(rank(rising) != SPENT);
        }
        let mut node = (self.nodes.len() + self.winner) / 2;
        while node > 0 {
            (rising, self.nodes[node]) = self.play(rising, self.nodes[node])?;
            node /= 2;
        }
        (self.winner, self.repeats) = (cursor(rising), rank(rising) == DUPLICATE);
        self.won = rising;
        Ok(rank(rising) != SPENT)
    }

    #[inline]
    fn record(&self) -> (&[u8], &[u8]) {
        self.cursors[self.winner].record()
    }
}
