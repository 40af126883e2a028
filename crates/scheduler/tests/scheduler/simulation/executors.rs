//! What pretend executors do with the scheduler's actions.

use firesteel_base::{BlockId, Error, ErrorKind};
use firesteel_scheduler::*;

use super::graph::{Read, Value};
use super::world::{Happening, World};

type Outcome = Result<Value, ErrorKind>;

pub struct Run {
    pub task: Task,
    pub hung: bool,
    rdd: RddId,
    barriers_passed: u32,
    barriers: u32,
    /// Some attempts read their input as they start, and the others as they end.
    outcome: Option<Outcome>,
    /// What it caches when it ends.
    blocks: Vec<(RddId, u32, Value)>,
}

impl World<'_> {
    pub fn perform(&mut self, action: Action) {
        match action {
            Action::Launch(task) if self.executors.contains_key(&task.executor) => {
                self.launch(task)
            }
            Action::Kill { attempt, .. } => {
                let Some(run) = self.runs.get_mut(&attempt) else { return };
                // An attempt that waits for nothing may not notice in time.
                if run.hung || run.barriers > 0 || self.rng.bool() {
                    self.runs.remove(&attempt);
                    self.send(Event::TaskFailed { attempt, error: Error::cancelled() });
                }
            }
            Action::BarrierReleased { gang, round, messages } => {
                let sent = gang.iter().map(|task| message(task, round));
                assert!(sent.eq(messages), "wrong messages");
                for Task { attempt, .. } in gang {
                    self.runs.entry(attempt).and_modify(|run| run.barriers_passed += 1);
                    self.within(20, Happening::Step(attempt));
                }
            }
            Action::CacheRevoked { rdd, first_writer } => {
                self.blocks.retain(|&(of, _), _| of != rdd);
                self.first_writers.insert(rdd, first_writer);
            }
            Action::ExecutorTimedOut(executor) => {
                assert!(!self.executors.contains_key(&executor), "a live executor timed out");
            }
            _ => {}
        }
    }

    fn launch(&mut self, task: Task) {
        let rdd = self.audit.rdd_of(&task);
        let barriers = if self.graph[rdd].gang { rdd.0 as u32 % 3 } else { 0 };
        let hung = self.config.task_timeout.is_some() && self.rng.u8(..64) == 0;
        let mut blocks = Vec::new();
        let outcome = self.rng.bool().then(|| self.compute(rdd, task.partition, &mut blocks));
        let run = Run { task, hung, rdd, barriers_passed: 0, barriers, outcome, blocks };
        self.runs.insert(task.attempt, run);
        if hung {
            self.audit.charge(task.attempt, ErrorKind::User);
        } else {
            let time = if self.rng.u8(..12) == 0 { 800 } else { 80 };
            self.within(time, Happening::Step(task.attempt));
        }
    }

    pub fn step(&mut self, attempt: AttemptId) {
        let Some(run) = self.runs.get(&attempt) else { return };
        if run.barriers_passed < run.barriers {
            let (round, task) = (run.barriers_passed, run.task);
            return self.send(Event::BarrierReached {
                attempt,
                round,
                message: Some(message(&task, round)),
            });
        }
        let Run { task, rdd, outcome, mut blocks, .. } = self.runs.remove(&attempt).unwrap();
        let outcome = outcome.unwrap_or_else(|| self.compute(rdd, task.partition, &mut blocks));
        let node = self.executors[&task.executor];
        for (rdd, partition, value) in blocks {
            if self.first_writers.get(&rdd).is_none_or(|&first| attempt >= first) {
                self.blocks.insert((rdd, partition), (node, value));
            }
            self.send(Event::BlockCached { attempt, rdd, partition });
        }
        let event = match self.bad_luck(&task).map_or(outcome, Err) {
            Ok(value) => {
                if task.kind == TaskKind::Result {
                    self.audit.returned.insert(attempt, value);
                } else if self.cursed != Some((rdd, task.partition, ErrorKind::Damaged)) {
                    self.audit.written.insert(attempt, (node, value));
                }
                Event::TaskSucceeded { attempt, digest: self.graph.digests.then_some(value.hash) }
            }
            Err(kind) => Event::TaskFailed { attempt, error: Error::new(kind, "boom") },
        };
        self.send(event);
    }

    fn bad_luck(&mut self, task: &Task) -> Option<ErrorKind> {
        if task.executor == self.sick.0 && self.sick.1 > 0 {
            self.sick.1 -= 1;
            return Some(ErrorKind::Damaged);
        }
        let block = BlockId::Cached { rdd: self.rng.u64(..8), partition: task.partition };
        let fluke = *[ErrorKind::User, ErrorKind::Lost(block)].get(self.rng.usize(..32))?;
        self.flukes = self.flukes.checked_sub(1)?;
        Some(fluke)
    }

    fn compute(
        &mut self,
        rdd: RddId,
        partition: u32,
        blocks: &mut Vec<(RddId, u32, Value)>,
    ) -> Outcome {
        if let Some(&(_, value)) = self.blocks.get(&(rdd, partition)) {
            return Ok(value);
        }
        if self.cursed == Some((rdd, partition, ErrorKind::User)) {
            return Err(ErrorKind::User);
        }
        let inputs = self.graph.reads(rdd, partition).into_iter().map(|read| match read {
            Read::Narrow(parent, partition) => self.compute(parent, partition, blocks),
            Read::Map(shuffle, _, map) => self.fetch(shuffle, map),
        });
        let inputs: Vec<_> = inputs.collect::<Result<_, _>>()?;
        let value = self.graph.derive(rdd, partition, &inputs, self.rng.u64(..));
        if self.graph[rdd].spec.cached {
            blocks.push((rdd, partition, value));
        }
        Ok(value)
    }

    fn fetch(&self, shuffle: ShuffleId, map: u32) -> Outcome {
        let attempt = self.audit.accepted.get(&(shuffle, map));
        let output = attempt.and_then(|attempt| self.audit.written.get(attempt));
        let lost = ErrorKind::Lost(BlockId::MapOutput { shuffle: shuffle.0, map });
        output.map(|&(_, value)| value).ok_or(lost)
    }
}

fn message(task: &Task, round: u32) -> Vec<u8> {
    vec![task.attempt.0 as u8, round as u8]
}
