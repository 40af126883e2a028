//! What the driver and its scheduler cost, on jobs whose tasks do next to nothing.
//!
//! Each row is the median of three runs, from building the RDD to the action's result, with a slot
//! for each core. `bench/scheduler` runs it.

use std::fs;
use std::time::Instant;

use firesteel::{Config, Context, Rdd, Result};

const FILES: u64 = 100_000;
const STEPS: u64 = 10_000;

fn main() -> Result<()> {
    let input = tempfile::tempdir()?;
    for number in 0..FILES {
        fs::write(input.path().join(number.to_string()), "a line\n")?;
    }
    println!("{:<44}{:>9}{:>12}", "job", "time", "per second");
    for (master, tasks) in [("local[*]", 1_000_000), ("processes[*]", 100_000)] {
        let context = Context::with_config(Config::default().with_master(master)?)?;
        let row = |what: &str, units: u64, job: &dyn Fn() -> Result<u64>, records: u64| {
            let time = |_| {
                let start = Instant::now();
                assert_eq!(job()?, records);
                Ok(start.elapsed())
            };
            let mut times = (0..3).map(time).collect::<Result<Vec<_>>>()?;
            times.sort();
            let (name, time) = (format!("{units} {what}, {master}"), times[1]);
            println!("{name:<44}{time:>9.2?}{:>12.0}", units as f64 / time.as_secs_f64());
            Result::<()>::Ok(())
        };
        let chain = |step: fn(Rdd<u64>) -> Rdd<u64>| {
            (0..STEPS).fold(context.range_in(0..2, 2).boxed(), |rdd, _| step(rdd)).count()
        };
        row("empty tasks", tasks, &|| context.range_in(0..0, tasks as u32).count(), 0)?;
        row("narrow steps", STEPS, &|| chain(|rdd| rdd.map(|n| n + 1).boxed()), 2)?;
        row("shuffles in a row", STEPS, &|| chain(|rdd| rdd.repartition(2).boxed()), 2)?;
        row("input files", FILES, &|| context.text_file(&input).count(), FILES)?;
    }
    Ok(())
}
