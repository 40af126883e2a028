//! Trying a combiner on a sample.

use firesteel_base::{Error, Result};
use firesteel_mapreduce::{Graph, Printed, SAMPLED_RECORDS, Trial, sampled_tasks};
use serde_json::Value;

use super::collect::Collecting;
use super::emitter::{Named, Reporter};
use super::job::Stage;
use super::reduce::Reduction;
use super::{BATCH, Emitter, KeyOrder};
use crate::Data;
use crate::pipeline::code;

const MOST_PAIRS_OF_A_TASK: usize = 50_000;

pub(super) fn combiner<K: Data, V: Data, T: Data, O: KeyOrder<K>>(
    graph: &Graph,
    mappers: &[Stage<(K, V)>],
    collecting: &Collecting<K, V, O>,
    reduction: &Reduction<K, V, T, O>,
) -> Result<()> {
    let mut sample = Vec::new();
    for Stage { node, size, tasks } in mappers {
        let take = code(tasks.clone(), |tasks, partition, task| {
            tasks.sample(partition, task, SAMPLED_RECORDS, MOST_PAIRS_OF_A_TASK)
        });
        sample.extend(graph.probe(node, sampled_tasks(*size), take)?.into_iter().flatten());
    }
    let state = (sample, collecting.clone(), reduction.clone());
    let judge = code(state, |(sample, collecting, reduction), _, task| {
        let mut trial = Trial::new(collecting.order.clone(), task.workspace());
        for batch in sample.chunks(BATCH) {
            let add = |_, key: &[u8], value: &[u8]| trial.add(key, value);
            collecting.encode(batch, &mut Default::default(), add)?;
        }
        let Some(mut combiner) = collecting.combiner(task) else { return Ok(()) };
        trial.judge(&mut combiner, |slices| {
            let mut printed = Printed::new();
            let mut keep = |batch: &mut Vec<T>| {
                batch.iter().try_for_each(|record| print(record).map(|pair| printed.push(pair)))
            };
            let out = Emitter::new(Reporter::of(task), Named::Dropped, &mut keep);
            reduction.run(slices, task, u64::MAX, out).map(|()| printed)
        })
    });
    graph.probe(&graph.tasks(1), [0], judge).map(drop)
}

/// The first part of a tuple is its key. Any other record is all key.
fn print(record: &impl Data) -> Result<(String, String)> {
    Ok(match serde_json::to_value(record).map_err(Error::user)? {
        Value::Array(parts) if parts.len() > 1 => {
            let rest: Vec<_> = parts[1..].iter().map(Value::to_string).collect();
            (parts[0].to_string(), rest.join(" "))
        }
        record => (record.to_string(), "a record".into()),
    })
}
