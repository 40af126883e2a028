//! `--check-combiner`.

use std::rc::Rc;

use firesteel_base::Result;
use firesteel_engine::{Shared, Task, Work};
use firesteel_mapreduce::{Printed, ReduceInput, SAMPLED_RECORDS, Trial, sampled_tasks};
use serde::{Deserialize, Serialize};

use super::{Attempt, Combiner, Loaded, Shuffling};
use crate::keys::Stored;

#[derive(Serialize, Deserialize)]
pub struct CheckCombiner(pub Shared<Shuffling>);

impl Work for CheckCombiner {
    type Output = ();

    fn run(&self, _: u32, task: &Rc<Task>) -> Result<()> {
        let Shuffling { plan, layout, reducer, .. } = &*self.0;
        let (mut trial, mut stored) =
            (Trial::new(layout.order(), task.workspace()), Stored::default());
        let mut latest = None;
        for number in sampled_tasks(plan.splits.len() as u32) {
            let split = &plan.splits[number as usize];
            let attempt = latest.insert(Attempt::begin(plan, task, number, Some(split))?);
            let mut records = self.0.open(split, task)?;
            records.limit = SAMPLED_RECORDS;
            plan.mapper.run(&attempt.surroundings, records.kinds, &mut records, |key, value| {
                layout.store((key, value), &mut stored);
                trial.add(&stored.key, &stored.value)
            })?;
        }
        let Some(map) = latest else { return Ok(()) };

        let (reduce, kinds) = (Attempt::begin(plan, task, 0, None)?, reducer.kinds(layout.kinds)?);
        let mut combiner = Combiner { job: self.0.clone(), surroundings: map.surroundings.clone() };
        trial.judge(&mut combiner, |slices| {
            let mut records = ReduceInput::open(layout.order(), slices, task)?;
            let (mut source, mut printed) = (Loaded(layout, &mut records), Printed::new());
            reducer.run(&reduce.surroundings, layout.kinds, &mut source, |key, value| {
                let [key, value] = [kinds[0].string(key), kinds[1].string(value)];
                printed.push((format!("{key:?}"), format!("{value:?}")));
                Ok(())
            })?;
            Ok(printed)
        })
    }
}
