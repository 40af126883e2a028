//! The three latest readings of each sensor: `secondary_sort READINGS OUTPUT`.
//!
//! A line of input is `sensor,time,value`. The time is part of the key, so the shuffle orders each
//! sensor's readings, and the reducer never holds more than three.

use std::cmp::Reverse;

use firesteel::format::TextOutput;
use firesteel::mapreduce::{Counters, Job, Outcome};
use firesteel::{Context, Result, Text};

fn latest_readings(context: &Context, input: &str, output: &str) -> Result<Counters> {
    Job::map(&context.text_file(input), |line: Text, out| {
        let [sensor, time, value] = Vec::from_iter(line.fields(b','))
            .try_into()
            .map_err(|_| "a line is not sensor,time,value")?;
        out.emit(((sensor, Reverse(time.parse::<u64>()?)), value.parse::<f64>()?));
        Ok(())
    })
    .sort()
    .group_by(|(sensor, _)| sensor.clone())
    .reduce(|_, readings, out| {
        for ((sensor, Reverse(time)), value) in readings.with_keys().take(3) {
            out.emit((sensor, time, value));
        }
        Ok(())
    })
    .save(output, TextOutput::new())
}

fn main() -> Outcome {
    let [_, input, output] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: secondary_sort READINGS OUTPUT".into());
    };
    latest_readings(&Context::new()?, input, output)?;
    Ok(())
}

#[test]
fn each_sensor_has_its_latest_readings_first() -> Outcome {
    let dir = tempfile::tempdir()?;
    let [input, output] = ["in", "out"].map(|name| dir.path().join(name).display().to_string());
    std::fs::write(&input, "b,9,0.5\na,2,20\na,10,100\na,1,10\na,3,30\n")?;
    let context = Context::with_config(firesteel::Config::default().with_threads(1))?;
    latest_readings(&context, &input, &output)?;
    let lines = context.text_file(output).collect()?;
    assert_eq!(lines, ["a\t10\t100", "a\t3\t30", "a\t2\t20", "b\t9\t0.5"]);
    Ok(())
}
